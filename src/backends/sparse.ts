// How a backend runs a program with sparse inputs: each run of dense steps as a program of its own, and each step
// between them on a sparse kernel.
import type { Dense } from "../core/dense.js";
import { andThen, drive, settle } from "../core/drive.js";
import { shapeOf } from "../core/network.js";
import { storedIn, type Sparse } from "../core/sparse.js";
import { contractEntries, plainSpeed } from "../kernels/sparse/plain.js";
import type { SparseKernels } from "../kernels/sparse/seam.js";
import { arrangeSparse, stepKind } from "../program/arrange.js";
import type { Speed } from "../program/cost.js";
import { runStages, stagesBy } from "../program/cut.js";
import type { Program } from "../program/program.js";
import type { Backend, Executable } from "./backend.js";
import { withConstantInputs } from "./stepwise.js";

/** A dense backend that takes sparse operands too. */
export function withSparse(dense: Backend<Dense>, kernels?: SparseKernels): Backend<Dense> {
  const speed: Speed = (arithmetic, kind = "dense") =>
    kind === "dense"
      ? dense.traits.speed(arithmetic)
      : (kernels?.speed(arithmetic, kind) ?? plainSpeed(arithmetic, kind));
  return {
    ...dense,
    traits: { ...dense.traits, speed, takesSparse: true },
    divideRows: kernels?.divideRows,
    compile: (program, constants) =>
      program.sparse
        ? compileMixed(dense, kernels, arrangeSparse(program), constants)
        : dense.compile(program, constants),
  };
}

function compileMixed(
  dense: Backend<Dense>,
  kernels: SparseKernels | undefined,
  program: Program,
  constants: ReadonlyMap<number, Dense> = new Map(),
): Executable<Dense> {
  const isDense = program.steps.map((step) => stepKind(program, step) === "dense");
  let group = 0;
  const groups = isDense.map((_, index) => (isDense[index] && isDense[index - 1] ? group : ++group));
  const stages = stagesBy(program, groups);
  const executables = stages.map(({ program: part, sources }) => {
    const fixed = new Map(sources.flatMap((value, at) => (constants.has(value) ? [[at, constants.get(value)!]] : [])));
    return part.sparse ? compileSparseStep(kernels, part, fixed) : dense.compile(part, fixed.size ? fixed : undefined);
  });
  return {
    run(inputs, control, into) {
      const all = withConstantInputs(program.inputs.length, inputs, constants);
      const running = runStages(stages, all, program.outputs, (index, values) => {
        control.signal?.throwIfAborted();
        const { sources, keep } = stages[index];
        const variables = values.filter((_, at) => !constants.has(sources[at]));
        const endsInOutput = index === stages.length - 1 && keep[0] === program.outputs[0];
        return settle(executables[index].run(variables, control, endsInOutput ? into : undefined));
      });
      return drive(running);
    },
    dispose: () => executables.forEach((executable) => executable.dispose?.()),
  };
}

function compileSparseStep(
  kernels: SparseKernels | undefined,
  program: Program,
  constants: ReadonlyMap<number, Dense>,
): Executable<Dense> {
  const { dtype, semiring, sizes, inputs, steps } = program;
  const [{ args, labels, mask }] = steps;
  const kind = stepKind(program, steps[0]);
  const terms = args.map((arg) => inputs[arg]);
  const fixed = args.map((arg) => constants.get(arg));
  const kernel = kernels?.speed(program, kind)
    ? kernels.compile({ kind, terms, labels, sizes, dtype, semiring }, fixed)
    : undefined;
  return {
    run(variables, control, into) {
      const values = withConstantInputs(inputs.length, variables, constants) as Sparse[];
      const operands = args.map((arg) => values[arg]);
      const pattern = mask === undefined ? undefined : values[mask].pattern;
      return andThen(kernel?.run(operands, pattern ?? operands[0].pattern, control, into?.data), (data) => {
        if (data) return [{ data, shape: pattern ? [storedIn(pattern)] : shapeOf(labels, sizes), dtype }];
        const [a, b = { labels: [] }] = terms.map((labels, side) => ({ labels, pattern: operands[side].pattern }));
        return [contractEntries([a, b, { labels, pattern }], operands[0].data, operands[1]?.data, program)];
      });
    },
    dispose: () => kernel?.dispose?.(),
  };
}
