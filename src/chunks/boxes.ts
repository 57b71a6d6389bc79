import { elementCount, sameList, stridesOf, type Dense, type Shape } from "../core/dense.js";
import { allocate, partsOf, type Data, type DType } from "../core/dtype.js";
import type { Box } from "../core/source.js";
import { offsetBlocks, type OffsetBlocks } from "../kernels/js/offsets.js";
import { mergeLoops } from "../program/loops.js";

/** Acts on `length` consecutive entries of an array and of a box of it. */
export type Move = (whole: Data, at: number, part: Data, position: number, length: number) => void;

/** Shorter runs are quicker to copy entry by entry than through a view. */
const LONG_RUN = 48;

export const scatter: Move = (whole, at, part, position, length) => {
  if (length >= LONG_RUN) (whole as Float64Array).set(part.subarray(position, position + length) as Float64Array, at);
  else for (let i = 0; i < length; i++) whole[at + i] = part[position + i];
};

export const gather: Move = (whole, at, part, position, length) => scatter(part, position, whole, at, length);

/** Elements in each contiguous run of a box of a row-major array. */
export function runLength(shape: Shape, boxShape: Shape): number {
  let length = 1;
  for (let axis = shape.length - 1; axis >= 0; axis--) {
    length *= boxShape[axis];
    if (boxShape[axis] < shape[axis]) break;
  }
  return length;
}

function offsetOf(shape: Shape, box: Box): number {
  return box.start.reduce((offset, start, axis) => offset * shape[axis] + start, 0);
}

const RUN_BLOCK = 1024;

type BoxMover = (whole: Data, shape: Shape, box: Box, part: Data, move: Move) => void;

/** Applies a move to each run of a box. It remembers the last pair of shapes, which most jobs share. */
export function boxMover(dtype: DType): BoxMover {
  const parts = partsOf(dtype);
  let last: { shape: Shape; boxShape: Shape; length: number; runs: number; offsets: OffsetBlocks } | undefined;
  return (whole, shape, box, part, move) => {
    if (!last || !sameList(last.boxShape, box.shape) || !sameList(last.shape, shape)) {
      const length = runLength(shape, box.shape);
      const loops = stridesOf(shape)
        .map((stride, axis) => ({ size: box.shape[axis], a: stride * parts, b: 0, out: 0 }))
        .filter(({ size, a }) => size > 1 && a >= length * parts);
      const [runs, offsets] = [elementCount(box.shape) / length, offsetBlocks(mergeLoops(loops), "a", RUN_BLOCK)];
      last = { shape, boxShape: box.shape, length: length * parts, runs, offsets };
    }
    const { length, runs, offsets } = last;
    const base = offsetOf(shape, box) * parts;
    for (let first = 0; first < runs; first += RUN_BLOCK) {
      const table = offsets(first);
      const count = Math.min(RUN_BLOCK, runs - first);
      for (let i = 0; i < count; i++) move(whole, base + table[i], part, (first + i) * length, length);
    }
  };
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

/** Reads boxes of an array: a view where one is contiguous, else a copy that the next read overwrites. */
export function boxReader({ data, shape, dtype }: Dense): (box: Box) => Data {
  const [mover, storage, parts] = [boxMover(dtype), reusedStorage(dtype), partsOf(dtype)];
  return (box) => {
    const count = elementCount(box.shape);
    if (runLength(shape, box.shape) === count) {
      const start = offsetOf(shape, box) * parts;
      return data.subarray(start, start + count * parts);
    }
    const part = storage(box.shape);
    mover(data, shape, box, part, gather);
    return part;
  };
}

export function overlaps(a: Data, b: Data): boolean {
  return (
    a.buffer === b.buffer && a.byteOffset < b.byteOffset + b.byteLength && b.byteOffset < a.byteOffset + a.byteLength
  );
}
