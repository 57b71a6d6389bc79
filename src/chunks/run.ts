import type { Backend } from "../backends/backend.js";
import { JS_TRAITS } from "../backends/js.js";
import { filled, sameList, type Dense } from "../core/dense.js";
import { drive, settle, type MaybePromise, type Task } from "../core/drive.js";
import { isInteger } from "../core/dtype.js";
import { EinpathError } from "../core/errors.js";
import { Lru } from "../core/lru.js";
import { shapeOf } from "../core/network.js";
import type { Control } from "../core/progress.js";
import { zeroOf } from "../core/semiring.js";
import { isSink, isSource, type Input, type Sink, type Source } from "../core/source.js";
import { emptySums } from "../program/empty.js";
import { bytesOf, checkResultsFit, footprintOf } from "../program/footprint.js";
import { labelsOf, type Program } from "../program/program.js";
import { overlaps } from "./boxes.js";
import { chunked, withinMemory, type Demands, type Limits } from "./build.js";
import { PIECE_SECONDS, programSeconds } from "./cost.js";
import { checkJobCount, jobsOf, orderChunking, programAt } from "./jobs.js";
import { executeHere, type Call, type Executor, type Routine } from "./routine.js";
import type { Runner } from "./types.js";
import { startWatch } from "./watch.js";

export interface ChunkOptions extends Control {
  /** Peak working memory. The caller's own arrays, and a result that is returned in memory, do not count. */
  readonly maxMemoryBytes?: number;
  readonly runner?: Runner;
  /** For output 0. An array may overlap an operand. */
  readonly out?: Dense | Sink;
  /** `WAITING` if the caller can wait. Passing it in keeps files and threads out of a synchronous bundle. */
  readonly waiting?: Waiting;
}

/** What only an asynchronous call can do. */
export interface Waiting {
  readonly execute: Executor;
  /** Writes a result whose elements all equal the one element of `value`. */
  fill(sink: Sink, shape: readonly number[], value: Dense, signal?: AbortSignal): Promise<Source>;
}

const couldBeLong = /* @__PURE__ */ new WeakMap<Program, boolean>();

/** Whether a call must go through `compileChunks`, rather than straight to the backend. */
export function needsChunks(
  program: Program,
  sliced: readonly number[],
  operands: readonly unknown[],
  { maxMemoryBytes, runner, out, onProgress, signal, waiting }: ChunkOptions,
): boolean {
  if (sliced.length > 0 || maxMemoryBytes || runner || onProgress || isSink(out) || operands.some(isSource))
    return true;
  // Nothing can fire a signal while a synchronous call runs.
  if (!signal || !waiting) return false;
  if (!couldBeLong.has(program)) {
    couldBeLong.set(program, programSeconds(program, JS_TRAITS.speed(program)) > 2 * PIECE_SECONDS);
  }
  return couldBeLong.get(program)!;
}

export interface Chunks {
  /** Operands may have any dtype. Result 0 is `out` itself if that is an array, and the new file if a sink. */
  run(operands: readonly Input[], options: ChunkOptions): MaybePromise<Input[]>;
}

/** The budget for files when the caller gives none, besides what one slice needs. */
export const DEFAULT_BUDGET = 2 ** 30;
const MOST_ROUTINES = 4;

/** A program that runs in slices, in chunks that fit in memory, or in pieces short enough to watch. */
export function compileChunks(backend: Backend, program: Program, sliced: readonly number[]): Chunks {
  const { sizes, outputs } = program;
  const resultLabels = labelsOf(program, outputs[0]);
  const slices = orderChunking(
    sliced.map((label) => [label, 1]),
    resultLabels,
  );
  const routines = new Lru<string, { routine: Routine; inPlace: boolean }>(MOST_ROUTINES);

  function build(
    demands: Demands,
    limits: Limits | undefined,
    toArray: boolean,
  ): { routine: Routine; inPlace: boolean } {
    checkJobCount(jobsOf(slices, sizes));
    if (!limits) return { routine: chunked(program, slices, demands), inPlace: false };
    if (!limits.pinned.some((label) => sliced.includes(label))) {
      try {
        return { routine: withinMemory(program, slices, limits, demands), inPlace: toArray };
      } catch (error) {
        if (limits.pinned.length === 0 || (error as EinpathError).code !== "limit") throw error;
      }
    }
    const beside = { ...limits, pinned: [], reserved: bytesOf(program, outputs[0]) };
    return { routine: withinMemory(program, slices, beside, demands), inPlace: false };
  }

  function defaultBudget(): number {
    const slice = sliced.length > 0 && programAt(program, jobsOf(slices, sizes).levels, 0);
    return DEFAULT_BUDGET + (slice ? 4 * footprintOf(slice).peak : 0);
  }

  function* run(operands: readonly Input[], options: ChunkOptions): Task<Input[]> {
    const { maxMemoryBytes, runner, out, waiting, signal, threads } = options;
    const toFile = isSink(out);
    const array = toFile ? undefined : out;
    const hasFiles = toFile || operands.some(isSource);
    if (!waiting && (hasFiles || runner || backend.async)) {
      const what = hasFiles ? "A file" : runner ? "A runner" : `The backend "${backend.name}"`;
      throw new EinpathError("option", `${what} needs an asynchronous call, such as contractAsync.`);
    }
    checkResultsFit(program, outputs.slice(out ? 1 : 0));
    if (sizes.includes(0)) return deliver(yield* runEmpty(program, options), array);

    const budget = maxMemoryBytes ?? (hasFiles ? defaultBudget() : undefined);
    // Without a limit, the result is whole before `out` is touched, so that a cancel leaves `out` as it was.
    const target = maxMemoryBytes && outputs.length === 1 ? array : undefined;
    const limits =
      budget === undefined
        ? undefined
        : {
            budget,
            reserved: 0,
            toFile,
            inputs: operands.map((operand) => ({
              dtype: operand.dtype,
              order: isSource(operand) ? operand.order : undefined,
            })),
            pinned: target ? pinnedLabels(program, operands, target) : [],
          };
    const isWatched = Boolean(options.onProgress || (signal && waiting));
    const key = JSON.stringify([isWatched, !runner, !target, limits]);
    const built =
      routines.get(key) ?? build({ backend, isWatched, isRemote: Boolean(runner) }, limits, Boolean(target));
    routines.set(key, built);

    const positions = new Map(operands.map((operand, position) => [operand, position]));
    const call: Call = {
      threads,
      signal,
      budget: maxMemoryBytes,
      watch: startWatch(built.routine.ticks, options, Boolean(waiting)),
      execute: waiting?.execute ?? executeHere,
      subjectOf: (operand) => `Operand ${positions.get(operand)}`,
    };
    const results = yield* built.routine.run(operands, call, {
      runner,
      out: toFile || built.inPlace ? out : undefined,
    });
    return deliver(results, array);
  }
  return { run: (operands, options) => drive(run(operands, options)) };
}

/** Puts result 0 in the caller's array, unless it was written there. */
function deliver(results: Input[], array?: Dense): Input[] {
  const { data } = results[0] as Dense;
  if (array && array.data !== data) (array.data as Float64Array).set(data as Float64Array);
  if (array) results[0] = array;
  return results;
}

/**
 * The result's labels that cannot be chunked while it is written straight into `out`. A finished region may
 * overwrite an operand only if no later job reads that memory: both must have the label on the same axis.
 */
function pinnedLabels(program: Program, operands: readonly Input[], out: Dense): readonly number[] {
  const labels = labelsOf(program, program.outputs[0]);
  // A fraction is found only when its chunk is converted, and a refusal must leave `out` as it was.
  if (isInteger(program.dtype) && operands.some(({ dtype }) => dtype.startsWith("float"))) return labels;
  return labels.filter((label, axis) =>
    operands.some((operand, input) => {
      if (isSource(operand) || !overlaps(operand.data, out.data)) return false;
      const { data, shape } = operand;
      const isSame = data.byteOffset === out.data.byteOffset && data.byteLength === out.data.byteLength;
      return !isSame || !sameList(shape, out.shape) || program.inputs[input][axis] !== label;
    }),
  );
}

/** With a zero-size axis anywhere, no job runs. */
function* runEmpty(program: Program, options: ChunkOptions): Task<Input[]> {
  const { dtype, semiring, sizes, outputs } = program;
  const { out, waiting, signal } = options;
  startWatch(1, options, false).reach(1);
  if (!isSink(out)) return emptySums(program);
  const shape = shapeOf(labelsOf(program, outputs[0]), sizes);
  const file = yield* settle(waiting!.fill(out, shape, filled([], dtype, zeroOf(semiring, dtype)), signal));
  return [file, ...emptySums({ ...program, outputs: outputs.slice(1) })];
}
