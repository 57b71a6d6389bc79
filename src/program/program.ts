import type { DType } from "../core/dtype.js";
import type { Label } from "../core/network.js";
import type { Semiring } from "../core/semiring.js";

/**
 * One einsum of one or two values. Any label of the arguments that is missing from `labels` is summed,
 * even if only one argument has it.
 */
export interface Step {
  readonly args: readonly [number] | readonly [number, number];
  /** The result's labels, in axis order: distinct, and each on some argument. */
  readonly labels: readonly number[];
}

/**
 * How an input lies in memory, where that is not row-major in the program's dtype. Its `data` runs from the lowest
 * element that it reaches to the highest, so with negative strides element 0 is not the first.
 */
export interface StoredForm {
  /** One that promotes to the program's. */
  readonly dtype: DType;
  /** For each axis, in elements. Default: row-major. */
  readonly strides?: readonly number[];
}

/**
 * What a backend runs. Values 0 to `inputs.length - 1` are the inputs, and step k makes value
 * `inputs.length + k`. A value may be read by several steps. Every input and step is needed by an output.
 */
export interface Program {
  /** Of every value, except the inputs that have a stored form. */
  readonly dtype: DType;
  readonly semiring: Semiring;
  /** The size of each label. No label in use has size 0: those cases never reach a backend. */
  readonly sizes: readonly number[];
  /** The caller's name for each label, for messages. */
  readonly names: readonly Label[];
  /** The label of each axis of each input. A repeated label is a diagonal. */
  readonly inputs: readonly (readonly number[])[];
  /** By input. Only a backend with the trait `readsStoredForms` is given any. */
  readonly stored?: readonly (StoredForm | undefined)[];
  readonly steps: readonly Step[];
  /**
   * Distinct step results to return, each with the axis order of its step. A backend is free to lay
   * out every other step result as it likes.
   */
  readonly outputs: readonly number[];
}

export function labelsOf(program: Program, value: number): readonly number[] {
  const inputCount = program.inputs.length;
  return value < inputCount ? program.inputs[value] : program.steps[value - inputCount].labels;
}

/** For each value, the last step that reads it; `Infinity` for an output. */
export function lastUses(program: Program): number[] {
  const last = new Array<number>(program.inputs.length + program.steps.length).fill(-1);
  program.steps.forEach((step, index) => {
    for (const value of step.args) last[value] = index;
  });
  for (const value of program.outputs) last[value] = Infinity;
  return last;
}
