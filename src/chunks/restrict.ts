import type { Box } from "../core/boxes.js";
import { sameList } from "../core/dense.js";
import { allocate, partsOf, type Data, type DType } from "../core/dtype.js";
import {
  forEachEntry,
  keepsBlocks,
  storedIn,
  type MatrixShape,
  type Pattern,
  type Sparse,
  type Visit,
} from "../core/sparse.js";
import { copyToPart, type Move } from "./boxes.js";

/** A box of a pattern, and where its entries are among the whole's: all together from one on, or each on its own. */
interface Part {
  readonly pattern: Pattern;
  readonly origin: number | Int32Array;
}

/** Whole rows share the pattern's indices. Any other box copies them, and is plain CSR if it cuts through blocks. */
export function restrictPattern(pattern: Pattern, { start, shape: lengths }: Box): Part {
  if (sameList(lengths, pattern.shape)) return { pattern, origin: 0 };
  const shape = lengths as MatrixShape;
  const isAligned = keepsBlocks(pattern, start) && keepsBlocks(pattern, shape);
  const blockShape: MatrixShape = isAligned ? pattern.blockShape : [1, 1];
  const [height, width] = blockShape;
  const [top, bottom] = [start[0] / height, (start[0] + shape[0]) / height];
  const [left, right] = [start[1] / width, (start[1] + shape[1]) / width];
  const area = height * width;

  if (isAligned && shape[1] === pattern.shape[1]) {
    const [from, to] = [pattern.rowPointers[top], pattern.rowPointers[bottom]];
    const rowPointers = pattern.rowPointers.slice(top, bottom + 1);
    for (let row = 0; row < rowPointers.length; row++) rowPointers[row] -= from;
    const columnIndices = pattern.columnIndices.subarray(from, to);
    return { pattern: { shape, blockShape, rowPointers, columnIndices }, origin: from * area };
  }

  // Seen as a matrix of 1×1 blocks, an aligned pattern has one entry for each block.
  const units: Pattern = isAligned ? { ...pattern, blockShape: [1, 1] } : pattern;
  const rowPointers = new Int32Array(bottom - top + 1);
  const count: Visit = (row, column) => (rowPointers[row - top + 1] += Number(column >= left && column < right));
  forEachEntry(units, count, top, bottom);
  for (let row = 1; row < rowPointers.length; row++) rowPointers[row] += rowPointers[row - 1];
  const columnIndices = new Int32Array(rowPointers[bottom - top]);
  const origin = new Int32Array(columnIndices.length * area);
  let kept = 0;
  const keep: Visit = (_, column, unit) => {
    if (column < left || column >= right) return;
    for (let k = 0; k < area; k++) origin[kept * area + k] = unit * area + k;
    columnIndices[kept++] = column - left;
  };
  forEachEntry(units, keep, top, bottom);
  return { pattern: { shape, blockShape, rowPointers, columnIndices }, origin };
}

/** Applies a move between a matrix's entries and a part's. */
export function moveEntries(whole: Data, { pattern, origin }: Part, part: Data, dtype: DType, move: Move): void {
  const parts = partsOf(dtype);
  if (typeof origin === "number") return move(whole, origin * parts, part, 0, storedIn(pattern) * parts);
  for (let at = 0; at < origin.length; at++) move(whole, origin[at] * parts, part, at * parts, parts);
}

/** A box of a sparse matrix. Whole rows share its entries. */
export function restrict({ pattern: whole, data: entries, dtype }: Sparse, box: Box): Sparse {
  const part = restrictPattern(whole, box);
  const { pattern, origin } = part;
  const [storedEntries, parts] = [storedIn(pattern), partsOf(dtype)];
  const isTogether = typeof origin === "number";
  const data = isTogether
    ? entries.subarray(origin * parts, (origin + storedEntries) * parts)
    : allocate(dtype, storedEntries);
  if (!isTogether) moveEntries(entries, part, data, dtype, copyToPart);
  return { data, shape: box.shape, dtype, pattern, storedEntries };
}
