import { chunkThreadLimit } from "#platform/chunk-thread";
import { isBuiltinBackend } from "../backends/registry.js";
import type { Dense } from "../core/dense.js";
import { isBuiltin } from "../core/semiring.js";
import { isSparse } from "../core/sparse.js";
import { stepSeconds } from "../program/cost.js";
import { bytesOf, footprintOf } from "../program/footprint.js";
import { batchCount, jobsBefore } from "./batches.js";
import { deferred } from "./files.js";
import type { Loop } from "./loop.js";
import type { Steering, Timed } from "./routine.js";
import { startThread, type Thread } from "./thread.js";
import type { Delivery, Piece, Work } from "./types.js";

/** The kernels share a step this long among threads as well as jobs can be shared. */
const KERNEL_THREADS_FROM_SECONDS = 2e-3;
/** Each thread holds the operands and one job's intermediates. */
const BYTES_FOR_ALL_THREADS = 2 ** 29;
const BATCHES_PER_THREAD = 4;

/** How many threads should share a loop's batches, if it turns out to be long. */
export function threadsFor({ loop, backend }: Timed, operands: readonly Dense[], call: Steering): number {
  const { whole } = loop;
  const most = Math.min(call.threads ?? Infinity, Math.floor(batchCount(loop) / BATCHES_PER_THREAD));
  if (most < 2 || call.budget !== undefined || !isBuiltin(whole.semiring) || whole.stored) return 1;
  const { traits } = backend;
  // A device has one queue, however many threads feed it.
  if (!isBuiltinBackend(backend) || traits.holdsInputs) return 1;
  const times = stepSeconds(whole, traits.speed);
  if (traits.isThreaded(whole) && times.some((seconds) => seconds > KERNEL_THREADS_FROM_SECONDS)) return 1;
  const bytes = operands.reduce(
    (total, _, input) => total + bytesOf(loop.program, input) * (isSparse(operands[input]) ? 2 : 1),
    2 * footprintOf(whole).peak,
  );
  return Math.min(most, chunkThreadLimit(), Math.floor(BYTES_FOR_ALL_THREADS / bytes));
}

/** The first jobs are slow while the JavaScript engine warms up. */
const SAMPLE_MS = 60;
/** Several times what it takes to start threads and warm them up. */
const THREADS_FROM_MS = 600;

/** Whether the batches from one on will take long enough. A clock may decide this, since it changes no bit. */
export function whenThreadsRepay(loop: Loop): (batch: number) => boolean {
  let since: { time: number; batch: number } | undefined;
  return (batch) => {
    const time = performance.now();
    if (batch === 0) return false;
    since ??= { time, batch };
    const elapsed = time - since.time;
    const left = batchCount(loop) - batch;
    return elapsed > SAMPLE_MS && left > 1 && (elapsed * left) / (batch - since.batch) > THREADS_FROM_MS;
  };
}

/** Runs the batches from `first` on, a few ahead for each thread, and delivers them in order. */
export async function* runOnThreads(
  work: Work,
  loop: Loop,
  first: number,
  threadCount: number,
  signal?: AbortSignal,
): AsyncGenerator<Delivery> {
  const threads: Thread[] = [];
  const stopAll = (): Promise<unknown> => Promise.all(threads.map((thread) => thread.stop()));
  signal?.addEventListener("abort", stopAll);
  try {
    signal?.throwIfAborted();
    while (threads.length < threadCount) threads.push(startThread());
    await Promise.all(threads.map((thread) => thread.open("", work, 1)));
    const end = batchCount(loop);
    const running: Promise<Piece[]>[] = [];
    for (let batch = first; batch < end; batch++) {
      while (running.length < BATCHES_PER_THREAD * threadCount && batch + running.length < end) {
        const idlest = threads.reduce((a, b) => (b.load < a.load ? b : a));
        running.push(deferred(idlest.run("", batch + running.length)));
      }
      yield { done: jobsBefore(loop, batch + 1), pieces: await running.shift()! };
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error;
  } finally {
    signal?.removeEventListener("abort", stopAll);
    await stopAll();
  }
}
