/** The typed array that holds each dtype. Complex numbers are interleaved: re, im, re, im. */
export interface DataOf {
  float32: Float32Array;
  float64: Float64Array;
  int32: Int32Array;
  int64: BigInt64Array;
  complex64: Float32Array;
  complex128: Float64Array;
  bool: Uint8Array;
}

export type DType = keyof DataOf;
/** Types that operands are stored in, and that nothing is computed in. */
export type NarrowType = "float16" | "bfloat16" | "int8" | "uint8" | "int16" | "uint16";
export type Data = DataOf[DType];
export type Floats = Float32Array | Float64Array;

/** `part` is the dtype of each part of a complex number, and `wide` the one in which partial sums are added. */
const TABLE = {
  float32: { array: Float32Array, kind: "float", part: "float32", wide: "float64" },
  float64: { array: Float64Array, kind: "float", part: "float64", wide: "float64" },
  int32: { array: Int32Array, kind: "integer", part: "int32", wide: "int32" },
  int64: { array: BigInt64Array, kind: "integer", part: "int64", wide: "int64" },
  complex64: { array: Float32Array, kind: "complex", part: "float32", wide: "complex128" },
  complex128: { array: Float64Array, kind: "complex", part: "float64", wide: "complex128" },
  bool: { array: Uint8Array, kind: "bool", part: "bool", wide: "bool" },
} as const;

export const DTYPES = Object.keys(TABLE) as readonly DType[];

/** The typed array constructor of each dtype. */
export const ARRAY_TYPES = Object.fromEntries(DTYPES.map((dtype) => [dtype, TABLE[dtype].array])) as {
  readonly [D in DType]: (typeof TABLE)[D]["array"];
};

/** A real float. */
export function isFloat(dtype: DType): boolean {
  return TABLE[dtype].kind === "float";
}

export function isComplex(dtype: DType): boolean {
  return TABLE[dtype].kind === "complex";
}

/** A float, real or complex. */
export function isInexact(dtype: DType): boolean {
  return isFloat(dtype) || isComplex(dtype);
}

export function isInteger(dtype: DType): boolean {
  return TABLE[dtype].kind === "integer";
}

/** How many array entries one element takes: 2 if complex, else 1. */
export function partsOf(dtype: DType): 1 | 2 {
  return isComplex(dtype) ? 2 : 1;
}

export function bytesPerElement(dtype: DType | NarrowType): number {
  if (!(dtype in TABLE)) return dtype.endsWith("16") ? 2 : 1;
  return ARRAY_TYPES[dtype as DType].BYTES_PER_ELEMENT * partsOf(dtype as DType);
}

/** Zero-filled storage for `elements` elements. */
export function allocate<D extends DType>(dtype: D, elements: number): DataOf[D] {
  return new ARRAY_TYPES[dtype](elements * partsOf(dtype)) as DataOf[D];
}

/** NumPy's `result_type`. Single precision cannot hold a 32-bit integer, so that mix is double. */
export function promote(a: DType, b: DType): DType {
  if (a === b || b === "bool") return a;
  if (a === "bool") return b;
  if (isInteger(a) && isInteger(b)) return "int64";
  if (!isComplex(a) && !isComplex(b)) return "float64";
  return a === "float32" || b === "float32" ? (isComplex(a) ? a : b) : "complex128";
}

/** The dtype of each part of a complex dtype. Any other dtype is its own. */
export function realPartOf(dtype: DType): DType {
  return TABLE[dtype].part;
}

/** Single precision would stop counting at 2^24 terms, so partial results are summed in double. */
export function wideOf(dtype: DType): DType {
  return TABLE[dtype].wide;
}
