import { sameList } from "../core/dense.js";
import { allocate, partsOf } from "../core/dtype.js";
import type { Box } from "../core/source.js";
import { forEachEntry, type MatrixShape, type Pattern, type Sparse } from "../core/sparse.js";

/** A box of a sparse matrix. */
export interface Part extends Sparse {
  /** Where its entries are among the whole matrix's: all together from one on, or each on its own. */
  readonly origin: number | Int32Array;
}

/** Whether every range of this length starts and ends between blocks. */
export function keepsBlocks({ blockShape }: Pattern, lengths: readonly number[]): boolean {
  return lengths.every((length, axis) => length % blockShape[axis] === 0);
}

/** Whole rows share the matrix's entries. Any other box copies them, and is plain CSR if it cuts through blocks. */
export function restrict(matrix: Sparse, { start, shape: lengths }: Box): Part {
  const { pattern, data, dtype } = matrix;
  if (sameList(lengths, matrix.shape)) return { ...matrix, origin: 0 };
  const shape = lengths as MatrixShape;
  const isAligned = keepsBlocks(pattern, start) && keepsBlocks(pattern, shape);
  const blockShape: MatrixShape = isAligned ? pattern.blockShape : [1, 1];
  const [height, width] = blockShape;
  const [top, bottom] = [start[0] / height, (start[0] + shape[0]) / height];
  const [left, right] = [start[1] / width, (start[1] + shape[1]) / width];
  const area = height * width;
  const run = area * partsOf(dtype);

  if (isAligned && shape[1] === matrix.shape[1]) {
    const [from, to] = [pattern.rowPointers[top], pattern.rowPointers[bottom]];
    const rowPointers = pattern.rowPointers.slice(top, bottom + 1);
    for (let row = 0; row < rowPointers.length; row++) rowPointers[row] -= from;
    return {
      data: data.subarray(from * run, to * run),
      shape,
      dtype,
      pattern: { shape, blockShape, rowPointers, columnIndices: pattern.columnIndices.subarray(from, to) },
      storedEntries: (to - from) * area,
      origin: from * area,
    };
  }

  // Seen as a matrix of 1×1 blocks, an aligned pattern has one entry for each block.
  const units: Pattern = isAligned ? { ...pattern, blockShape: [1, 1] } : pattern;
  const rowPointers = new Int32Array(bottom - top + 1);
  forEachEntry(
    units,
    (row, column) => (rowPointers[row - top + 1] += +(column >= left && column < right)),
    top,
    bottom,
  );
  for (let row = 1; row < rowPointers.length; row++) rowPointers[row] += rowPointers[row - 1];
  const columnIndices = new Int32Array(rowPointers[bottom - top]);
  const origin = new Int32Array(columnIndices.length * area);
  const entries = allocate(dtype, origin.length);
  let kept = 0;
  const keep = (_: number, column: number, unit: number): void => {
    if (column < left || column >= right) return;
    for (let k = 0; k < area; k++) origin[kept * area + k] = unit * area + k;
    for (let k = 0; k < run; k++) entries[kept * run + k] = data[unit * run + k];
    columnIndices[kept++] = column - left;
  };
  forEachEntry(units, keep, top, bottom);
  const part = { shape, blockShape, rowPointers, columnIndices };
  return { data: entries, shape, dtype, pattern: part, storedEntries: origin.length, origin };
}
