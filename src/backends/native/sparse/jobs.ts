// Chooses the tasks of each sparse step, and writes them in the form that src/kernels/native/sparse-abi.ts describes.
import { bytesPerElement, type DType } from "../../../core/dtype.js";
import type { Pattern } from "../../../core/sparse.js";
import { KERNELS, TYPES } from "../../../kernels/native/abi.js";
import * as abi from "../../../kernels/native/sparse-abi.js";
import { columnRanges } from "../../../kernels/sparse/rounds.js";
import type { Machine } from "../../../nests/target.js";
import { rangesOf, spansOf, type SpanCosts } from "./spans.js";

/** What all the jobs of a step share. */
export interface SparseSetting {
  readonly machine: Machine;
  readonly dtype: DType;
  readonly algebra: (typeof abi.SPARSE_ALGEBRAS)[number];
  readonly startsAtZero: boolean;
  /** The matrix whose rows are walked. */
  readonly pattern: Pattern;
  /** The second of a pair. */
  readonly other?: Pattern;
  /** Elements in a dense row. */
  readonly length: number;
}

export interface SparseJob {
  readonly step: (typeof abi.SPARSE_STEPS)[number];
  readonly accumulates: boolean;
  readonly lanes: number;
  readonly ranges: readonly number[];
  readonly spans: readonly number[];
  /** An estimate, for all its tasks on one thread. */
  readonly cycles: number;
}

/** A task takes about this long, unless that would make too few to share. */
const TASK_CYCLES = 2 ** 19;
const FEWEST_TASKS = 64;
/** Less work than this does not repay sharing. */
const SHARED_CYCLES = 2 ** 15;
/** Bounds the part of a row that one task does, so that a run can pause. */
const LONG_ROW_CYCLES = 2 ** 23;
/** The most of a dense row that one task does. */
const TILE_BYTES = 2 ** 11;
/** Every thread of a scatter reads every index, which only this much arithmetic for each one repays. */
const SHARED_SCATTER_BYTES = 32;

const blockRowsOf = ({ shape, blockShape }: Pattern, axis: number): number => shape[axis] / blockShape[axis];

function isFar({ machine, dtype, pattern, length }: SparseSetting): boolean {
  return pattern.shape[1] * length * bytesPerElement(dtype) > 4 * machine.level2Bytes;
}

/** To move or multiply some lanes of one dense row. */
function laneCycles({ dtype, algebra }: SparseSetting, lanes: number): number {
  return Math.ceil((lanes * bytesPerElement(dtype)) / 32) * (algebra === "log-plus" ? 30 : 1);
}

/** As even as they can be, in whole panels of 256 bytes. */
function lanesOf({ dtype, length }: SparseSetting, mostBytes: number): number {
  const width = bytesPerElement(dtype);
  const tiles = Math.ceil((length * width) / mostBytes);
  return Math.min(length, (Math.ceil((length * width) / tiles / 256) * 256) / width);
}

function cyclesOf(spans: readonly number[], costs: SpanCosts): number {
  let cycles = 0;
  for (let at = 0; at < spans.length; at += 4) {
    cycles += (spans[at + 1] - spans[at]) * costs.row + (spans[at + 3] - spans[at + 2]) * costs.block;
  }
  return cycles;
}

/** A job for each part of the longest row. `dearest` is the most that one block can cost. */
function byRows(
  { pattern, length }: SparseSetting,
  step: SparseJob["step"],
  lanes: number,
  costs: SpanCosts,
  dearest: number = costs.block,
): SparseJob[] {
  const ranges = rangesOf(pattern.blockShape[0], abi.MAX_BLOCK_ROWS);
  const passes = (ranges.length / 2) * Math.ceil(length / lanes);
  const total = passes * cyclesOf([0, blockRowsOf(pattern, 0), 0, pattern.columnIndices.length], costs);
  const cycles = Math.min(TASK_CYCLES, Math.max(SHARED_CYCLES / 2, total / FEWEST_TASKS));
  return spansOf(pattern, costs, cycles, Math.ceil(LONG_ROW_CYCLES / dearest)).map((spans, part) => ({
    step,
    accumulates: part > 0,
    lanes,
    ranges,
    spans,
    cycles: passes * cyclesOf(spans, costs),
  }));
}

/** For some rows of each block. Blocks reuse what they load, so a term costs less than in a lone entry. */
function blockCosts(setting: SparseSetting, lanes: number): SpanCosts {
  const [whole, width] = setting.pattern.blockShape;
  const height = Math.min(whole, abi.MAX_BLOCK_ROWS);
  const cycles = laneCycles(setting, lanes);
  const block = height * width === 1 ? 4 + cycles : 8 + width * Math.ceil((height * cycles) / 3);
  return { row: 20 + height * cycles, block: isFar(setting) ? 2 * block + 20 : block };
}

export function productJobs(setting: SparseSetting, isFlipped: boolean): SparseJob[] {
  const [height, width] = setting.pattern.blockShape;
  const step = isFlipped ? "flipped blocks" : height * width > 1 ? "blocks" : "gather";
  const lanes = lanesOf(setting, TILE_BYTES);
  return byRows(setting, step, lanes, blockCosts(setting, lanes));
}

/** Each entry is written once, so the parts of long rows can all go together. */
export function sampleJobs(setting: SparseSetting): SparseJob[] {
  const { length } = setting;
  const { block } = blockCosts(setting, length);
  const jobs = byRows(setting, "sample", length, { row: 10, block }, (block * LONG_ROW_CYCLES) / TASK_CYCLES);
  return [
    { ...jobs[0], spans: jobs.flatMap(({ spans }) => spans), cycles: jobs.reduce((sum, job) => sum + job.cycles, 0) },
  ];
}

export function divideJobs(setting: SparseSetting): SparseJob[] {
  const lanes = lanesOf(setting, TASK_CYCLES);
  return byRows(setting, "divide", lanes, { row: blockCosts(setting, lanes).row, block: 0 });
}

export function pairJobs(setting: SparseSetting): SparseJob[] {
  const { length } = setting;
  const { rowPointers, columnIndices, shape } = setting.other!;
  const term = 2 * laneCycles(setting, 1);
  const costs = { row: 20 + laneCycles(setting, length), block: 20 + (term * columnIndices.length) / shape[0] };
  // Few calls need the longest row, which takes a pass over the pointers.
  let longest = columnIndices.length;
  if (term * longest * setting.pattern.columnIndices.length > LONG_ROW_CYCLES) {
    longest = 0;
    for (let row = 0; row < shape[0]; row++) longest = Math.max(longest, rowPointers[row + 1] - rowPointers[row]);
  }
  return byRows(setting, "pair", length, costs, 20 + term * Math.min(longest, columnIndices.length));
}

/**
 * A job for each span, in which each thread owns a range of the result's rows. Each of those gets its terms in the
 * order of the matrix's rows, so the number of ranges changes no bit.
 */
export function scatterJobs(setting: SparseSetting, threads: number): SparseJob[] {
  const { pattern, length, dtype } = setting;
  const [rows, columns] = pattern.shape;
  const rowCycles = laneCycles(setting, length);
  const bounds = rangesOf(columns, Math.ceil(TASK_CYCLES / 4 / rowCycles));
  const clear: SparseJob = {
    step: "clear",
    accumulates: false,
    lanes: length,
    ranges: [0, 1],
    spans: bounds.flatMap((bound, at) => (at % 2 ? [bound, 0, 0] : [bound])),
    cycles: columns * rowCycles,
  };
  const lanes = lanesOf(setting, TILE_BYTES);
  const tiles = Math.ceil(length / lanes);
  const costs = { row: 10, block: 2 * blockCosts(setting, lanes).block };
  const isShared =
    length * bytesPerElement(dtype) >= SHARED_SCATTER_BYTES &&
    cyclesOf([0, rows, 0, pattern.columnIndices.length], costs) > 16 * SHARED_CYCLES;
  const edges = columnRanges(pattern, isShared && tiles % threads !== 0 ? threads : 1);
  const ranges = edges.slice(1).flatMap((end, at) => [edges[at], end]);
  const cycles = (LONG_ROW_CYCLES * ranges.length) / 2;
  // The parts of a long row go back to their place among the others.
  const spans = spansOf(pattern, costs, cycles, Math.ceil(cycles / costs.block))
    .flatMap((list) => rangesOf(list.length, 4).flatMap((at, side) => (side % 2 ? [] : [list.slice(at, at + 4)])))
    .sort((x, y) => x[2] - y[2]);
  const step = "scatter";
  return [
    clear,
    ...spans.map(
      (span) => ({ ...clear, step, lanes, ranges, spans: span, cycles: tiles * cyclesOf(span, costs) }) as const,
    ),
  ];
}

export function encodeSparse(setting: SparseSetting, jobs: readonly SparseJob[]): Float64Array {
  const { dtype, algebra, startsAtZero, pattern, other, length } = setting;
  const sizes = (other ? [pattern, other] : [pattern]).flatMap((matrix) => [
    blockRowsOf(matrix, 0),
    blockRowsOf(matrix, 1),
    matrix.columnIndices.length,
  ]);
  const words = [abi.SPARSE_INPUTS, 0];
  for (const { step, accumulates, lanes, ranges, spans, cycles } of jobs) {
    const tasks = (spans.length / 4) * (ranges.length / 2) * Math.ceil(length / lanes);
    const start = words.push(0);
    words.push(KERNELS.indexOf("sparse"), +(cycles > SHARED_CYCLES), Math.ceil(cycles / tasks) || 1);
    words.push(abi.SPARSE_STEPS.indexOf(step), TYPES.indexOf(dtype), abi.SPARSE_ALGEBRAS.indexOf(algebra));
    words.push(+accumulates, +startsAtZero, +isFar(setting), ...pattern.blockShape, length, lanes, ...sizes);
    for (const list of [ranges, spans]) {
      words.push(list.length);
      for (const word of list) words.push(word);
    }
    words[start - 1] = words.length - start;
  }
  return new Float64Array(words);
}
