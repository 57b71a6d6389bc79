/** A label as the caller wrote it. Inside the library a label is an index into `Network.sizes`. */
export type Label = string | number;

/**
 * An equation bound to shapes. Ellipses and broadcasting end here: a size-1 axis that broadcasts has
 * a label of its own, so operand `t` always has the shape `shapeOf(inputs[t], sizes)`.
 */
export interface Network {
  /** The label of each axis of each operand. A label repeated within an operand is a diagonal. */
  readonly inputs: readonly (readonly number[])[];
  /** Distinct labels, each in at least one operand. */
  readonly output: readonly number[];
  /** The size of each label, which may be 0 or 1. */
  readonly sizes: readonly number[];
  /** The caller's name for each label. A broadcast axis shares the name of the long one. */
  readonly names: readonly Label[];
  /** The stored share of each operand's entries, if any is sparse. It scales the cost of the step that reads it. */
  readonly densities?: readonly number[];
}

export function shapeOf(labels: readonly number[], sizes: readonly number[]): number[] {
  return labels.map((label) => sizes[label]);
}

export function outputShape({ output, sizes }: Network): number[] {
  return shapeOf(output, sizes);
}

/** Elements in an array with these labels; `Infinity` past 1e308. */
export function sizeOf(labels: readonly number[], sizes: readonly number[]): number {
  let size = 1;
  for (const label of labels) size = sizes[label] === 0 ? 0 : size * sizes[label];
  return size;
}

/** One step in the caller's names: "ij,jk->ik", or with spaces where a name is longer than a character. */
export function formatStep(inputs: readonly (readonly Label[])[], output: readonly Label[]): string {
  const isLetter = (name: Label): boolean => typeof name === "string" && [...name].length === 1;
  const compact = output.every(isLetter) && inputs.every((term) => term.every(isLetter));
  return compact
    ? `${inputs.map((term) => term.join("")).join(",")}->${output.join("")}`
    : `${inputs.map((term) => term.join(" ")).join(", ")} -> ${output.join(" ")}`.trim();
}
