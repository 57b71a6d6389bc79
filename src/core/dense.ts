import { allocate, partsOf, type Data, type DType } from "./dtype.js";
import { isNarrow, rowReader, type Encoding } from "./encodings.js";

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
  /** Set where the entries of `data` are not the values as they stand: int8 for int32, say. */
  readonly encoding?: Encoding;
}

export function isContiguous({ strides, encoding }: Stored): boolean {
  return strides === undefined && encoding === undefined;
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
  const { data, shape, dtype, strides = view.encoding && stridesOf(shape) } = view;
  if (strides) return gather(view, strides, -reachOf(shape, strides, 0)[0], into);
  (into as Float64Array).set(data as Float64Array);
  return { data: into, shape, dtype };
}

/** `copyOf`, but a narrow array stays narrow. */
export function compactCopyOf(view: Stored): Stored {
  const { encoding, shape } = view;
  if (!isNarrow(encoding)) return copyOf(view);
  const Kind = { int8: Int8Array, uint8: Uint8Array, int16: Int16Array }[encoding as string] ?? Uint16Array;
  return { ...copyOf({ ...view, encoding: undefined }, new Kind(elementCount(shape)) as Data), encoding };
}

/** A row-major copy of the view of `data` with this shape, stride and offset. A zero stride repeats an axis. */
export function gather(
  { data, shape, dtype, encoding }: Stored,
  stride: readonly number[],
  offset: number,
  result: Data = allocate(dtype, elementCount(shape)),
): Dense {
  const parts = partsOf(dtype);
  const read = rowReader(encoding, parts);
  let position = 0;
  forEachRow(shape, stride, offset, (first, step, count) => {
    read(data, first * parts, step * parts, count, result, position);
    position += count * parts;
  });
  return { data: result, shape, dtype };
}

/** Visits a view's elements in row-major order, as runs of `count` that are `step` apart and as long as can be. */
export function forEachRow(
  shape: Shape,
  strides: readonly number[],
  offset: number,
  visit: (first: number, step: number, count: number) => void,
): void {
  if (shape.includes(0)) return;
  let outer = shape.length - 1;
  let [step, count] = [1, 1];
  for (; outer >= 0 && (count === 1 || shape[outer] === 1 || strides[outer] === step * count); outer--) {
    if (count === 1) step = strides[outer];
    count *= shape[outer];
  }
  const index = new Array<number>(outer + 1).fill(0);
  for (let axis = 0; axis >= 0;) {
    visit(offset, step, count);
    for (axis = outer; axis >= 0; axis--) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= shape[axis] * strides[axis];
      index[axis] = 0;
    }
  }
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
