import { endianness } from "node:os";
import { memoryLimits } from "#platform/memory";
import { elementCount, formatShape, type Shape } from "../core/dense.js";
import { allocate, ARRAY_TYPES, bytesPerElement, partsOf, type Data, type DType } from "../core/dtype.js";
import { valuesOfBits } from "../core/encodings.js";
import { describe, EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { Tensor } from "../core/tensor.js";
import type { TypedArray } from "../operands/typed.js";
import { byteRange, fileRefusal, viewOf, type Bytes } from "./file.js";

interface ArrayType {
  new (length: number): TypedArray;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): TypedArray;
}

/** An array in the type that its file has. A narrow float is its bits. */
export type StoredArray =
  | Tensor
  | Narrow<"float16" | "bfloat16" | "uint16", Uint16Array>
  | Narrow<"int16", Int16Array>
  | Narrow<"int8", Int8Array>
  | Narrow<"uint8", Uint8Array>
  | Narrow<"uint32", Uint32Array>;

interface Narrow<Name, Entries> {
  readonly data: Entries;
  readonly shape: number[];
  readonly dtype: Name;
}

/** How one element lies in a file. */
export interface NpyType {
  /** What it is read as. */
  readonly dtype: DType;
  readonly bytes: number;
  /** Whether its byte order is not this machine's. */
  readonly swapped: boolean;
  /** The array that holds it as stored, where that is not yet a value of `dtype`. */
  readonly narrow?: ArrayType;
  /** Its name as an operand's dtype, if it is left in that array rather than widened. */
  readonly keptAs?: string;
}

/** NumPy's code for each dtype: a kind, and a size in bytes. */
const CODES: Readonly<Record<DType, string>> = {
  float32: "f4",
  float64: "f8",
  int32: "i4",
  int64: "i8",
  complex64: "c8",
  complex128: "c16",
  bool: "b1",
};

const WIDENED: Readonly<Record<string, readonly [DType, ArrayType]>> = {
  // NumPy takes any byte but 0 as true.
  b1: ["bool", Uint8Array],
  f2: ["float32", Uint16Array],
  i1: ["int32", Int8Array],
  i2: ["int32", Int16Array],
  u1: ["int32", Uint8Array],
  u2: ["int32", Uint16Array],
  u4: ["int64", Uint32Array],
};

const REFUSED: readonly (readonly [code: RegExp, holds: string, advice: string])[] = [
  [/^O/, "pickled objects", "Unpickling can run code, so it is never done. Save an array of numbers."],
  [/^[USa]/, "text", "Save an array of numbers."],
  [/^[Mm]8/, "dates or durations", `Save it after astype("int64").`],
  [/^V/, "raw bytes", `NumPy saves bfloat16 and float8 that way. Save it after astype("float32").`],
  [/^u8$/, "uint64", `No dtype has its range. Save it after astype("int64").`],
  [/^f(12|16)$/, "long double", `Its layout differs between machines. Save it after astype("float64").`],
  [/^c(24|32)$/, "complex long double", `Its layout differs between machines. Save it after astype("complex128").`],
];

const nativeOrder = (): string => (endianness() === "LE" ? "<" : ">");

export function descrOf(dtype: DType): string {
  return (dtype === "bool" ? "|" : nativeOrder()) + CODES[dtype];
}

/** Reads a header's `descr`, such as "<f4". */
export function storedTypeOf(descr: string, name: string): NpyType {
  const code = descr.replace(/^[<>|=]/, "");
  const [dtype, narrow] = Object.hasOwn(WIDENED, code)
    ? WIDENED[code]
    : [(Object.keys(CODES) as DType[]).find((dtype) => CODES[dtype] === code)];
  if (dtype) {
    const bytes = Number(code.slice(1));
    return { dtype, bytes, narrow, swapped: bytes > 1 && /^[<>]/.test(descr) && descr[0] !== nativeOrder() };
  }
  const [, holds, advice] = REFUSED.find(([pattern]) => pattern.test(code)) ?? [];
  throw fileRefusal(name, `holds ${holds ?? "an unknown type"} (${describe(descr)}). ${advice ?? ""}`.trim());
}

/** The same type, to be left as it is stored. */
export function unwidened(type: NpyType): NpyType {
  const { dtype, narrow } = type;
  if (!narrow || dtype === "bool") return type;
  return { ...type, keptAs: dtype === "float32" ? "float16" : narrow.name.replace("Array", "").toLowerCase() };
}

export function arrayOf(data: Data, shape: Shape, { dtype, keptAs }: NpyType): StoredArray {
  return keptAs ? ({ data, shape: shape.slice(), dtype: keptAs } as StoredArray) : new Tensor(data, shape, dtype);
}

/** Memory for a whole array, or a refusal that says what to do instead. */
export function allocateWhole(shape: Shape, type: NpyType, name: string): Data {
  const { dtype, narrow, keptAs } = type;
  const count = elementCount(shape);
  const bytes = count * (keptAs ? type.bytes : bytesPerElement(dtype));
  let cause: unknown;
  try {
    if (bytes <= memoryLimits().bytes) return keptAs ? (new narrow!(count) as Data) : allocate(dtype, count);
  } catch (error) {
    cause = error;
  }
  throw new EinpathError(
    "limit",
    `${name} is ${keptAs ?? dtype} ${formatShape(shape)}, and ${formatBytes(bytes)} cannot be allocated. ` +
      `Open it as a .npy file with openNpy, and contract with maxMemoryBytes.`,
    { cause },
  );
}

/** Where to put elements as they are stored, for `decode`: at the end of `data`, so that they can widen in place. */
export function storedPart(data: Data, type: NpyType): Bytes {
  const length = (data.length / partsOf(type.dtype)) * type.bytes;
  return byteRange(data, data.byteLength - length, length);
}

/** Elements to decode at a time: few enough to stay in the cache. */
const BLOCK = 2 ** 14;

/** Turns the stored part of `data` into values of its dtype, or of the type that it is kept as. */
export function decode(data: Data, type: NpyType): void {
  const { dtype, narrow, swapped, keptAs } = type;
  if ((!narrow || keptAs) && !swapped) return;
  const stored = storedPart(data, type);
  const width = narrow ? type.bytes : ARRAY_TYPES[dtype].BYTES_PER_ELEMENT;
  for (let first = 0; first < data.length; first += BLOCK) {
    const length = Math.min(BLOCK, data.length - first);
    const block = byteRange(stored, first * width, length * width);
    if (swapped) viewOf(block)[width === 2 ? "swap16" : width === 4 ? "swap32" : "swap64"]();
    if (!narrow || keptAs) continue;
    const values = new narrow(block.buffer as ArrayBuffer, block.byteOffset, length) as Uint32Array;
    widenInto(data.subarray(first, first + length), values, dtype);
  }
}

/** Widens in place: `from` may overlap `to` if it ends no earlier. Bools must be the same bytes. */
function widenInto(to: Data, from: Uint32Array, dtype: DType): void {
  if (dtype === "int32") {
    (to as Int32Array).set(from);
  } else if (dtype === "bool") {
    for (let i = 0; i < from.length; i++) if (from[i] > 1) to[i] = 1;
  } else if (dtype === "float32") {
    const table = valuesOfBits("float16");
    for (let i = 0; i < from.length; i++) to[i] = table[from[i]];
  } else {
    // Writing the halves of an int64 makes no bigint.
    const halves = new Uint32Array(to.buffer, to.byteOffset, 2 * to.length);
    const low = nativeOrder() === "<" ? 0 : 1;
    for (let i = 0; i < from.length; i++) {
      halves[2 * i + low] = from[i];
      halves[2 * i + 1 - low] = 0;
    }
  }
}
