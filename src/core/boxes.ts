import { reachOf, stridesOf, type Shape, type Stored } from "./dense.js";
import { partsOf, type Data } from "./dtype.js";

/** A block of an array: on each axis, `shape[axis]` indices from `start[axis]` on. A scalar's box has no axes. */
export interface Box {
  readonly start: readonly number[];
  readonly shape: Shape;
}

/** Elements in each contiguous run of a box of a row-major array. */
export function runLength(shape: Shape, boxShape: Shape): number {
  let length = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    length *= boxShape[axis];
    if (boxShape[axis] < shape[axis]) break;
  }
  return length;
}

/** A box of an array, in the same memory. */
export function subview({ data, shape, dtype, encoding, strides = stridesOf(shape) }: Stored, box: Box): Stored {
  const first = box.start.reduce((at, start, axis) => at + start * strides[axis], -reachOf(shape, strides, 0)[0]);
  const [lowest, highest] = reachOf(box.shape, strides, first);
  const span = data.subarray(lowest * partsOf(dtype), (highest + 1) * partsOf(dtype));
  return {
    data: span,
    shape: box.shape,
    dtype,
    encoding,
    strides: isRowMajor(box.shape, strides) ? undefined : strides,
  };
}

/** Enough to hide the cost of a box, and few enough to take milliseconds. */
export const BAND_ELEMENTS = 2 ** 16;

/** Boxes of at most `most` elements that cover a shape. Each is contiguous, and follows the one before. */
export function* bandsOf(shape: Shape, most: number = BAND_ELEMENTS): Generator<Box> {
  if (shape.includes(0)) return;
  const lengths = stridesOf(shape).map((stride) => Math.max(1, Math.floor(most / stride)));
  const start = shape.map(() => 0);
  for (let axis = 0; axis >= 0;) {
    yield { start: start.slice(), shape: shape.map((size, axis) => Math.min(lengths[axis], size - start[axis])) };
    for (axis = shape.length - 1; axis >= 0 && (start[axis] += lengths[axis]) >= shape[axis]; axis--) start[axis] = 0;
  }
}

export function isRowMajor(shape: Shape, stride: readonly number[]): boolean {
  return stridesOf(shape).every((expected, axis) => shape[axis] === 1 || stride[axis] === expected);
}

export function isShared({ buffer }: ArrayBufferView): boolean {
  return buffer[Symbol.toStringTag] === "SharedArrayBuffer";
}

/** Whether two arrays may share memory. Nothing tells whether two SharedArrayBuffer objects are one, so they may be. */
export function overlaps(a: Data, b: Data): boolean {
  const meet = a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength;
  return meet && (a.buffer === b.buffer || (isShared(a) && isShared(b)));
}

/** A box as it is seen from another that holds it. */
export function within({ start, shape }: Box, outer: Box): Box {
  return { start: start.map((at, axis) => at - outer.start[axis]), shape };
}
