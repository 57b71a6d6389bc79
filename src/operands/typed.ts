import type { Stored } from "../core/dense.js";
import { ARRAY_TYPES, type Data, type DType } from "../core/dtype.js";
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

/** The dtype that a typed array is read as, given what its owner calls it, if anything. */
export function dtypeOfArray(array: TypedArray, declared: unknown, subject: string): DType {
  const kind = kindOf(array)!;
  const names = KINDS[kind];
  if (!names) {
    throw new EinpathError("operand", `${subject} is a ${kind}, which no dtype can hold. Convert it to int64 first.`);
  }
  if (declared === undefined || names.includes(declared as string, 1)) return names[0];
  if (declared === "float16" && kind === "Uint16Array") return "float32";
  if (ARRAY_TYPES[declared as DType]?.name === kind) return declared as DType;
  throw new EinpathError(
    "operand",
    `${subject} has dtype ${describe(declared)}, but its data is ${describe(array)}. To convert, use tensor(values, { dtype }).`,
  );
}

/** How to read a typed array's entries as `dtype`, unless it is that dtype's storage as it stands. */
export function decoderOf(array: TypedArray, dtype: DType, declared?: unknown): Stored["decode"] {
  const kind = kindOf(array);
  if (dtype === "bool") return hasOtherThanBits(array as Uint8Array) ? Math.sign : undefined;
  if (kind === ARRAY_TYPES[dtype].name) return undefined;
  return dtype === "int64" ? BigInt : declared === "float16" && kind === "Uint16Array" ? fromHalfBits : Number;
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

/** IEEE 754 binary16: a sign, 5 bits of exponent and 10 of fraction. */
export function fromHalfBits(bits: number): number {
  const sign = bits & 0x8000 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
  return exponent === 0 ? sign * fraction * 2 ** -24 : sign * (1024 + fraction) * 2 ** (exponent - 25);
}
