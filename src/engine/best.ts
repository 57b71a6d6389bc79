// Where a contraction to a scalar attains its optimum.
import { filled, stridesOf, type Dense } from "../core/dense.js";
import { shapeOf } from "../core/network.js";
import { isSource } from "../core/source.js";
import { isSparse } from "../core/sparse.js";
import { backtrack } from "../kernels/js/backtrack.js";
import { castOperands } from "../operands/inputs.js";
import { gather } from "../operands/strided.js";
import { lower } from "../program/lower.js";
import type { Program } from "../program/program.js";
import { Contraction } from "./contraction.js";
import { compiledFor, runInMemory, type Request } from "./evaluate.js";
import type { Planned } from "./planning.js";
import { logarithms, productOf, rangeOf, staysInRange } from "./products.js";
import { semiringOf } from "./semirings.js";

interface Best {
  readonly value: Dense;
  /** By label. */
  readonly indices: number[];
}

/** Products that could leave the dtype's range would tie at 0 or ∞, or wrap, so their logarithms are compared. */
export function findBest(planned: Planned, request: Request): Best {
  const { dtype, options } = request;
  const search = planned.schedule.sliced.length > 0 ? bestOfSlices : bestOf;
  if (
    options.semiring !== "max-product" ||
    request.operands.some((operand) => isSource(operand) || isSparse(operand))
  ) {
    return search(planned, request);
  }
  const operands = castOperands(request.operands as Dense[], dtype);
  const ranges = operands.map(rangeOf);
  if (staysInRange(ranges, dtype)) return search(planned, request);

  const logs = operands.map((operand, at) => logarithms(operand, ranges[at].most));
  const { indices } = search(planned, {
    ...request,
    operands: logs,
    identities: logs,
    options: { ...options, cache: undefined },
    dtype: "float64",
    semiring: semiringOf("max-plus"),
  });
  const factors = operands.map((operand, at) => operand.data[offsetOf(operand, planned.network.inputs[at], indices)]);
  return { value: filled([], dtype, productOf(factors, dtype)), indices };
}

function bestOf(planned: Planned, request: Request): Best {
  const keepAll = (program: Program): Program => ({
    ...program,
    outputs: program.steps.map((_, index) => program.inputs.length + index),
  });
  const contraction = compiledFor(planned, request, "every step", keepAll);
  const results = runInMemory(contraction, request, request.operands);
  const operands = castOperands(request.operands as Dense[], request.dtype);
  return { value: results[results.length - 1], indices: backtrack(contraction.program, [...operands, ...results]) };
}

/** Finds each slice's optimum, by keeping the sliced labels as the output, then backtracks within the best slice. */
function bestOfSlices({ network, schedule }: Planned, request: Request): Best {
  const { sliced, tree } = schedule;
  const program = lower({ ...network, output: sliced }, schedule, request.dtype, request.semiring);
  const [optima] = runInMemory(new Contraction(request.backend, program, sliced), request, request.operands);
  const fixed = backtrack({ ...program, inputs: [sliced], steps: [{ args: [0], labels: [] }] }, [optima]);

  const sizes = network.sizes.map((size, label) => (sliced.includes(label) ? 1 : size));
  const operands = (request.operands as Dense[]).map((operand, index) => {
    const labels = network.inputs[index];
    const view = { ...operand, shape: shapeOf(labels, sizes) };
    return gather(view, stridesOf(operand.shape), offsetOf(operand, labels, fixed));
  });
  const slice: Planned = { network: { ...network, sizes }, schedule: { tree, sliced: [] }, compiled: [] };
  const options = { ...request.options, cache: undefined, onProgress: undefined };
  const { value, indices } = bestOf(slice, { ...request, operands, options });
  return { value, indices: indices.map((index, label) => index + fixed[label]) };
}

function offsetOf({ shape }: Dense, labels: readonly number[], indices: readonly number[]): number {
  return labels.reduce((offset, label, axis) => offset * shape[axis] + indices[label], 0);
}
