import { isRowMajor } from "../core/boxes.js";
import { elementCount, formatShape, reachOf, stridesOf, type Stored } from "../core/dense.js";
import { allocate, bytesPerElement, DTYPES, isComplex, partsOf, realPartOf, type DType } from "../core/dtype.js";
import { counted, describe, EinpathError } from "../core/errors.js";
import { cast } from "./cast.js";
import { checkFits } from "./fits.js";
import { readNested } from "./nested.js";
import { checkShape } from "./shape.js";
import { kindOf, readTyped, type TypedArray } from "./typed.js";

/** An array described by its flat storage. Nothing in it has been checked. */
export interface Strided {
  readonly data: unknown;
  readonly shape: unknown;
  readonly dtype?: unknown;
  readonly stride?: unknown;
  readonly offset?: unknown;
  readonly conjugated?: unknown;
}

/** Checks a description of flat storage. A typed array is not copied. */
export function readStrided(view: Strided, subject: string): Stored {
  const shape = checkShape(view.shape, subject);
  const { data, dtype, encoding: stored } = readStorage(view.data, view.dtype, subject);
  const encoding = view.conjugated === true && isComplex(dtype) ? "conjugate" : stored;
  const count = elementCount(shape);
  const parts = partsOf(dtype);

  if (view.stride === undefined && view.offset === undefined) {
    if (data.length === count * parts) return encoding ? { data, shape, dtype, encoding } : { data, shape, dtype };
    const note = parts === 2 ? ", two for each complex element" : "";
    throw new EinpathError(
      "operand",
      `${subject} has shape ${formatShape(shape)}, which needs ${counted(count * parts, "value")}${note}, ` +
        `but its data has ${data.length}.`,
    );
  }

  const stride = (view.stride ?? stridesOf(shape)) as number[];
  const offset = (view.offset ?? 0) as number;
  if (!Array.isArray(stride) || stride.length !== shape.length || ![...stride, offset].every(Number.isSafeInteger)) {
    throw new EinpathError(
      "operand",
      `${subject} has stride ${describe(stride)} and offset ${describe(offset)}. ` +
        `Shape ${formatShape(shape)} needs one integer stride for each axis, and an integer offset.`,
    );
  }
  if (count === 0) return { data: allocate(dtype, 0), shape, dtype };

  const [first, last] = reachOf(shape, stride, offset);
  if (first < 0 || (last + 1) * parts > data.length) {
    throw new EinpathError(
      "operand",
      `${subject} reaches elements ${first} to ${last} by its stride and offset, but its data has ${data.length / parts}.`,
    );
  }
  const span = data.subarray(first * parts, (last + 1) * parts);
  if (count > last + 1 - first) {
    // A zero stride lets a few values stand for any number.
    const bytes = count * bytesPerElement(dtype);
    checkFits({ largest: bytes, peak: bytes }, dtype, subject, "Give a repeated axis size 1 instead: it broadcasts.");
  }
  return { data: span, shape, dtype, encoding, strides: isRowMajor(shape, stride) ? undefined : stride.slice() };
}

/** Whether an object says, in any of the usual ways, that its first axis is the contiguous one. */
export function isColumnMajor(view: object): boolean {
  const { fortranOrder, fortran_order, order } = view as Record<string, unknown>;
  return Boolean(fortranOrder || fortran_order) || order === "F" || order === "column-major";
}

function readStorage(data: unknown, declared: unknown, subject: string): Omit<Stored, "shape"> {
  if (kindOf(data)) return readTyped(data as TypedArray, declared, subject);
  const flat = Array.isArray(data) ? readNested(data, `${subject}'s data`) : undefined;
  if (flat?.shape.length !== 1) {
    throw new EinpathError("operand", `${subject}'s data must be a typed array or a flat list. Got ${describe(data)}.`);
  }
  // scijs ndarray calls a plain list's dtype "array".
  if (declared === undefined || declared === "array") return flat;
  const dtype = declared as DType;
  if (!DTYPES.includes(dtype)) {
    throw new EinpathError(
      "operand",
      `${subject} has dtype ${describe(declared)}. A plain list takes one of ${DTYPES.join(", ")}; a narrower type needs a typed array.`,
    );
  }
  // Real numbers under a complex dtype are interleaved parts, as they are in a typed array.
  const storedAs = isComplex(dtype) && !isComplex(flat.dtype) ? realPartOf(dtype) : dtype;
  return { data: cast(flat, storedAs, subject).data, dtype };
}
