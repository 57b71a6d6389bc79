// Where the greatest or least elements lie. An index is no element of any semiring that kernels know, so this is one
// pass of plain loops over tiles of the operand, whatever the backend.
import type { RunWatch } from "../chunks/watch.js";
import { BAND_ELEMENTS, bandsOf, subview, type Box } from "../core/boxes.js";
import {
  copyOf,
  elementCount,
  isContiguous,
  reusedStorage,
  stridesOf,
  type Shape,
  type Stored,
} from "../core/dense.js";
import { settle, type MaybePromise, type Task } from "../core/drive.js";
import { bytesPerElement, type Data } from "../core/dtype.js";
import type { Input, Reader } from "../core/source.js";
import { beats, findExtremes } from "../kernels/js/extremes.js";

export interface ExtremeSearch {
  readonly operand: Input;
  /** Undefined for all axes, as one flat row-major index. No axis that is searched has size 0. */
  readonly axis: number | undefined;
  readonly wantsLeast: boolean;
  readonly maxMemoryBytes?: number;
  /** It advances by the operand's elements. */
  readonly watch: RunWatch;
}

/** Takes a box of the result, in which each axis that was searched has size 1. */
type Write = (box: Box, indices: Int32Array) => MaybePromise<void>;

/** Among equals, the first wins. An operand that is a file comes with its reader. */
export function* searchExtremes(search: ExtremeSearch, write: Write, reader?: Reader): Task<void> {
  const { operand, axis, wantsLeast, maxMemoryBytes = Infinity, watch } = search;
  const { shape, dtype } = operand;
  if (shape.includes(0)) return;
  // For each element of a tile: itself, the best so far, two indices, and a copy of one on its way to a file.
  const most = Math.max(1, Math.min(BAND_ELEMENTS, Math.floor(maxMemoryBytes / (2 * bytesPerElement(dtype) + 12))));
  const isColumnMajor = "order" in operand && operand.order === "F";
  const [band] = bandsOf(isColumnMajor ? shape.toReversed() : shape, most);
  const tile = isColumnMajor ? band.shape.toReversed() : band.shape;
  const isSearched = (at: number): boolean => axis === undefined || at === axis;
  const [tiles, bests] = [reusedStorage(dtype), reusedStorage(dtype)];
  const [locals, globals] = [reusedStorage("int32"), reusedStorage("int32")];

  function* read(box: Box): Task<Data> {
    if (reader) return yield* settle(reader.read(box, tiles(box.shape)).then(() => tiles(box.shape)));
    const view = subview(operand as Stored, box);
    return isContiguous(view) ? view.data : copyOf(view, tiles(box.shape)).data;
  }

  const whole = { start: shape.map(() => 0), shape };
  const spanning = tile.map((length, at) => (isSearched(at) ? shape[at] : length));
  for (const region of tilesOf(whole, spanning)) {
    const kept = region.shape.map((size, at) => (isSearched(at) ? 1 : size));
    const [best, found, indices] = [bests(kept), locals(kept) as Int32Array, globals(kept) as Int32Array];
    const inner = axis === undefined ? 1 : elementCount(kept.slice(axis));
    indices.fill(-1);
    for (const box of tilesOf(region, tile)) {
      const data = yield* read(box);
      const length = data.length / found.length;
      findExtremes(data, length, inner, wantsLeast, found);
      for (let at = 0; at < found.length; at++) {
        const x = data[(at - (at % inner)) * length + found[at] * inner + (at % inner)];
        const index = axis === undefined ? flatIndex(shape, box, found[at]) : box.start[axis] + found[at];
        // Tiles of a column-major file do not come in the order of their flat indices.
        const wins = index < indices[at] ? !beats(best[at], x, wantsLeast) : beats(x, best[at], wantsLeast);
        if (indices[at] >= 0 && !wins) continue;
        best[at] = x;
        indices[at] = index;
      }
      yield* settle(watch.reach(watch.done + data.length));
    }
    yield* settle(write({ start: region.start, shape: kept }, indices));
  }
}

function* tilesOf({ start, shape }: Box, tile: Shape): Generator<Box> {
  const counts = shape.map((size, axis) => Math.ceil(size / tile[axis]));
  for (const place of bandsOf(counts, 1)) {
    const offsets = place.start.map((index, axis) => index * tile[axis]);
    yield {
      start: offsets.map((offset, axis) => start[axis] + offset),
      shape: offsets.map((offset, axis) => Math.min(tile[axis], shape[axis] - offset)),
    };
  }
}

/** Of the element at a row-major position in a box. */
function flatIndex(shape: Shape, box: Box, position: number): number {
  const [outer, inner] = [stridesOf(shape), stridesOf(box.shape)];
  return box.start.reduce(
    (index, start, axis) => index + (start + (Math.floor(position / inner[axis]) % box.shape[axis])) * outer[axis],
    0,
  );
}
