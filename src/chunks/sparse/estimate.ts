// The time and the working memory of a sparse program, cut into jobs in some way.
import { bytesPerElement } from "../../core/dtype.js";
import { shapeOf, sizeOf } from "../../core/network.js";
import { isSource, type Input } from "../../core/source.js";
import { isSparse, type Sparse } from "../../core/sparse.js";
import { JOIN_BYTES, WIDE_SUMS } from "../../kernels/sparse/plain.js";
import { MOST_WINDOW_BYTES } from "../../kernels/sparse/rounds.js";
import { labelsOf, lastUses } from "../../program/program.js";
import type { SparseProgram } from "../../program/sparse.js";
import { runLength } from "../boxes.js";
import { ELEMENTS_PER_SECOND } from "../cost.js";
import { keepsBlocks } from "../restrict.js";
import { readsOf, type Nest } from "./nest.js";

export interface Estimate {
  readonly nest: Nest;
  readonly seconds: number;
  readonly bytes: number;
}

// Rough rates, in seconds. No clock may decide a cut, since cuts fix the order of additions.
export const STEP = 5e-5;
const ENTRY = 5e-9;
const SPARSE_TERM = 4e-10;
const DENSE_TERM = 5e-11;
const FILE_RUN = 2e-7;
const MEMORY_RUN = 2e-8;
const ADDITION = 3e-9;

/** The most entries in any `length` rows that start at a multiple of it. */
function mostEntries({ pattern: { shape, blockShape, rowPointers } }: Sparse, length: number): number {
  const [height, width] = blockShape;
  let most = 0;
  for (let row = 0; row < shape[0]; row += length) {
    const end = Math.ceil(Math.min(shape[0], row + length) / height);
    most = Math.max(most, rowPointers[end] - rowPointers[Math.floor(row / height)]);
  }
  return most * Math.min(height, length) * width;
}

export function estimate(program: SparseProgram, operands: readonly Input[], nest: Nest): Estimate {
  const { inputs, steps, sizes, outputs } = program;
  const { lengths, depths, isHoisted, turns, levels } = nest;
  const width = bytesPerElement(program.dtype);
  const moving = (labels: readonly number[], perRun: number): number => {
    const count = sizeOf(labels, lengths);
    const runs = count / runLength(shapeOf(labels, sizes), shapeOf(labels, lengths));
    return count / ELEMENTS_PER_SECOND + runs * perRun;
  };
  let [seconds, standing] = [0, 0];

  const entries: number[] = [];
  operands.forEach((operand, input) => {
    const labels = inputs[input];
    const [box, times] = [shapeOf(labels, lengths), turns[depths[input]]];
    const converted = operand.dtype === program.dtype ? 0 : width;
    const own = bytesPerElement(operand.dtype);
    if (isSparse(operand)) {
      const inRows = mostEntries(operand, box[0]);
      const isView = box[1] === operand.shape[1] && keepsBlocks(operand.pattern, box);
      entries[input] = isView ? inRows : Math.min(inRows, box[0] * box[1]);
      standing += (depths[input] > 0 ? 4 * box[0] : 0) + entries[input] * (converted + (isView ? 0 : 8 + own));
      if (!isView) seconds += (times * 2 * ENTRY * operand.storedEntries * box[0]) / operand.shape[0];
      return;
    }
    const stored = isSource(operand) && operand.order === "F" ? labels.toReversed() : labels;
    const isView = !isSource(operand) && runLength(operand.shape, box) === sizeOf(labels, lengths);
    standing += sizeOf(labels, lengths) * (converted + (isView ? 0 : own));
    if (!isView) seconds += times * moving(stored, isSource(operand) ? FILE_RUN : MEMORY_RUN);
  });

  const lastUse = lastUses(program);
  const elementsOf = (value: number): number =>
    entries[steps[value - inputs.length]?.mask ?? value] ?? sizeOf(labelsOf(program, value), lengths);
  let [live, peak] = [0, 0];
  steps.forEach((step, index) => {
    const value = inputs.length + index;
    const matrices = readsOf(step).filter((read) => entries[read] !== undefined);
    const density = matrices.reduce(
      (share, input) => share * ((operands[input] as Sparse).storedEntries / sizeOf(inputs[input], sizes)),
      1,
    );
    const terms = density * sizeOf([...new Set(readsOf(step).flatMap((read) => labelsOf(program, read)))], lengths);
    const moved = [value, ...step.args].reduce(
      (total, side) => total + (entries[side] === undefined ? elementsOf(side) : 0),
      0,
    );
    const scanned = matrices.reduce((total, input) => total + density * sizeOf(inputs[input], lengths), 0);

    // A SIMD kernel copies one side whole into its own memory, and streams the rest through two windows.
    const isSimd = step.kind !== "dense" && step.kind !== "entries";
    const resident = step.kind === "transposed" ? value : step.args[1]!;
    const copied = isSimd ? elementsOf(resident) : 0;
    const stays = isSimd && resident !== value && depths[resident] < depths[value];
    const streamed =
      (moved - copied) * width + matrices.reduce((total, input) => total + entries[input] * (4 + width), 0);
    let scratch = Math.min(streamed, 2 * MOST_WINDOW_BYTES) + (stays ? 0 : copied * width);
    if (step.kind !== "dense" && elementsOf(value) <= WIDE_SUMS) scratch += 8 * elementsOf(value);
    if (matrices.length > 1) scratch += JOIN_BYTES * Math.max(...matrices.map((input) => entries[input]));
    if (stays) standing += copied * width;

    const work = terms * (step.kind === "dense" ? DENSE_TERM : SPARSE_TERM) + scanned * ENTRY;
    seconds += turns[depths[value]] * (STEP + work + (moved - (stays ? copied : 0)) / ELEMENTS_PER_SECOND);
    if (stays) seconds += (turns[depths[resident]] * copied) / ELEMENTS_PER_SECOND;

    if (isHoisted[value]) standing += elementsOf(value) * width;
    else live += elementsOf(value) * width;
    peak = Math.max(peak, live + scratch);
    for (const arg of step.args) {
      if (arg >= inputs.length && lastUse[arg] === index && !isHoisted[arg]) live -= elementsOf(arg) * width;
    }
  });

  // The first result's region is copied on its way out, and summed in double precision if its sums are cut.
  const result = labelsOf(program, outputs[0]);
  const isSummed = levels.some((label) => !result.includes(label));
  standing += elementsOf(outputs[0]) * width * (nest.byRegions && isSummed ? 3 : 1);
  outputs.forEach((value, output) => {
    if (output > 0 || isSummed || !nest.byRegions) seconds += turns[depths[value]] * elementsOf(value) * ADDITION;
  });
  if (levels.length > 0 && entries[steps[outputs[0] - inputs.length].mask ?? -1] === undefined) {
    seconds += turns.at(-1)! * moving(result, MEMORY_RUN);
  }
  return { nest, seconds, bytes: standing + peak };
}
