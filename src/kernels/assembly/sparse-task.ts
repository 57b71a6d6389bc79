// Runs one task of a sparse job.
import * as sparse from "../sparse/abi";
import * as abi from "../wasm/abi";
import { Max, Min, Plus, Times } from "./operations";
import { blockProduct, blockSample } from "./sparse-blocks";
import { rowProduct, rowSample, scatterRows } from "./sparse-rows";
import { word } from "./tiles";

export function runSparseTask(job: usize, index: u32): void {
  const task = job + 4 * (sparse.FIRST_TASK + index * sparse.TASK_WORDS);
  if (word(job, abi.JOB_ALGEBRA) & abi.DOUBLE) runTyped<f64>(job, task);
  else runTyped<f32>(job, task);
}

function hasBlocks(job: usize): bool {
  return word(job, sparse.BLOCK_HEIGHT) * word(job, sparse.BLOCK_WIDTH) > 1;
}

function runTyped<T>(job: usize, task: usize): void {
  const algebra = word(job, abi.JOB_ALGEBRA) & ~abi.DOUBLE;
  if (word(job, abi.JOB_KERNEL) === sparse.SAMPLE) {
    if (hasBlocks(job)) blockSample<T>(job, task);
    else rowSample<T>(job, task);
  } else if (algebra === abi.PLUS_TIMES) multiply<T, Plus<T>, Times<T>>(job, task);
  else if (algebra === abi.MAX_TIMES) multiply<T, Max<T>, Times<T>>(job, task);
  else if (algebra === abi.MIN_TIMES) multiply<T, Min<T>, Times<T>>(job, task);
  else if (algebra === abi.MAX_PLUS) multiply<T, Max<T>, Plus<T>>(job, task);
  else multiply<T, Min<T>, Plus<T>>(job, task);
}

function multiply<T, Add, Mul>(job: usize, task: usize): void {
  if (word(job, abi.JOB_KERNEL) === sparse.SCATTER) scatterRows<T, Add, Mul>(job, task);
  else if (hasBlocks(job)) blockProduct<T, Add, Mul>(job, task);
  else rowProduct<T, Add, Mul>(job, task);
}
