import { forEachRow, reachOf, type Stored } from "../core/dense.js";
import { ARRAY_TYPES, type Data, type DType } from "../core/dtype.js";
import type { Encoding } from "../core/encodings.js";
import { describe, EinpathError } from "../core/errors.js";

export type TypedArray =
  Data | Int8Array | Uint8ClampedArray | Int16Array | Uint16Array | Uint32Array | (ArrayBufferView & ArrayLike<number>);

/** For each kind of typed array, the dtype that it widens to, and the names that may describe it as it is. */
const KINDS: Readonly<Record<string, readonly [DType, ...string[]]>> = {
  Float64Array: ["float64", "float64"],
  Float32Array: ["float32", "float32"],
  Float16Array: ["float32", "float16"],
  Int32Array: ["int32", "int32"],
  Int16Array: ["int32", "int16"],
  Int8Array: ["int32", "int8"],
  Uint8Array: ["int32", "uint8", "buffer"],
  Uint8ClampedArray: ["int32", "uint8", "uint8_clamped"],
  Uint16Array: ["int32", "uint16"],
  Uint32Array: ["int64", "uint32"],
  BigInt64Array: ["int64", "int64", "bigint64"],
};

/** The class name of a typed array, else undefined. Unlike `instanceof`, it holds for another realm's arrays. */
export function kindOf(value: unknown): string | undefined {
  if (!ArrayBuffer.isView(value)) return undefined;
  const kind = (value as Float64Array)[Symbol.toStringTag] as string;
  return kind === "DataView" ? undefined : kind;
}

/** A typed array's entries as they lie, given what its owner calls them, if anything. */
export function readTyped(array: TypedArray, declared: unknown, subject: string): Omit<Stored, "shape"> {
  const kind = kindOf(array)!;
  const names = KINDS[kind];
  const data = array as Data;
  if (!names) {
    throw new EinpathError("operand", `${subject} is a ${kind}, which no dtype can hold. Convert it to int64 first.`);
  }
  if (declared === undefined || names.includes(declared as string, 1)) {
    const dtype = names[0];
    if (dtype === names[1]) return { data, dtype };
    const bits = kind === "Float16Array" && new Uint16Array(array.buffer, array.byteOffset, array.length);
    return { data: (bits || data) as Data, dtype, encoding: names[1] as Encoding };
  }
  const isHalf = declared === "float16" || declared === "bfloat16";
  if (isHalf && kind === "Uint16Array") return { data, dtype: "float32", encoding: declared };
  if (ARRAY_TYPES[declared as DType]?.name === kind) return { data, dtype: declared as DType };
  const holder = isHalf ? "Uint16Array" : Object.keys(KINDS).find((name) => KINDS[name][1] === declared);
  const advice =
    holder && !Object.hasOwn(ARRAY_TYPES, declared as string)
      ? `Give its ${isHalf ? "bits" : "values"} in a typed array of the class ${holder}.`
      : Object.hasOwn(ARRAY_TYPES, declared as string)
        ? "To convert, use tensor(values, { dtype })."
        : `Use one of ${Object.keys(ARRAY_TYPES).join(", ")}, float16, bfloat16, int8, uint8, int16 or uint16.`;
  throw new EinpathError(
    "operand",
    `${subject} has dtype ${describe(declared)}, but its data is ${describe(array)}. ${advice}`,
  );
}

/** Marks a bool array in which true is not always 1. Only the view's own elements are looked at. */
export function withBitsChecked(view: Stored): Stored {
  if (view.dtype !== "bool") return view;
  const { shape, strides } = view;
  const bytes = view.data as Uint8Array;
  let hasOthers = !strides && hasOtherThanBits(bytes);
  if (strides) {
    forEachRow(shape, strides, -reachOf(shape, strides, 0)[0], (first, step, count) => {
      if (step === 1 && count >= 256) hasOthers ||= hasOtherThanBits(bytes.subarray(first, first + count));
      else for (let i = 0; i < count; i++) hasOthers ||= bytes[first + i * step] > 1;
    });
  }
  return hasOthers ? { ...view, encoding: "byte" } : view;
}

/** Whether a byte is over 1. The scan takes longer than most products of bool, so it goes four bytes at a time. */
function hasOtherThanBits(bytes: Uint8Array): boolean {
  const { length, byteOffset } = bytes;
  const [first, quads] = length < 256 ? [0, 0] : [-byteOffset & 3, Math.floor((length - 3) / 16)];
  let seen = 0;
  if (quads > 0) {
    const words = new Int32Array(bytes.buffer, byteOffset + first, 4 * quads);
    for (let at = 0; at < words.length; at += 4) seen |= words[at] | words[at + 1] | words[at + 2] | words[at + 3];
  }
  for (let at = 0; at < first; at++) seen |= bytes[at];
  for (let at = first + 16 * quads; at < length; at++) seen |= bytes[at];
  return (seen & ~0x01010101) !== 0;
}
