// The memory that one job's steps take, with the backend's own copies. `spans` is from `jobSpansOf`.
import type { Traits } from "../backends/backend.js";
import { elementCount } from "../core/dense.js";
import { wideOf } from "../core/dtype.js";
import { JOIN_BYTES, WIDE_SUMS } from "../kernels/sparse/plain.js";
import { LONG_COLUMN, MOST_WINDOW_BYTES } from "../kernels/sparse/rounds.js";
import { readsByColumn, stepKind } from "../program/arrange.js";
import { bytesOf, elementsOf, footprintOf } from "../program/footprint.js";
import { lastUses, readsOf, type Program } from "../program/program.js";

type Copying = Pick<Traits, "copies" | "holdsInputs">;

export function denseStepBytes(job: Program, spans: readonly number[], { copies, holdsInputs }: Copying): number {
  const inputCount = job.inputs.length;
  let [bytes, mostRead] = [footprintOf(job).peak * (1 + copies), 0];
  job.steps.forEach(({ args }, index) => {
    let read = 0;
    for (const arg of args) {
      const isHoisted = arg >= inputCount && spans[arg] > spans[inputCount + index];
      if (isHoisted) bytes += bytesOf(job, arg) * (holdsInputs ? 1 + copies : 1);
      if (isHoisted || arg < inputCount) read += bytesOf(job, arg);
    }
    mostRead = Math.max(mostRead, read);
  });
  return holdsInputs ? bytes : bytes + mostRead * copies;
}

/** The dense value that a sparse step's kernel reads or writes in any order. One that copies holds it whole. */
export function residentOf(program: Program, index: number): number | undefined {
  const step = program.steps[index];
  if (readsByColumn(program, step)) return step.args[1];
  return stepKind(program, step) === "transposed" ? program.inputs.length + index : undefined;
}

/** A transposed product may list a matrix by columns: its blocks, or else its entries if their sums would round. */
function byColumnBytes(job: Program, matrix: number): number {
  const area = elementCount(job.sparse![matrix]?.pattern?.blockShape ?? []);
  const rounds = wideOf(job.dtype) !== job.dtype && job.semiring.add === "add";
  const [entries, columns] = [elementsOf(job, matrix), job.sizes[job.inputs[matrix][1]]];
  if (rounds && entries > LONG_COLUMN * columns) return 12 * entries + 8 * columns + bytesOf(job, matrix);
  return area > 1 ? 12 * Math.ceil(entries / area) + 8 * columns : 0;
}

/** Besides what is resident, a step's data streams through two windows. */
export function sparseStepBytes(job: Program, spans: readonly number[], { copies, holdsInputs }: Copying): number {
  const inputCount = job.inputs.length;
  const lastUse = lastUses(job);
  const hoisted = new Set(
    job.steps.flatMap(({ args }, index) => args.filter((arg) => spans[arg] > spans[inputCount + index])),
  );
  let [standing, live, peak, wasDense] = [0, 0, 0, false];
  job.steps.forEach((step, index) => {
    const value = inputCount + index;
    const isDense = stepKind(job, step) === "dense";
    const resident = residentOf(job, index);
    const residentBytes = resident === undefined ? 0 : bytesOf(job, resident);
    const entries = readsOf(step).flatMap((read) => (job.sparse![read] ? [elementsOf(job, read)] : []));
    const indexBytes = 4 * entries.reduce((total, count) => total + count, 0);
    const streamed = [value, ...step.args].reduce(
      (total, side) => total + bytesOf(job, side),
      indexBytes - residentBytes,
    );

    let scratch = copies * Math.min(streamed, holdsInputs ? Infinity : 2 * MOST_WINDOW_BYTES);
    if (resident !== undefined && spans[resident] > spans[value]) standing += copies * residentBytes;
    else scratch += copies * residentBytes;
    // What passes between two dense steps is in the backend's own memory.
    if (isDense && wasDense) scratch += copies * live;
    if (!isDense && elementsOf(job, value) <= WIDE_SUMS) scratch += 8 * elementsOf(job, value);
    if (stepKind(job, step) === "transposed") scratch += byColumnBytes(job, step.args[0]);
    if (entries.length > 1) scratch += JOIN_BYTES * Math.max(...entries);

    if (hoisted.has(value)) standing += bytesOf(job, value);
    else live += bytesOf(job, value);
    peak = Math.max(peak, live + scratch);
    for (const arg of step.args) {
      if (arg >= inputCount && lastUse[arg] === index && !hoisted.has(arg)) live -= bytesOf(job, arg);
    }
    wasDense = isDense;
  });
  return standing + peak;
}
