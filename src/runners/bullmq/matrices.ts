// A run's sparse operands, on a worker.
import { elementCount, type Shape } from "../../core/dense.js";
import { allocate, bytesPerElement, type DType } from "../../core/dtype.js";
import { hasSoundPointers, type MatrixShape, type Pattern, type Sparse } from "../../core/sparse.js";
import { check, type MatrixSpec } from "./spec.js";

/** The lengths of a matrix's entries, pointers and indices. */
function lengthsOf({ blockShape, blocks }: MatrixSpec, [rows]: Shape): number[] {
  return [blocks * elementCount(blockShape), rows / blockShape[0] + 1, blocks];
}

export function matrixBytes(matrix: MatrixSpec, shape: Shape, dtype: DType): number {
  const [entries, pointers, indices] = lengthsOf(matrix, shape);
  return entries * bytesPerElement(dtype) + 4 * (pointers + indices);
}

/** A matrix whose arrays are still to be filled. */
export function blankMatrix(matrix: MatrixSpec, shape: Shape, dtype: DType): Sparse {
  const [storedEntries, ...lengths] = lengthsOf(matrix, shape);
  const [rowPointers, columnIndices] = lengths.map((length) => new Int32Array(length));
  const pattern = { shape: shape as MatrixShape, blockShape: matrix.blockShape, rowPointers, columnIndices };
  return { data: allocate(dtype, storedEntries), shape, dtype, pattern, storedEntries };
}

export function checkPattern(pattern: Pattern): void {
  const columns = pattern.shape[1] / pattern.blockShape[1];
  check(
    hasSoundPointers(pattern) && pattern.columnIndices.every((index) => index >= 0 && index < columns),
    "sparse operand",
  );
}
