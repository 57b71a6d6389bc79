import type { Input } from "../../core/source.js";
import { isSparse } from "../../core/sparse.js";
import { labelsOf } from "../../program/program.js";
import type { SparseProgram, SparseStep } from "../../program/sparse.js";

/** How the jobs nest. */
export interface Nest {
  /** The length of each label in a job. */
  readonly lengths: readonly number[];
  /** The labels that are cut, outermost first. */
  readonly levels: readonly number[];
  /** Whether each region of the first result is finished before the next begins, as a file needs. */
  readonly byRegions: boolean;
  /** For each value, the levels that it depends on. */
  readonly depends: readonly (readonly number[])[];
  /** For each value, how many of the outer levels decide it. It is computed again only when one of those moves. */
  readonly depths: readonly number[];
  /** Whether a value outlives its job, because a step that reads it runs more often than it does. */
  readonly isHoisted: readonly boolean[];
  /** For each depth, how many times a value of that depth is computed. The last is the number of jobs. */
  readonly turns: readonly number[];
}

export function nestOf(
  program: SparseProgram,
  operands: readonly Input[],
  lengths: readonly number[],
  byRegions: boolean,
): Nest {
  const { inputs, steps, sizes } = program;
  const result = labelsOf(program, program.outputs[0]);
  // Rows of a sparse matrix are the cheapest thing to move through, so they go innermost.
  const sparseAxes = inputs.filter((_, input) => isSparse(operands[input]));
  const rank = (label: number): number =>
    (byRegions && !result.includes(label) ? 3 : 0) +
    (sparseAxes.some(([row]) => row === label) ? 2 : +sparseAxes.flat().includes(label));
  const levels = [...sizes.keys()].filter((label) => lengths[label] < sizes[label]).sort((x, y) => rank(x) - rank(y));

  const levelsOf = (labels: readonly number[]): number[] =>
    labels.map((label) => levels.indexOf(label)).filter((level) => level >= 0);
  const depends = inputs.map(levelsOf);
  for (const step of steps) depends.push([...new Set(readsOf(step).flatMap((value) => depends[value]))]);
  const depths = depends.map((list) => Math.max(-1, ...list) + 1);
  const isHoisted = depths.map(() => false);
  steps.forEach((step, index) => {
    for (const value of readsOf(step)) isHoisted[value] ||= depths[value] < depths[inputs.length + index];
  });
  const turns = [1];
  for (const label of levels) turns.push(turns.at(-1)! * Math.ceil(sizes[label] / lengths[label]));
  return { lengths, levels, byRegions, depends, depths, isHoisted, turns };
}

export function readsOf({ args, mask }: SparseStep): readonly number[] {
  return mask === undefined ? args : [...args, mask];
}
