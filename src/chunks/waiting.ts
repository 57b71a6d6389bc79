import { isBuiltinBackend } from "../backends/registry.js";
import type { Dense } from "../core/dense.js";
import { drive, settle } from "../core/drive.js";
import { EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { shapeOf } from "../core/network.js";
import { isBuiltin } from "../core/semiring.js";
import { isSink, isSource, type Input } from "../core/source.js";
import { cast } from "../operands/cast.js";
import { checkFits } from "../operands/fits.js";
import { bytesOf } from "../program/footprint.js";
import { batchCount } from "./batches.js";
import { fillSink, intoSink, readAhead, readWhole, withReaders, type ReadAhead } from "./files.js";
import type { Write } from "./fold.js";
import { arrayFeed, type Feed } from "./loop.js";
import { resultsOf, runHere, type Call, type Finish, type Results, type Timed } from "./routine.js";
import type { Waiting } from "./run.js";
import { runOnThreads, threadsFor, whenThreadsRepay } from "./threads.js";
import type { Delivery, Runner, Work } from "./types.js";

/** What an asynchronous call adds to the chunk loop: files, threads and runners. */
export const WAITING: Waiting = {
  execute: (engine, operands, call, finish) => settle(execute(engine, operands, call, finish)),
  fill: fillSink,
};

async function execute(engine: Timed, operands: readonly Input[], call: Call, finish: Finish): Promise<Input[]> {
  const { out, runner } = finish;
  const compute = async (target?: Dense | Write): Promise<Input[]> => {
    const results = resultsOf(engine, target);
    await runJobs(engine, operands, results, call, runner);
    return drive(results.finish());
  };
  if (!isSink(out)) return compute(out);

  const { program, roles } = engine.loop;
  const outline = { shape: shapeOf(roles[0].labels, program.sizes), dtype: program.dtype };
  let outputs: Input[] = [];
  const file = await intoSink(out, outline, call.signal, async (write) => {
    outputs = await compute(write);
  });
  return [file, ...outputs.slice(1)];
}

async function runJobs(
  engine: Timed,
  operands: readonly Input[],
  results: Results,
  call: Call,
  runner?: Runner,
): Promise<void> {
  const { watch, signal } = call;
  const before = watch.done;
  const receive = async (deliveries: AsyncIterable<Delivery>): Promise<void> => {
    for await (const { done, pieces } of deliveries) {
      for (const { output, job, data } of pieces) await results.collectors[output].add(job, data);
      await watch.reach(before + done);
    }
  };
  if (runner) return receive(runner.run(await workOf(engine, operands, call), signal));

  const threads = operands.some(isSource) ? 1 : threadsFor(engine, operands as Dense[], call);
  const handsOver = threads > 1 ? whenThreadsRepay(engine.loop) : undefined;
  const first = await runWithFiles(engine, operands, results, call, handsOver);
  if (first < batchCount(engine.loop)) {
    await receive(runOnThreads(await workOf(engine, operands, call), engine.loop, first, threads, signal));
  }
}

/** The loop as data, with its operands whole and in its dtype. */
async function workOf({ loop, base }: Timed, inputs: readonly Input[], call: Call): Promise<Work> {
  const { program, levels, batchLength } = loop;
  if (!isBuiltin(program.semiring) || !isBuiltinBackend(base)) {
    const what = isBuiltin(program.semiring) ? `the backend "${base.name}"` : "a custom semiring";
    throw new EinpathError("unsupported", `A runner's jobs hold data only, so they cannot use ${what}, which is code.`);
  }
  const copied = inputs.map((input, at) =>
    isSource(input) || input.dtype !== program.dtype ? bytesOf(program, at) : 0,
  );
  const peak = copied.reduce((total, bytes) => total + bytes, 0);
  const remedy = "Each worker holds every operand whole.";
  checkFits({ peak, largest: copied.reduce((a, b) => Math.max(a, b)) }, program.dtype, "The runner", remedy);
  if (peak > (call.budget ?? Infinity)) {
    throw new EinpathError("limit", `The runner needs ${formatBytes(peak)}, which is over maxMemoryBytes. ${remedy}`);
  }
  const operands: Dense[] = [];
  for (const input of inputs) {
    operands.push(cast(isSource(input) ? await readWhole(input) : input, program.dtype, call.subjectOf(input)));
  }
  const chunking = levels.map(({ label, length }) => [label, length] as const);
  return { program, chunking, batchLength, operands, backend: base.name };
}

async function runWithFiles(
  engine: Timed,
  operands: readonly Input[],
  results: Results,
  call: Call,
  handsOver?: (batch: number) => boolean,
): Promise<number> {
  const { program, levels, inputs, count } = engine.loop;
  // A file that no label cuts is read once, and need not stay open.
  const wholes = new Map<Input, Dense>();
  const arrays = operands.slice();
  for (const [input, operand] of operands.entries()) {
    if (!isSource(operand) || inputs[input].span < count) continue;
    call.signal?.throwIfAborted();
    if (!wholes.has(operand)) wholes.set(operand, await readWhole(operand));
    arrays[input] = wholes.get(operand)!;
  }
  return withReaders(arrays.filter(isSource), async (readers) => {
    // Operands that are the same boxes of one file, as in a Gram matrix, share their reads.
    const reads = new Map<string, ReadAhead>();
    const feeds = arrays.map((operand, input): Feed => {
      const subject = call.subjectOf(operands[input]);
      if (!isSource(operand)) return arrayFeed(operand, inputs[input], subject);
      const axes = program.inputs[input].map((label) => levels.findIndex((level) => level.label === label));
      const key = `${subject} ${axes}`;
      if (!reads.has(key)) reads.set(key, readAhead(readers.get(operand)!, operand.dtype, inputs[input], count));
      return { dtype: operand.dtype, subject, at: reads.get(key)!.at };
    });
    try {
      return await drive(runHere(engine, feeds, results, call, handsOver));
    } finally {
      await Promise.all([...reads.values()].map((read) => read.settle()));
    }
  });
}
