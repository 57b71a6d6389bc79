import { copyOf, type Dense } from "../../core/dense.js";
import type { DType } from "../../core/dtype.js";
import { entriesOf, isSparse, withEntries } from "../../core/sparse.js";
import { cast } from "../cast.js";

/** `cast`, for a dense array or a sparse matrix. */
export function castEntries(operand: Dense, dtype: DType, subject: string): Dense {
  if (operand.dtype === dtype) return operand;
  return isSparse(operand)
    ? withEntries(operand, cast(entriesOf(operand), dtype, subject))
    : cast(operand, dtype, subject);
}

/** `copyOf`, for a dense array or a sparse matrix. A pattern never changes, so it is shared. */
export function copyEntries(operand: Dense): Dense {
  return isSparse(operand) ? withEntries(operand, copyOf(entriesOf(operand))) : copyOf(operand);
}
