// A plan's slices are chosen without a thought for files, and may cut one into runs of single elements. Where memory
// is to spare, such a file is read or written by tiles, each of which holds the boxes of many consecutive jobs.
import { runLength, within, type Box } from "../core/boxes.js";
import { elementCount, reusedStorage, sameList, type Dense, type Shape } from "../core/dense.js";
import { bytesPerElement, type DType } from "../core/dtype.js";
import type { Reader, Source } from "../core/source.js";
import { boxMover, boxReader, copyToWhole } from "./boxes.js";
import type { ReadAhead } from "./files.js";
import type { Write } from "./fold.js";
import { regionsOf, type Regions } from "./jobs.js";
import type { JobLoop } from "./loop.js";

const LONG_RUN_BYTES = 2 ** 20;

/** The shape of an array's tiles, within `room` bytes, or undefined if they would be no larger than a job's box. */
export function tileShape(
  { levels, program }: JobLoop,
  labels: readonly number[],
  { dtype, order }: Pick<Source, "dtype" | "order">,
  room: number,
): Shape | undefined {
  const regions = regionsOf(levels, labels, program.sizes);
  const { shape } = regions;
  const stored = (axes: Shape): Shape => (order === "F" ? axes.toReversed() : axes);
  const width = bytesPerElement(dtype);
  let tile: Shape | undefined;
  for (const { label } of levels.toReversed()) {
    while (labels.includes(label)) {
      const from: Shape = tile ?? regions.boxAt(0).shape;
      const next = from.map((length, axis) => (labels[axis] === label ? Math.min(shape[axis], 2 * length) : length));
      if (sameList(from, next)) break;
      const isLong = runLength(stored(shape), stored(from)) * width >= LONG_RUN_BYTES;
      if (isLong || elementCount(next) * width > room) return tile;
      tile = next;
    }
  }
  return tile;
}

function tileAround(box: Box, shape: Shape, tile: Shape): Box {
  const start = box.start.map((at, axis) => at - (at % tile[axis]));
  return { start, shape: tile.map((length, axis) => Math.min(length, shape[axis] - start[axis])) };
}

export function readByTiles(reader: Reader, dtype: DType, regions: Regions, tile: Shape): ReadAhead {
  const [storage, read] = [reusedStorage(dtype), boxReader(dtype)];
  let held: Box | undefined;
  return {
    async at(job) {
      const box = regions.boxAt(job);
      const around = tileAround(box, regions.shape, tile);
      const data = storage(around.shape);
      if (!held || !sameList(held.start, around.start)) await reader.read((held = around), data);
      return read({ data, shape: around.shape, dtype }, within(box, around));
    },
    settle: async () => {},
  };
}

/** Regions must come in job order, which fills each tile before the next. */
export function writeByTiles(write: Write, { shape, dtype }: Pick<Dense, "shape" | "dtype">, tile: Shape): Write {
  const [storage, mover] = [reusedStorage(dtype), boxMover(dtype)];
  let written = 0;
  return (box, data) => {
    const around = tileAround(box, shape, tile);
    mover(storage(around.shape), around.shape, within(box, around), data, copyToWhole);
    written = (written + elementCount(box.shape)) % elementCount(around.shape);
    if (written === 0) return write(around, storage(around.shape));
  };
}
