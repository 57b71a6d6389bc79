import { allocate, partsOf, type Data, type DType } from "./dtype.js";

export type Shape = readonly number[];

/** A contiguous row-major array. Bool entries are 0 or 1. */
export interface Dense {
  readonly data: Data;
  readonly shape: Shape;
  readonly dtype: DType;
}

/** An array as its owner keeps it, which is `Dense` if neither of these is set. */
export interface Stored extends Dense {
  /** For each axis, in elements. `data` then runs from the lowest element that they reach to the highest. */
  readonly strides?: readonly number[];
  /** Gives the value of an entry, where `data` is not the dtype's own kind of array: int8 as int32, say. */
  readonly decode?: (entry: number) => number | bigint;
}

export function isContiguous({ strides, decode }: Stored): boolean {
  return strides === undefined && decode === undefined;
}

export function elementCount(shape: Shape): number {
  let count = 1;
  for (const size of shape) {
    // Checked first, because a product that has overflowed to Infinity would give NaN.
    if (size === 0) return 0;
    count *= size;
  }
  return count;
}

/** Row-major strides, in elements. */
export function stridesOf(shape: Shape): number[] {
  const strides = new Array<number>(shape.length);
  for (let axis = shape.length - 1, stride = 1; axis >= 0; axis--) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

export function sameList<T>(a: readonly T[], b: readonly T[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function zeros(shape: Shape, dtype: DType): Dense {
  return { data: allocate(dtype, elementCount(shape)), shape, dtype };
}

/** An array with one real value everywhere. */
export function filled(shape: Shape, dtype: DType, value: number | bigint): Dense {
  const tensor = zeros(shape, dtype);
  const entry = dtype === "int64" ? BigInt(value) : value;
  if (!entry) return tensor;
  for (let i = 0; i < tensor.data.length; i += partsOf(dtype)) tensor.data[i] = entry;
  return tensor;
}

/** The lowest and the highest element that some strides reach from `offset`. */
export function reachOf(shape: Shape, strides: readonly number[], offset: number): [lowest: number, highest: number] {
  let [lowest, highest] = [offset, offset];
  shape.forEach((size, axis) => {
    if (strides[axis] < 0) lowest += (size - 1) * strides[axis];
    else highest += (size - 1) * strides[axis];
  });
  return [lowest, highest];
}

/** A row-major copy, in `into` or a plain typed array. Unlike `slice`, it copies a Node Buffer too. */
export function copyOf(view: Stored, into: Data = allocate(view.dtype, elementCount(view.shape))): Dense {
  const { data, shape, dtype, strides, decode } = view;
  if (strides) return gather(view, strides, -reachOf(shape, strides, 0)[0], into);
  if (decode && decode !== Number) return gather(view, stridesOf(shape), 0, into);
  (into as Float64Array).set(data as Float64Array);
  return { data: into, shape, dtype };
}

/** A row-major copy of the view of `data` with this shape, stride and offset. A zero stride repeats an axis. */
export function gather(
  { data, shape, dtype, decode }: Stored,
  stride: readonly number[],
  offset: number,
  result: Data = allocate(dtype, elementCount(shape)),
): Dense {
  const parts = partsOf(dtype);
  const index = shape.map(() => 0);
  const width = shape.at(-1) ?? 1;
  const step = (stride.at(-1) ?? 0) * parts;
  for (let to = 0, rowStart = offset * parts; to < result.length;) {
    for (let i = 0, from = rowStart; i < width; i++, from += step) {
      result[to++] = decode ? decode(data[from] as number) : data[from];
      if (parts === 2) result[to++] = data[from + 1];
    }
    for (let axis = shape.length - 2; axis >= 0; axis--) {
      rowStart += stride[axis] * parts;
      if (++index[axis] < shape[axis]) break;
      rowStart -= shape[axis] * stride[axis] * parts;
      index[axis] = 0;
    }
  }
  return { data: result, shape, dtype };
}

export function formatShape(shape: Shape): string {
  return `[${shape.join(", ")}]`;
}

/** Storage for any shape, which is the same memory each time unless it has to grow. */
export function reusedStorage(dtype: DType): (shape: Shape) => Data {
  let storage: Data | undefined;
  return (shape) => {
    const count = elementCount(shape);
    const length = count * partsOf(dtype);
    if (!storage || storage.length < length) storage = allocate(dtype, count);
    return storage.length === length ? storage : storage.subarray(0, length);
  };
}
