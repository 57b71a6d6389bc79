// Passes a pattern's rows through two windows of an engine's memory. While the workers compute one round, the
// caller copies out the one before and copies in the one after, and then joins them.
import type { Floats } from "../../core/dtype.js";
import type { Pattern } from "../../core/sparse.js";
import { aligned } from "../../nests/heap.js";
import * as abi from "../wasm/abi.js";
import { copyInto, floatsAt, reserve, type Engine } from "../wasm/engine.js";
import { finishPosted } from "../wasm/pool.js";
import * as sparse from "./abi.js";
import { columnRanges, type SparseRound, type WorkList } from "./rounds.js";

/** See abi.ts. Of `entries` and `byRow`, the kernel says which is written, if either. */
export interface Job {
  readonly kernel: number;
  readonly algebra: number;
  readonly zero: number;
  readonly pattern: Pattern & Partial<WorkList>;
  readonly rounds: readonly SparseRound[];
  readonly entries: Floats;
  readonly byRow: Floats;
  /** Elements in a dense row. */
  readonly length: number;
  /** Of the dense rows that go with the columns. */
  readonly address: number;
  readonly residentBytes: number;
}

/** More than the caches nearest to a core hold. */
const FAR_BYTES = 2 ** 21;
/** Every thread of a scatter reads every index, which only this much arithmetic for each one repays. */
const SHARED_SCATTER_BYTES = 64;

/** The offsets, within a window, of a round's job, pointers, indices, entries and dense rows, and of its end. */
function layoutOf({ pattern, entries, length }: Job, round: SparseRound, taskCount: number): number[] {
  const [height, width] = pattern.blockShape;
  const [rows, blocks] = [round.rowTo - round.rowFrom, round.to - round.from];
  const extraRows = round.tasks.filter((task, at) => at > 0 && task.from > pattern.rowPointers[task.rowFrom]).length;
  const offsets = [0];
  for (const bytes of [
    4 * (sparse.FIRST_TASK + taskCount * sparse.TASK_WORDS),
    4 * (rows + 1),
    4 * blocks,
    blocks * height * width * entries.BYTES_PER_ELEMENT,
    (rows + extraRows) * height * length * entries.BYTES_PER_ELEMENT,
  ]) {
    offsets.push(offsets[offsets.length - 1] + aligned(bytes));
  }
  return offsets;
}

export function stream(engine: Engine, threads: number, job: Job): void {
  const { kernel, pattern, rounds, entries, byRow, length } = job;
  const { rowPointers, columnIndices, blocks } = pattern;
  const [height, width] = pattern.blockShape;
  const [size, area, band] = [entries.BYTES_PER_ELEMENT, height * width, height * length];
  const edges =
    kernel === sparse.SCATTER ? columnRanges(pattern, length * size < SHARED_SCATTER_BYTES ? 1 : threads) : undefined;
  const taskCount = (round: SparseRound): number => (edges ? edges.length - 1 : round.tasks.length);
  const layouts = rounds.map((round) => layoutOf(job, round, taskCount(round)));
  const windowBytes = layouts.reduce((most, layout) => Math.max(most, layout[5]), 0);
  const base = Math.max(engine.residentStart + engine.residents.top, aligned(job.address + job.residentBytes));
  reserve(engine, base + Math.min(2, rounds.length) * windowBytes);
  const { words, kernels } = engine;
  const addressesOf = (index: number): number[] =>
    layouts[index].map((offset) => base + (index % 2) * windowBytes + offset);
  const at = (address: number, count: number): Floats => floatsAt(engine, address, count, entries);

  function copyIn(index: number): void {
    const round = rounds[index];
    const { rowFrom, rowTo, from, to } = round;
    const [start, pointersAt, indicesAt, entriesAt, rowsAt, end] = addressesOf(index);
    const header = start / 4;
    words[header + abi.JOB_KERNEL] = kernel;
    words[header + abi.JOB_ALGEBRA] = job.algebra;
    words[header + abi.JOB_TASKS] = taskCount(round);
    words[header + abi.JOB_WORDS] = (end - start) / 4;
    words[header + sparse.POINTERS] = pointersAt - 4 * rowFrom;
    words[header + sparse.INDICES] = indicesAt - 4 * from;
    words[header + sparse.ENTRIES] = entriesAt - from * area * size;
    words[header + sparse.BY_ROW] = rowsAt - rowFrom * band * size;
    words[header + sparse.BY_COLUMN] = job.address;
    words[header + sparse.ROW_BYTES] = length * size;
    words[header + sparse.BLOCK_HEIGHT] = height;
    words[header + sparse.BLOCK_WIDTH] = width;
    words[header + sparse.BLOCKS_FLIPPED] = Number(blocks !== undefined);
    words[header + sparse.IS_FAR] = Number(job.residentBytes > FAR_BYTES);
    engine.float64[(header + sparse.ZERO) / 2] = job.zero;
    for (let task = 0, shift = 0; task < taskCount(round); task++) {
      const span = edges ? round : round.tasks[task];
      if (task > 0 && span.from > rowPointers[span.rowFrom]) shift++;
      const fields = [span.rowFrom, span.rowTo, span.from, span.to, edges?.[task] ?? shift, edges?.[task + 1] ?? 0];
      words.set(fields, header + sparse.FIRST_TASK + task * sparse.TASK_WORDS);
    }

    copyInto(words.subarray(pointersAt / 4), rowPointers.subarray(rowFrom, rowTo + 1));
    copyInto(words.subarray(indicesAt / 4), columnIndices.subarray(from, to));
    if (blocks) gatherBlocks(at(entriesAt, (to - from) * area), entries, blocks.subarray(from, to), area);
    else if (kernel !== sparse.SAMPLE)
      copyInto(at(entriesAt, (to - from) * area), entries.subarray(from * area, to * area));
    if (kernel !== sparse.PRODUCT)
      copyInto(at(rowsAt, (rowTo - rowFrom) * band), byRow.subarray(rowFrom * band, rowTo * band));
  }

  function copyOut(index: number): void {
    const { from, to, tasks } = rounds[index];
    const [, , , entriesAt, rowsAt] = addressesOf(index);
    if (kernel === sparse.SAMPLE) copyInto(entries.subarray(from * area, to * area), at(entriesAt, (to - from) * area));
    if (kernel !== sparse.PRODUCT) return;
    let address = rowsAt;
    for (const task of tasks) {
      const target = byRow.subarray(task.rowFrom * band, task.rowTo * band);
      if (task.from > rowPointers[task.rowFrom]) addInto(target, at(address, band), job.algebra & ~abi.DOUBLE);
      else copyInto(target, at(address, target.length));
      address += target.byteLength;
    }
  }

  copyIn(0);
  for (let index = 0; index < rounds.length; index++) {
    const [start] = addressesOf(index);
    if (threads > 1) kernels.post(start);
    else kernels.runJobs(start, start + 4);
    if (index > 0) copyOut(index - 1);
    if (index + 1 < rounds.length) copyIn(index + 1);
    if (threads > 1) finishPosted(engine);
  }
  copyOut(rounds.length - 1);
}

function gatherBlocks(target: Floats, entries: Floats, blocks: Int32Array, area: number): void {
  for (let at = 0; at < blocks.length; at++) {
    const from = blocks[at] * area;
    if (area >= 64) target.set(entries.subarray(from, from + area), at * area);
    else for (let k = 0; k < area; k++) target[at * area + k] = entries[from + k];
  }
}

/** Adds a later part of a long row to the parts before it. */
function addInto(sums: Floats, part: Floats, algebra: number): void {
  const isMax = algebra === abi.MAX_PLUS || algebra === abi.MAX_TIMES;
  for (let i = 0; i < sums.length; i++) {
    sums[i] =
      algebra === abi.PLUS_TIMES ? sums[i] + part[i] : isMax ? Math.max(sums[i], part[i]) : Math.min(sums[i], part[i]);
  }
}
