import type { Stored } from "../core/dense.js";
import { DTYPES, isComplex, type DType } from "../core/dtype.js";
import { cast } from "./cast.js";
import { dtypeOfScalar } from "./nested.js";
import { readStrided, type Strided } from "./strided.js";

/** `readStrided`, but a plain list may hold anything at the positions that its view does not reach. */
export function readView(view: Strided, subject: string): Stored {
  const { data: list, shape, dtype, stride, offset, conjugated } = view;
  if (!Array.isArray(list) || (stride ?? offset) === undefined) return readStrided(view, subject);
  // Real numbers under a complex dtype are interleaved parts, so the view counts pairs.
  const isPaired =
    DTYPES.includes(dtype as DType) &&
    isComplex(dtype as DType) &&
    !list.some((entry) => dtypeOfScalar(entry) === "complex128");
  const positions = new Float64Array(list.length).map((_, position) => position);
  const numbered = { data: positions, shape, stride, offset, dtype: isPaired ? "complex128" : undefined };
  const reached = cast(readStrided(numbered, subject), isPaired ? "complex128" : "float64", subject)
    .data as Float64Array;
  // The filler must not widen the dtype, and a bad entry must be reported at its own position.
  const candidates = reached.length > 0 ? [list[reached[0]]] : list;
  const data = new Array(list.length).fill(candidates.find((entry) => dtypeOfScalar(entry)) ?? 0);
  for (const position of reached) data[position] = list[position];
  return readStrided({ data, shape, dtype, stride, offset, conjugated }, subject);
}
