import { MAX_SLICES } from "../core/limits.js";
import { sizeOf } from "../core/network.js";
import { sizesInSlice } from "../plan/tree.js";
import { elementsOf } from "../program/footprint.js";
import { labelsOf, type Program } from "../program/program.js";
import { estimate, JOB_SECONDS, type Estimate, type Setting } from "./estimate.js";
import { orderChunking, sparseTerms } from "./jobs.js";
import type { Chunking } from "./types.js";

/** Halves the label of the largest value that costs the least time for the memory that it saves. */
function halve(setting: Setting, from: Estimate): Estimate | undefined {
  const { program, pinned } = setting;
  const { sizes } = from;
  const isFree = (label: number): boolean => sizes[label] > 1 && !pinned.includes(label);
  const part = { ...program, sizes };
  let [candidates, largest] = [[] as number[], 0];
  for (let value = 0; value < program.inputs.length + program.steps.length; value++) {
    const size = elementsOf(part, value);
    const free = size > largest ? labelsOf(program, value).filter(isFree) : [];
    if (free.length > 0) [candidates, largest] = [free, size];
  }
  let [best, lowest] = [undefined as Estimate | undefined, Infinity];
  // A sparse matrix's rows cost next to nothing to cut, however little it holds itself.
  for (const label of new Set([...candidates, ...sparseTerms(program).flat().filter(isFree)])) {
    const next = estimate(setting, new Map([...from.chunking, [label, halfOf(program, label, sizes[label])]]));
    const price = Math.max(JOB_SECONDS, next.seconds - from.seconds) / Math.max(0, from.bulk - next.bulk);
    if (next.jobs <= MAX_SLICES && (!best || price < lowest)) [best, lowest] = [next, price];
  }
  return best;
}

/** A length stays a whole number of a sparse matrix's blocks for as long as it can. */
function halfOf({ inputs, sparse }: Program, label: number, length: number): number {
  const input = sparse?.findIndex((form, input) => form && inputs[input].includes(label)) ?? -1;
  const block = sparse?.[input]?.pattern?.blockShape[inputs[input].indexOf(label)] ?? 1;
  const unit = length > block ? block : 1;
  return unit * Math.ceil(length / 2 / unit);
}

/** Halves labels until `isEnough` holds, or none can be halved. */
export function halveUntil(setting: Setting, from: Estimate, isEnough: (estimate: Estimate) => boolean): Estimate {
  for (let next; !isEnough(from) && (next = halve(setting, from));) from = next;
  return from;
}

/** Chunks this small stay in cache and leave little garbage, and the first read, which nothing hides, is short. */
export const COMFORTABLE_BYTES = 2 ** 25;

/** A chunking that repeats work this many times over, for this long, is better refused than waited for. */
const HOPELESS_FACTOR = 1000;
const HOPELESS_SECONDS = 600;

/** A chunking that needs at most `budget` bytes if one is found, else the finest that is worth running. */
export function chooseForMemory(setting: Setting, given: Chunking, budget: number): Estimate {
  let best = estimate(setting, given);
  const longest = Math.max(HOPELESS_SECONDS, HOPELESS_FACTOR * best.seconds);
  let least = best;
  while (best.bytes > budget) {
    const next = halve(setting, best);
    if (!next || next.seconds > longest) return least;
    best = next;
    if (best.bytes < least.bytes) least = best;
  }
  const slowest = 1.02 * best.seconds;
  while (best.bytes > COMFORTABLE_BYTES) {
    const next = halve(setting, best);
    if (!next || next.seconds > slowest || next.bytes > best.bytes) break;
    best = next;
  }
  return best;
}

/**
 * A plan's slices as a chunking. Those of a sparse program are taken together as far as the size limit allows, since
 * a job of one row is mostly overhead.
 */
export function slicesOf(program: Program, sliced: readonly number[], maxIntermediateSize: number = 0): Chunking {
  const lengths = sizesInSlice(program, sliced);
  const fits = (): boolean =>
    program.steps.every(({ labels, mask }) => mask !== undefined || sizeOf(labels, lengths) <= maxIntermediateSize);
  for (const label of program.sparse ? sliced : []) {
    for (let fitting = 1; fitting < program.sizes[label]; fitting = lengths[label]) {
      lengths[label] = Math.min(program.sizes[label], 2 * fitting);
      if (fits()) continue;
      lengths[label] = fitting;
      break;
    }
  }
  return orderChunking(
    sliced.map((label) => [label, lengths[label]]),
    program,
  );
}
