import { startThread } from "#platform/threads";
import { CALLER_ASLEEP, HEARTBEAT, TASKS_UNFINISHED, THREADS_ALLOWED } from "./abi.js";
import { currentEngine, retire, type Engine } from "./engine.js";

/** All of a worker's JavaScript. The rest is `serve`, in src/kernels/assembly/index.ts. */
const WORKER = "([module,memory,thread])=>new WebAssembly.Instance(module,{env:{memory}}).exports.serve(thread)";
/** After this many, workers are taken to be forbidden here. */
const MAX_FAILURES = 8;
/** A task shows progress far more often than this. */
const STALL_MS = 2000;
/** A memory never shrinks, so a large one is dropped once no call has needed it for a while. */
const LARGE_BYTES = 2 ** 28;
const IDLE_MS = 10_000;

class StalledWorker extends Error {}

/**
 * Calls `work` with the engine and the number of threads, at most `wanted`, that share the jobs it posts.
 * If a worker stops in the middle of a task, nothing in its memory can be trusted, since it may yet wake and write.
 * `work` is then called again, with a new engine and one thread.
 */
export function withThreads<T>(wanted: number, work: (engine: Engine, threads: number) => T): T {
  const engine = currentEngine();
  const threads = Math.min(wanted, engine.maxThreads);
  try {
    if (threads > 1) {
      startWorkers(engine, threads);
      Atomics.store(engine.words, THREADS_ALLOWED / 4, threads);
      engine.kernels.wake();
    }
    return work(engine, threads);
  } catch (error) {
    // Any error may have left a posted job running.
    if (threads > 1) retire(engine);
    if (error instanceof StalledWorker) return withThreads(1, work);
    throw error;
  } finally {
    if (threads > 1) Atomics.store(engine.words, THREADS_ALLOWED / 4, 0);
    retireIfLarge(engine);
  }
}

function startWorkers(engine: Engine, threads: number): void {
  for (let index = 0; index < threads - 1 && engine.failures < MAX_FAILURES; index++) {
    const onEnd = (): void => {
      engine.workers[index] = undefined;
      engine.failures++;
    };
    try {
      engine.workers[index] ??= startThread(WORKER, [engine.module, engine.memory, index + 1], onEnd);
    } catch {
      onEnd();
    }
  }
}

/** Starts the wait after which a memory is dropped, if most of what the last call used is free now. */
export function retireIfLarge(engine: Engine): void {
  if ((engine.reserved ?? 0) <= engine.residentStart + engine.residents.top + LARGE_BYTES) return;
  clearTimeout(engine.idleTimer);
  engine.idleTimer = setTimeout(retire, IDLE_MS, engine);
  engine.idleTimer.unref?.();
}

/** Works on the job that `kernels.post` offered, and returns when all its tasks are done. */
export function finishPosted({ kernels, words }: Engine): void {
  if (kernels.join()) return;
  Atomics.store(words, CALLER_ASLEEP / 4, 1);
  for (let progress = NaN, deadline = 0, left; (left = Atomics.load(words, TASKS_UNFINISHED / 4)) > 0;) {
    const now = Atomics.load(words, HEARTBEAT / 4) - left;
    if (now !== progress) [progress, deadline] = [now, performance.now() + STALL_MS];
    else if (performance.now() > deadline) throw new StalledWorker();
    try {
      Atomics.wait(words, TASKS_UNFINISHED / 4, left, 50);
    } catch {
      // A browser's main thread may not sleep, so it spins until the last tasks end.
      kernels.join();
    }
  }
  Atomics.store(words, CALLER_ASLEEP / 4, 0);
}
