import type { Dense } from "../../core/dense.js";
import { isSparse } from "../../core/sparse.js";
import { labelStrides } from "../../program/loops.js";
import { labelsOf, type Program } from "../../program/program.js";
import { arithmeticOf } from "./arithmetic.js";

/**
 * A value for every label that attains a scalar maximum or minimum, given every input and step result.
 * From the last step down, each step picks its best term among those that agree with the choices above
 * it. A label is chosen once, by the step that sums it, so tied optima are never mixed. `chooseSparse` does the
 * same for a step, by its index, that reads a sparse matrix.
 */
export function backtrack(
  program: Program,
  values: readonly Dense[],
  chooseSparse?: (step: number, assignment: number[]) => void,
): number[] {
  const { sizes } = program;
  const { add, mul } = arithmeticOf(program.semiring, program.dtype);
  const assignment = sizes.map(() => 0);

  for (let step = program.steps.length - 1; step >= 0; step--) {
    const { args, labels } = program.steps[step];
    if (args.some((arg) => isSparse(values[arg]))) {
      chooseSparse!(step, assignment);
      continue;
    }
    const strides = args.map((arg) => labelStrides(labelsOf(program, arg), sizes));
    const summed = [...new Set(strides.flatMap((ofArg) => [...ofArg.keys()]))].filter(
      (label) => !labels.includes(label),
    );
    const [a, b] = args.map((arg) => values[arg].data);
    const [stepsA, stepsB] = [0, 1].map((arg) => summed.map((label) => strides[arg]?.get(label) ?? 0));
    let [atA, atB] = [0, 1].map((arg) =>
      labels.reduce((offset, label) => offset + assignment[label] * (strides[arg]?.get(label) ?? 0), 0),
    );

    const index = summed.map(() => 0);
    let best: unknown;
    for (let axis = 0; axis >= 0;) {
      const term = b ? mul(a[atA], b[atB]) : a[atA];
      if (best === undefined || !Object.is(add(best, term), best)) {
        best = term;
        summed.forEach((label, position) => (assignment[label] = index[position]));
      }
      for (axis = summed.length - 1; axis >= 0; axis--) {
        const turns = ++index[axis] < sizes[summed[axis]] ? 1 : 1 - index[axis];
        atA += turns * stepsA[axis];
        atB += turns * stepsB[axis];
        if (turns === 1) break;
        index[axis] = 0;
      }
    }
  }
  return assignment;
}
