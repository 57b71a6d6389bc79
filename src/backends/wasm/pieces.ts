// WebAssembly cannot read an ordinary array, so a nest that uses one runs in pieces. Each piece's part of the array
// is copied through a window, which stays in cache and lets the copying overlap with the arithmetic.
import type { Algebra } from "../../nests/algebra.js";
import { axesOf, boxCount, elementsTogether, growBox, volume, type Extents } from "../../nests/boxes.js";
import { reach, SIDES, type Side } from "../../nests/nest.js";
import type { Loop } from "../../program/loops.js";
import type { WasmNest } from "./lower.js";

// In cycles.
const PER_PIECE = 16_000;
const PER_RUN = 450;
const PER_BYTE = 0.2;
const PER_PACKED_ELEMENT = 2;

function outsideBytes({ loops }: WasmNest, outside: readonly Side[], elementBytes: number): number {
  return outside.reduce((bytes, side) => bytes + reach(loops, side) * elementBytes, 0);
}

/** Whether the arithmetic is so slight that handing a window to another core may take longer than doing it. */
export function isCopyBound(nest: WasmNest, outside: readonly Side[], elementBytes: number): boolean {
  return nest.arrangement.cycles < 0.7 * PER_BYTE * outsideBytes(nest, outside, elementBytes);
}

/** The extents of a piece. Sums are never cut here: they are short already. */
export function choosePiece(nest: WasmNest, outside: readonly Side[], elementBytes: number, maxBytes: number): Extents {
  const { loops } = nest;
  const sizes = loops.map((loop) => loop.size);
  if (outsideBytes(nest, outside, elementBytes) <= maxBytes / 128) return sizes;
  // The size of window at which copying becomes twice as dear.
  const cacheBytes = isCopyBound(nest, outside, elementBytes) ? 2 ** 22 : 2 ** 24;

  const axes = SIDES.map((side) => axesOf(loops, side));
  const totals = axes.map((own) => volume(sizes, own));
  const start = loops.map(({ size, out }) => (out ? 1 : size));
  const packs = nest.arrangement.kernel === "product";
  const costOf = (box: Extents): number => {
    const pieces = boxCount(loops, box);
    let [cost, windowBytes, movingBytes, copiedBytes] = [pieces * PER_PIECE, 0, 0, 0];
    SIDES.forEach((side, index) => {
      const elements = volume(box, axes[index]);
      if (packs) cost += pieces * elements * PER_PACKED_ELEMENT;
      if (!outside.includes(side)) return;
      // An array that every piece needs whole is copied once.
      const copies = elements === totals[index] ? 1 : pieces;
      cost += (copies * elements * PER_RUN) / elementsTogether(loops, box, axes[index], side);
      copiedBytes += copies * elements * elementBytes;
      windowBytes += elements * elementBytes;
      if (copies > 1 || pieces === 1) movingBytes += elements * elementBytes;
    });
    if (windowBytes > maxBytes && pieces < boxCount(loops, start)) return Infinity;
    // Large windows fall out of the cache, and the first and last copies overlap with nothing.
    return (
      cost +
      PER_BYTE * (copiedBytes * (1 + Math.min(1, movingBytes / cacheBytes, 0.5 + movingBytes / 2 ** 25)) + windowBytes)
    );
  };
  // Where the arrays' orders disagree, no small piece has long runs in all of them, and it pays to copy one whole.
  const starts = [start, ...outside.map((side) => loops.map((loop, axis) => (loop[side] ? loop.size : start[axis])))];
  return starts
    .filter((box) => costOf(box) < Infinity)
    .map((box) => growBox(loops, box, costOf))
    .reduce((best, box) => (costOf(box) < costOf(best) ? box : best));
}

/** Calls `visit` with the first turn and the extent of each loop, for each piece. The `last` array's parts change least often. */
export function forEachPiece(
  loops: readonly Loop[],
  piece: Extents,
  last: Side,
  visit: (at: Extents, box: Extents) => void,
): void {
  const slow = axesOf(loops, last);
  const order = [...loops.keys()].filter((axis) => !slow.includes(axis)).concat(slow);
  const at = loops.map(() => 0);
  for (let carry = false; !carry;) {
    visit(
      at,
      loops.map(({ size }, axis) => Math.min(piece[axis], size - at[axis])),
    );
    carry = order.every((axis) => {
      at[axis] += piece[axis];
      if (at[axis] < loops[axis].size) return false;
      at[axis] = 0;
      return true;
    });
  }
}

/** One loop of a copy: its length, and its strides in the ordinary array and in the window, all in floats. */
export interface CopyLoop {
  size: number;
  readonly stride: number;
  readonly windowStride: number;
}

export interface WindowLayout {
  /** For each loop of the nest, in elements. */
  readonly strides: readonly number[];
  readonly elements: number;
  /** Innermost first. The first is a run of adjacent floats. */
  readonly copy: readonly CopyLoop[];
}

/** Lays out the window that holds a box of one array. */
export function windowOf(loops: readonly Loop[], box: Extents, side: Side, algebra: Algebra): WindowLayout {
  const parts = algebra.elementBytes / algebra.scalarBytes;
  const strides = loops.map(() => 0);
  const copy: CopyLoop[] = [{ size: parts, stride: 1, windowStride: 1 }];
  let elements = 1;
  for (const axis of axesOf(loops, side)) {
    const inner = copy[copy.length - 1];
    const stride = loops[axis][side] * parts;
    // Rows a multiple of a large power of two apart would compete for the same few places in the cache.
    const bytes = elements * algebra.elementBytes;
    const crowded = bytes % 512 === 0;
    if (stride === inner.size * inner.stride && !(crowded && bytes >= 4096 && copy.length === 1))
      inner.size *= box[axis];
    else if (box[axis] > 1) {
      if (crowded) elements += 64 / algebra.elementBytes;
      copy.push({ size: box[axis], stride, windowStride: elements * parts });
    }
    strides[axis] = elements;
    elements *= box[axis];
  }
  return { strides, elements, copy };
}
