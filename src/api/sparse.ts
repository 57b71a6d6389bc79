import type { Shape } from "../core/dense.js";
import { readCompressed, readCoordinates, readMathjsSparse } from "../operands/sparse/construct.js";
import type { Indices } from "../operands/sparse/indices.js";
import { SparseMatrix, type MathjsSparse } from "../operands/sparse/matrix.js";

/** A Float32Array gives a float32 matrix, and anything else float64. */
type Values = Indices;

type MatrixOf<Given> = SparseMatrix<Given extends Float32Array ? "float32" : "float64">;

interface CsrArrays<Given extends Values = Values> {
  readonly shape: Shape;
  /** One more than there are rows. Row i's entries are those from `rowPointers[i]` up to `rowPointers[i + 1]`. */
  readonly rowPointers: Indices;
  readonly columnIndices: Indices;
  readonly values: Given;
}

/**
 * A matrix from a copy of its compressed rows, or from a mathjs SparseMatrix.
 *
 * @example
 * csr({ shape: [2, 3], rowPointers: [0, 1, 2], columnIndices: [2, 0], values: [5, 7] }); // [[0, 0, 5], [7, 0, 0]]
 */
export function csr<Given extends Values>(arrays: CsrArrays<Given>): MatrixOf<Given>;
export function csr(arrays: CsrArrays | MathjsSparse): SparseMatrix;
export function csr(arrays: CsrArrays | MathjsSparse): SparseMatrix {
  const isMathjs = (arrays as MathjsSparse | undefined)?.isSparseMatrix;
  return new SparseMatrix(isMathjs ? readMathjsSparse(arrays, "csr's argument") : readCompressed(arrays, false, "csr"));
}

/** A matrix from the row, column and value of each entry, in any order. Entries at one place are summed. */
export function csrFromCoo<Given extends Values = Float64Array>(arrays: {
  readonly shape: Shape;
  readonly rows: Indices;
  readonly columns: Indices;
  /** Default: a float64 1 for each entry, as in an adjacency matrix. */
  readonly values?: Given;
}): MatrixOf<Given> {
  return new SparseMatrix(readCoordinates(arrays, "csrFromCoo"));
}

/**
 * A matrix from a copy of its compressed rows of blocks, as in SciPy's BSR: pointers and indices count blocks,
 * and `values` holds one row-major block after another. `blockShape` must divide `shape`.
 */
export function blockSparse<Given extends Values>(
  arrays: CsrArrays<Given> & { readonly blockShape: Shape },
): MatrixOf<Given> {
  return new SparseMatrix(readCompressed(arrays, true, "blockSparse"));
}
