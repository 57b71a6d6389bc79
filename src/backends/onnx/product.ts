import type { Edge } from "./graph.js";
import {
  broadcastAxes,
  chooseLayout,
  type MatMulLayout,
  type MulLayout,
  type ProductSide,
  type Use,
} from "./layout.js";
import { permute, permuteSeconds } from "./permute.js";
import { reduceTo } from "./reduce.js";
import {
  among,
  around,
  divisorBetween,
  elementsIn,
  newLabel,
  padMiddle,
  without,
  type Lowering,
  type OnnxTerm,
} from "./term.js";

/** An operand that is laid out once the product has chosen an order for it. */
export interface ProductFactor extends ProductSide {
  arrange(order: readonly number[]): Edge;
}

/** Makes factors of two terms, the larger first. Complex products supply their own. */
export type Factoring = (larger: OnnxTerm, smaller: OnnxTerm) => [ProductFactor, ProductFactor];

export function plainFactor(lowering: Lowering, term: OnnxTerm): ProductFactor {
  const { type, constant } = term.edge;
  return {
    labels: term.labels,
    constant,
    seconds: (order) => (constant ? 0 : permuteSeconds(lowering, type, term.labels, order)),
    arrange: (order) => permute(lowering, term, order).edge,
  };
}

/** The sum over all labels but `kept` of the product of two terms, in whichever axis order is cheapest for `use`. */
export function multiply(
  lowering: Lowering,
  terms: readonly OnnxTerm[],
  kept: readonly number[],
  use: Use,
  factoring: Factoring,
): OnnxTerm {
  const [a, b] = terms.map((term, at) => reduceTo(lowering, term, [...kept, ...terms[1 - at].labels], "add"));
  const weight = (term: OnnxTerm): number => elementsIn(lowering, term.labels);
  const { larger, smaller, partial } = splitLongSum(lowering, weight(a) >= weight(b) ? [a, b] : [b, a], kept);
  const sides = factoring(larger, smaller);
  const summed = without(sides[0].labels, [...kept, ...partial]);
  const layout = chooseLayout(lowering, {
    type: a.edge.type,
    sides,
    summed,
    use: partial.length > 0 ? undefined : use,
  });
  const result = "order" in layout ? emitMul(lowering, sides, layout) : emitMatMul(lowering, sides, layout);
  return reduceTo(lowering, result, kept, "add");
}

function emitMul(lowering: Lowering, sides: readonly ProductFactor[], { order }: MulLayout): OnnxTerm {
  const axes = broadcastAxes(order, sides);
  const inputs = sides.map((side) =>
    lowering.graph.view(side.arrange(among(order, side.labels)), dimsOf(lowering, axes, side.labels)),
  );
  return { edge: lowering.graph.apply("Mul", inputs, dimsOf(lowering, axes, order)), labels: order };
}

function emitMatMul(lowering: Lowering, sides: readonly ProductFactor[], layout: MatMulLayout): OnnxTerm {
  const { left, outer, m, k, n, transA, transB } = layout;
  const batchAxes = broadcastAxes(outer, sides);
  // Always two matrix axes, even of size 1: FusedMatMul ignores a transpose when an operand has rank 1.
  const matrix = (side: ProductFactor, rows: readonly number[], columns: readonly number[]): Edge => {
    const batch = among(outer, side.labels);
    const dims = dimsOf(lowering, [...(batch.length > 0 ? batchAxes : []), rows, columns], side.labels);
    return lowering.graph.view(side.arrange([...batch, ...rows, ...columns]), dims);
  };
  const inputs = [
    transA ? matrix(sides[left], k, m) : matrix(sides[left], m, k),
    transB ? matrix(sides[1 - left], n, k) : matrix(sides[1 - left], k, n),
  ];
  const labels = [...outer, ...m, ...n];
  const dims = dimsOf(lowering, [...batchAxes, m, n], labels);
  const edge =
    transA || transB
      ? lowering.graph.apply("FusedMatMul", inputs, dims, { transA: Number(transA), transB: Number(transB) })
      : lowering.graph.apply("MatMul", inputs, dims);
  return { edge, labels };
}

function dimsOf(lowering: Lowering, axes: readonly (readonly number[])[], present: readonly number[]): number[] {
  return axes.map((axis) => elementsIn(lowering, among(axis, present)));
}

/**
 * A long float32 sum drifts, and a dot product runs on one thread. Both are cured by leaving the outer summed
 * labels, `partial`, to a later sum in blocks. A label is cut in two where that is needed.
 */
function splitLongSum(
  lowering: Lowering,
  [larger, smaller]: readonly OnnxTerm[],
  kept: readonly number[],
): { larger: OnnxTerm; smaller: OnnxTerm; partial: readonly number[] } {
  const summed = without(larger.labels, kept);
  // Matrix kernels sum in panels themselves, so they can go further than vector kernels.
  const hasMatrix = without(smaller.labels, larger.labels).length > 0;
  const [limit, block] = hasMatrix ? [65536, 8192] : [8192, 1024];
  if (larger.edge.type !== "float32" || elementsIn(lowering, summed) <= limit) return { larger, smaller, partial: [] };

  const at = summed.findLastIndex((_, from) => elementsIn(lowering, summed.slice(from)) > block);
  const room = Math.floor(block / elementsIn(lowering, summed.slice(at + 1)));
  if (room < 8) return { larger, smaller, partial: summed.slice(0, at + 1) };

  const label = summed[at];
  const size = lowering.sizes[label];
  const length = divisorBetween(size, room / 8, room) ?? room;
  const count = Math.ceil(size / length);
  const pieces = [newLabel(lowering, count), ...(length > 1 ? [newLabel(lowering, length)] : [])];
  const cutLabel = (term: OnnxTerm): OnnxTerm => {
    const axis = term.labels.indexOf(label);
    const fits = count * length === size;
    return {
      edge: fits ? term.edge : padMiddle(lowering.graph, around(lowering, term, axis, axis + 1), count * length),
      labels: term.labels.flatMap((other) => (other === label ? pieces : other)),
    };
  };
  return { larger: cutLabel(larger), smaller: cutLabel(smaller), partial: [...summed.slice(0, at), pieces[0]] };
}
