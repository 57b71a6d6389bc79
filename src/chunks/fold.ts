import { andThen, type MaybePromise } from "../core/drive.js";
import { isComplex, type Data, type DType } from "../core/dtype.js";
import type { Box } from "../core/source.js";
import { arithmeticOf } from "../kernels/js/arithmetic.js";
import type { Program } from "../program/program.js";
import { boxMover, reusedStorage, scatter, type Move } from "./boxes.js";
import { isFirstOf, regionsOf, type Level, type Role } from "./jobs.js";

/** Takes the data of a job's region, which is valid only until this settles. */
export type Receive = (job: number, data: Data) => MaybePromise<void>;

/** Single precision would stop counting at 2^24 terms, so partial results are summed in double. */
export function wideOf(dtype: DType): DType {
  return dtype === "float32" ? "float64" : dtype === "complex64" ? "complex128" : dtype;
}

/** Adds a part to the whole, in the program's semiring. */
export function foldMove({ semiring, dtype }: Program): Move {
  if (semiring.add === "multiply" && isComplex(dtype)) return multiplyComplex as Move;
  if (semiring.add === "add" && (isComplex(dtype) || dtype.startsWith("float"))) return addFloats as Move;
  const arithmetic = arithmeticOf(semiring, dtype);
  return (whole, at, part, position, length) => {
    for (let i = 0; i < length; i++) whole[at + i] = arithmetic.add(whole[at + i], part[position + i]) as number;
  };
}

function addFloats(whole: Float64Array, at: number, part: Float64Array, position: number, length: number): void {
  for (let i = 0; i < length; i++) whole[at + i] += part[position + i];
}

function multiplyComplex(whole: Float64Array, at: number, part: Float64Array, position: number, length: number): void {
  for (const end = at + length; at < end; at += 2, position += 2) {
    const re = whole[at];
    whole[at] = re * part[position] - whole[at + 1] * part[position + 1];
    whole[at + 1] = re * part[position + 1] + whole[at + 1] * part[position];
  }
}

export interface Folder {
  /** Jobs must come in order. */
  readonly add: Receive;
  /** Passes on what has been added since the last time. */
  flush(): MaybePromise<void>;
}

/**
 * Folds the jobs that share their ranges of the first `depth` levels, and passes each such sum on with the
 * number of its first job. Its box is the region that those levels choose.
 */
export function folder(program: Program, levels: readonly Level[], role: Role, depth: number, next: Receive): Folder {
  const { dtype, sizes } = program;
  const outer = regionsOf(levels.slice(0, depth), role.labels, sizes);
  const inner = regionsOf(levels, role.labels, sizes);
  const span = levels[depth - 1]?.span ?? Infinity;
  const [mover, storage, fold] = [boxMover(dtype), reusedStorage(wideOf(dtype)), foldMove(program)];
  let open: { job: number; end: number; box: Box; sum: Data } | undefined;

  const flush = (): MaybePromise<void> => {
    const finished = open;
    open = undefined;
    return finished && next(finished.job, finished.sum);
  };
  const add: Receive = (job, data) => {
    if (open && job >= open.end) return andThen(flush(), () => add(job, data));
    const move = !open || isFirstOf(role.summed, job) ? scatter : fold;
    if (!open) {
      const box = outer.boxAt(job);
      open = { job, end: job - (job % span) + span, box, sum: storage(box.shape) };
    }
    const { box, sum } = open;
    if (data.length === sum.length) return move(sum, 0, data, 0, data.length);
    const { start, shape } = inner.boxAt(job);
    mover(sum, box.shape, { start: start.map((at, axis) => at - box.start[axis]), shape }, data, move);
  };
  return { add, flush };
}

/** Takes a finished region, whose data may be wider than the result's dtype. */
export type Write = (box: Box, data: Data) => MaybePromise<void>;

/** Folds an output's pieces, and writes each region once, when nothing more can be added to it. */
export function collector(program: Program, levels: readonly Level[], role: Role, write: Write): Folder {
  const depth = role.summed.length > 0 ? levels.indexOf(role.summed[0]) : levels.length;
  const regions = regionsOf(levels.slice(0, depth), role.labels, program.sizes);
  const add: Receive = (job, data) => write(regions.boxAt(job), data);
  return role.summed.length > 0 ? folder(program, levels, role, depth, add) : { add, flush() {} };
}
