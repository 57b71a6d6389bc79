// Any step that touches a sparse matrix, in plain loops. The stored entries drive the outer loop, and each one
// starts a small dense contraction over the labels that no pattern has.
import { filled, type Dense } from "../../core/dense.js";
import { isComplex, isFloat, type Data, type DType } from "../../core/dtype.js";
import { shapeOf } from "../../core/network.js";
import { isSumProduct, zeroOf, type Arithmetic, type Semiring } from "../../core/semiring.js";
import { forEachEntry, storedIn, type Pattern, type Visit } from "../../core/sparse.js";
import type { StepKind } from "../../program/arrange.js";
import { labelStrides, mergeLoops, type Loop } from "../../program/loops.js";
import type { Program } from "../../program/program.js";
import { arithmeticOf } from "../js/arithmetic.js";

/** An argument or the result of a step. With a pattern it has two labels, and its data is the stored entries. */
interface Side {
  readonly labels: readonly number[];
  readonly pattern?: Pattern;
}

/** A float32 result up to this size is summed in double precision: few sums means long ones. */
export const WIDE_SUMS = 2 ** 16;

/** Multiply-adds per second. Only ordinary sums of floats avoid calls for each term, and a join never does. */
export function plainSpeed({ dtype, semiring }: Arithmetic, kind: StepKind): number {
  return kind !== "paired" && isSumProduct(semiring) && isFloat(dtype) ? 2e8 : 2e7;
}

type Run = (a: number, b: number, out: number) => void;

/** At most two of the three sides have a pattern. A step with one argument has no labels and no data for `b`. */
export function contractEntries(
  sides: readonly [a: Side, b: Side, out: Side],
  a: Data,
  b: Data | undefined,
  { dtype, semiring, sizes }: Program,
): Dense {
  const { labels, pattern } = sides[2];
  const shape = pattern ? [storedIn(pattern)] : shapeOf(labels, sizes);
  const result = filled(shape, dtype, zeroOf(semiring, dtype));
  const sums =
    dtype === "float32" && result.data.length <= WIDE_SUMS
      ? new Float64Array(result.data as Float32Array)
      : result.data;

  const [first, second] = sides.filter((side) => side.pattern);
  const strides = sides.map((side) => labelStrides(side.pattern ? [] : side.labels, sizes));
  const loopOf = (label: number): Loop => {
    const [a, b, out] = strides.map((of) => of.get(label) ?? 0);
    return { size: sizes[label], a, b, out };
  };
  const taken = new Set([...first.labels, ...(second?.labels ?? [])]);
  const free = [...new Set([...labels, ...sides[0].labels, ...sides[1].labels])].filter((label) => !taken.has(label));
  const loops = mergeLoops(free.map(loopOf));
  let run = innerLoop(loops.pop() ?? { ...loopOf(-1), size: 1 }, a, b, sums, dtype, semiring);
  for (const loop of loops.reverse()) run = around(loop, run);

  /** Adds what an entry of `side` moves each array by to the offsets in `from`. Labels in `known` have moved already. */
  const entryOf = (side: Side, known: readonly number[], from: readonly number[], next: Run): Visit => {
    const [row, column] = side.labels.map((label, axis) =>
      loopOf(known.includes(label) || side.labels.indexOf(label) < axis ? -1 : label),
    );
    const [inA, inB, inOut] = sides.map((other) => Number(other === side));
    const isDiagonal = side.labels[0] === side.labels[1];
    return (r, c, entry) => {
      if (isDiagonal && r !== c) return;
      next(
        from[0] + r * row.a + c * column.a + entry * inA,
        from[1] + r * row.b + c * column.b + entry * inB,
        from[2] + r * row.out + c * column.out + entry * inOut,
      );
    };
  };
  if (second) {
    const offsets = [0, 0, 0];
    const place = entryOf(first, [], [0, 0, 0], (a, b, out) => {
      offsets[0] = a;
      offsets[1] = b;
      offsets[2] = out;
    });
    join(first, second, place, entryOf(second, first.labels, offsets, run));
  } else {
    forEachEntry(first.pattern!, entryOf(first, [], [0, 0, 0], run));
  }
  if (sums !== result.data) (result.data as Float32Array).set(sums as Float64Array);
  return result;
}

function around(loop: Loop, inner: Run): Run {
  if (loop.size === 1) return inner;
  return (a, b, out) => {
    for (let turn = 0; turn < loop.size; turn++) inner(a + turn * loop.a, b + turn * loop.b, out + turn * loop.out);
  };
}

function innerLoop(
  loop: Loop,
  first: Data,
  second: Data | undefined,
  sums: Data,
  dtype: DType,
  semiring: Semiring,
): Run {
  const { size, a: stepA, b: stepB, out: stepOut } = loop;
  const [x, y, z] = [first, second, sums] as Float64Array[];
  if (isComplex(dtype)) {
    return around(loop, (a, b, out) => {
      z[2 * out] += y ? x[2 * a] * y[2 * b] - x[2 * a + 1] * y[2 * b + 1] : x[2 * a];
      z[2 * out + 1] += y ? x[2 * a] * y[2 * b + 1] + x[2 * a + 1] * y[2 * b] : x[2 * a + 1];
    });
  }
  if (isSumProduct(semiring) && isFloat(dtype)) {
    if (!y) return around(loop, (a, _, out) => void (z[out] += x[a]));
    if (stepA === 0 && stepB === 1 && stepOut === 1 && y.length < 2 ** 31 && z.length < 2 ** 31) {
      return (a, b, out) => addScaled(x[a], y, b | 0, z, out | 0, size | 0);
    }
    return (a, b, out) => {
      for (let turn = 0; turn < size; turn++, a += stepA, b += stepB, out += stepOut) z[out] += x[a] * y[b];
    };
  }
  const arithmetic = arithmeticOf(semiring, dtype);
  return around(loop, (a, b, out) => {
    z[out] = arithmetic.add(z[out], y ? arithmetic.mul(x[a], y[b]) : x[a]) as number;
  });
}

/** The inner loop of a matrix product. Its indices are 32-bit, which keeps them out of floating-point registers. */
function addScaled(scale: number, from: Float64Array, b: number, to: Float64Array, out: number, size: number): void {
  for (let turn = 0; turn < size; turn++) to[(out + turn) | 0] += scale * from[(b + turn) | 0];
}

/** Bytes that `join` takes for each entry of its second pattern. */
export const JOIN_BYTES = 20;

/** A hash join: visits each entry of `first`, and after it the entries of `second` that agree on the shared labels. */
function join(first: Side, second: Side, visitFirst: Visit, visitSecond: Visit): void {
  const count = storedIn(second.pattern!);
  const shift = Math.clz32(Math.max(1, count));
  const heads = new Int32Array(2 ** (32 - shift)).fill(-1);
  const [links, rows, columns] = [0, 1, 2].map(() => new Int32Array(count));
  const [rowAxis, columnAxis] = second.labels.map((label) => first.labels.indexOf(label));
  const hash = (row: number, column: number): number =>
    ((rowAxis < 0 ? 0 : Math.imul(row, 0x9e3779b1)) + (columnAxis < 0 ? 0 : Math.imul(column, 0x6a09e667))) >>> shift;
  forEachEntry(second.pattern!, (row, column, entry) => {
    const bucket = hash((rows[entry] = row), (columns[entry] = column));
    links[entry] = heads[bucket];
    heads[bucket] = entry;
  });

  const isDiagonal = first.labels[0] === first.labels[1];
  forEachEntry(first.pattern!, (r, c, entry) => {
    if (isDiagonal && r !== c) return;
    visitFirst(r, c, entry);
    const row = rowAxis ? c : r;
    const column = columnAxis ? c : r;
    for (let other = heads[hash(row, column)]; other >= 0; other = links[other]) {
      const agrees = (rowAxis < 0 || rows[other] === row) && (columnAxis < 0 || columns[other] === column);
      if (agrees) visitSecond(rows[other], columns[other], other);
    }
  });
}
