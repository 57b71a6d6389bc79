import type { Machine } from "./target.js";

/**
 * Cycles to bring in, or write back, a part of an array: `bytes` in so many runs. Each run of an array that is too
 * large to stay near starts with a miss, which the processor overlaps with only a few others.
 */
export function trafficCycles(bytes: number, runs: number, arrayBytes: number, { level2Bytes }: Machine): number {
  return arrayBytes > level2Bytes / 2 ? bytes / 8 + 48 * runs : bytes / 32 + 3 * runs;
}

/** Less work than this is not worth sharing between threads. */
export const PARALLEL_CYCLES = 30_000;

/** A task cannot be interrupted, so one longer than this would keep the event loop waiting. */
export const LONGEST_TASK_CYCLES = 3_000_000;

/** What threads lose by idling while the last tasks end. It asks for enough tasks to feed more threads than two. */
export function idleCycles(taskCycles: number): number {
  return taskCycles + 100 * Math.max(0, taskCycles - LONGEST_TASK_CYCLES);
}
