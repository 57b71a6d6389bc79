// Tiles an arranged nest and writes it as a job, in the form that abi.ts describes.
import * as abi from "../../kernels/wasm/abi.js";
import { ALGEBRAS } from "../../kernels/wasm/algebras.js";
import type { Algebra } from "../../nests/algebra.js";
import { axesOf, boxCount, elementsTogether, growBox, volume, type Extents } from "../../nests/boxes.js";
import type { Gathering } from "../../nests/gathering.js";
import { SIDES } from "../../nests/nest.js";
import { WASM } from "./lower.js";

/** The most summed turns in a packed panel. */
const MAX_DEPTH = 256;

function chooseTile(
  { kernel, groups, unitBytes, cycles }: Gathering,
  isInterleaved: boolean,
  parallel: boolean,
): Extents {
  const loops = groups.flat();
  const sizes = loops.map((loop) => loop.size);
  let next = 0;
  const members = groups.map((group) => group.map(() => next++));
  const [columns, rows, batch, sums] = members;
  const product = kernel === "product";
  const fits = (box: Extents): boolean =>
    volume(box, rows) <= abi.TABLE_ENTRIES &&
    (!product ||
      (volume(box, batch) <= abi.TABLE_ENTRIES &&
        volume(box, columns) <= abi.TABLE_ENTRIES &&
        volume(box, sums) <= MAX_DEPTH &&
        volume(box, columns) * volume(box, sums) * unitBytes <= abi.PACKED_B_BYTES));
  if (!parallel && fits(sizes) && (product || volume(sizes, rows) <= 256)) return sizes;

  const axes = SIDES.map((side) => axesOf(loops, side));
  const terms = volume(sizes, sums);
  // Kernels work in whole register tiles, however few rows or columns are real.
  const roundedUp = (count: number, unit: number): number => Math.max(1, unit / count);
  const padding = (box: Extents): number =>
    roundedUp(volume(box, rows), kernel === "fold" ? (4 * WASM.vectorBytes) / unitBytes : WASM.tileRows) *
    (product ? roundedUp(volume(box, columns), (WASM.tileVectors * WASM.vectorBytes) / unitBytes) : 1);
  const costOf = (box: Extents): number => {
    const tiles = boxCount(loops, box);
    if (!fits(box)) return Infinity;
    // Claiming a task moves a few cache lines between cores.
    let perTile = parallel ? 1000 : 200;
    SIDES.forEach((side, index) => {
      // Each run of adjacent elements starts with a cache miss, and wastes part of a line.
      const run = elementsTogether(loops, box, axes[index], side);
      perTile += volume(box, axes[index]) * (unitBytes / 6 + 32 / run);
    });
    const work = (cycles * padding(box)) / padding(sizes);
    const perTask = (work / tiles) * (terms / volume(box, sums));
    // Threads idle during the last task, and each makes its own tables.
    return work + tiles * perTile + (parallel ? 0.7 * perTask : 0) + 5 * volume(box, rows);
  };
  const start = sizes.map((size, axis) => (product || rows.includes(axis) ? 1 : size));
  if (isInterleaved) start[columns[0]] = start[sums[0]] = 2;
  return growBox(loops, start, costOf);
}

/** A job with its addresses left as zeros. */
export function encodeWasmJob(arrangement: Gathering, isUnary: boolean, algebra: Algebra, parallel: boolean): number[] {
  const { kernel, groups, unitBytes, alongSums } = arrangement;
  const isInterleaved = unitBytes < algebra.elementBytes;
  const tile = chooseTile(arrangement, isInterleaved, parallel);
  const job = new Array<number>(abi.JOB_LOOPS).fill(0);
  job[abi.JOB_KERNEL] = kernel === "product" ? abi.PRODUCT : kernel === "fold" ? abi.FOLD : abi.DOT;
  const kind = unitBytes > algebra.scalarBytes ? abi.COMPLEX_PLUS_TIMES : ALGEBRAS[algebra.kind];
  job[abi.JOB_ALGEBRA] = kind + (algebra.scalarBytes === 8 ? abi.DOUBLE : 0);
  job[abi.JOB_FLAGS] =
    (isUnary ? abi.UNARY : 0) |
    (isInterleaved ? abi.INTERLEAVED : 0) |
    (alongSums[0] ? abi.A_ALONG_SUMS : 0) |
    (alongSums[1] ? abi.B_ALONG_SUMS : 0);
  job[abi.JOB_TASKS] = job[abi.JOB_SUM_TILES] = 1;
  let axis = 0;
  groups.forEach((loops, group) => {
    job[abi.JOB_GROUPS + group] = job.length;
    for (const { size, a, b, out } of loops) {
      const extent = tile[axis++];
      job[group === abi.SUMS ? abi.JOB_SUM_TILES : abi.JOB_TASKS] *= Math.ceil(size / extent);
      job.push(a * unitBytes, b * unitBytes, out * unitBytes, size, extent);
    }
  });
  job[abi.JOB_GROUPS + groups.length] = job[abi.JOB_WORDS] = job.length;
  return job;
}
