import type { Backend } from "../backends/backend.js";
import type { Dense } from "../core/dense.js";
import { settle, type Task } from "../core/drive.js";
import { allocate, type Data } from "../core/dtype.js";
import { shapeOf, sizeOf } from "../core/network.js";
import type { Control } from "../core/progress.js";
import type { Input, Sink } from "../core/source.js";
import { cut, type Cut } from "../program/cut.js";
import type { Program } from "../program/program.js";
import { boxMover, scatter } from "./boxes.js";
import { collector, type Folder, type Write } from "./fold.js";
import { arrayFeed, startShift, type Engine, type Feed } from "./loop.js";
import type { Runner } from "./types.js";
import type { Watch } from "./watch.js";

/** One call, as its parts see it. It holds no `onProgress`, so it is safe to hand to a backend. */
export interface Call extends Control {
  readonly watch: Watch;
  readonly execute: Executor;
  /** The peak working memory, if there is a limit. */
  readonly budget?: number;
  /** How a message names an operand. */
  subjectOf(operand: Input): string;
}

/** What applies to the last part of a call alone. */
export interface Finish {
  readonly out?: Dense | Sink;
  readonly runner?: Runner;
}

/** A program, or a part of one, from operands to results. Running it advances the watch by `ticks`. */
export interface Routine {
  readonly ticks: number;
  run(operands: readonly Input[], call: Call, finish: Finish): Task<Input[]>;
}

/** A loop, and how far each of its jobs advances the watch. */
export interface Timed extends Engine {
  readonly ticksPerJob: number;
  /** The caller's backend. `backend` may be a wrapper that cuts long jobs up. */
  readonly base: Backend;
}

export type Executor = (engine: Timed, operands: readonly Input[], call: Call, finish: Finish) => Task<Input[]>;

/** Where a loop's results go. */
export interface Results {
  readonly collectors: readonly Folder[];
  finish(): Task<Dense[]>;
}

/** Assembles each output in a new array, but output 0 in `out` or through it. */
export function resultsOf({ loop, backend }: Engine, out?: Dense | Write): Results {
  const { program, levels, roles } = loop;
  const { dtype, sizes } = program;
  const arrays: Data[] = typeof out === "object" ? [out.data] : [];
  const shapes = roles.map(({ labels }) => shapeOf(labels, sizes));
  const collectors = roles.map((role, output) => {
    const mover = boxMover(dtype);
    const assemble: Write = (box, data) => {
      // The only job's result needs no copy, unless freeing it takes its memory away.
      if (loop.count === 1 && !backend.free && !arrays[output]) arrays[output] = data;
      else mover((arrays[output] ??= allocate(dtype, sizeOf(role.labels, sizes))), shapes[output], box, data, scatter);
    };
    return collector(program, levels, role, output === 0 && typeof out === "function" ? out : assemble);
  });
  return {
    collectors,
    *finish() {
      for (const { flush } of collectors) yield* settle(flush());
      return shapes.map((shape, output) => ({ data: arrays[output], shape, dtype }));
    },
  };
}

/** Runs the batches on this thread, until `handsOver` holds before one. Returns how many it ran. */
export function* runHere(
  engine: Timed,
  feeds: readonly Feed[],
  { collectors }: Results,
  call: Call,
  handsOver?: (batch: number) => boolean,
): Task<number> {
  const { loop, ticksPerJob } = engine;
  const { watch } = call;
  const before = watch.done;
  const receivers = collectors.map(({ add }) => add);
  const shift = startShift(engine, feeds, receivers, call);
  try {
    let batch = 0;
    for (; batch * loop.batchLength < loop.count && !handsOver?.(batch); batch++) {
      yield* shift.run(batch, (done) => watch.reach(before + done * ticksPerJob));
    }
    return batch;
  } finally {
    shift.close();
  }
}

/** The executor for arrays in memory. */
export function* executeHere(engine: Timed, operands: readonly Input[], call: Call, { out }: Finish): Task<Input[]> {
  const { inputs } = engine.loop;
  const feeds = operands.map((operand, input) => arrayFeed(operand as Dense, inputs[input], call.subjectOf(operand)));
  const results = resultsOf(engine, out as Dense | undefined);
  yield* runHere(engine, feeds, results, call);
  return yield* results.finish();
}

/**
 * Runs a program in stages. Each computes one list of `keeps` from the inputs and what earlier ones kept, and
 * a last one computes the outputs that are left, which must include output 0.
 */
export function staged(
  program: Program,
  keeps: readonly (readonly number[])[],
  build: (stage: Cut, isLast: boolean) => Routine,
): Routine {
  const known = new Set<number>();
  const lastReader = new Map<number, number>();
  const stages = [...keeps.filter((keep) => keep.length > 0), program.outputs].map((wanted, index, all) => {
    const keep = wanted.filter((value) => !known.has(value));
    const stage = cut(program, (value) => known.has(value), keep);
    for (const value of keep) known.add(value);
    for (const value of stage.sources) lastReader.set(value, index);
    return { keep, sources: stage.sources, routine: build(stage, index === all.length - 1) };
  });
  for (const value of program.outputs) lastReader.delete(value);

  return {
    ticks: stages.reduce((total, { routine }) => total + routine.ticks, 0),
    *run(operands, call, finish) {
      const values = new Map(operands.entries());
      for (const [index, { keep, sources, routine }] of stages.entries()) {
        const inputs = sources.map((value) => values.get(value)!);
        const results = yield* routine.run(inputs, call, index === stages.length - 1 ? finish : {});
        keep.forEach((value, at) => values.set(value, results[at]));
        for (const value of sources) if (lastReader.get(value) === index) values.delete(value);
      }
      return program.outputs.map((value) => values.get(value)!);
    },
  };
}
