// The reverse pass of a gradient, as one run of a program with more steps.
import { copyOf, elementCount, gather, type Dense, type Stored } from "../core/dense.js";
import type { Task } from "../core/drive.js";
import { isComplex, partsOf, realPartOf, type DType } from "../core/dtype.js";
import { isSumProduct } from "../core/semiring.js";
import { isSparse } from "../core/sparse.js";
import { spread } from "../kernels/js/spread.js";
import { withAdjoints } from "../program/adjoints.js";
import { maskAdjoints } from "../program/arrange.js";
import { labelsOf } from "../program/program.js";
import { compiledFor, runInMemory, type Request } from "./evaluate.js";
import type { Planned } from "./planning.js";

export interface Pass {
  readonly value: Dense;
  readonly adjoints: Dense[];
}

/**
 * Runs the value and the adjoints in the request's semiring. Each adjoint has its operand's shape, and `rest` off a
 * diagonal. A sparse operand's is the vector of its stored entries.
 */
export function* reversePass(
  planned: Planned,
  request: Request,
  wrt: number[],
  seed: Stored,
  rest: number,
  out?: Dense,
): Task<Pass> {
  const sparse = request.operands.map(isSparse);
  const variant = `adjoints ${wrt} ${sparse.includes(true) && sparse}`;
  const contraction = compiledFor(planned, request, variant, (forward) =>
    maskAdjoints(withAdjoints(forward, wrt), wrt, sparse),
  );
  const { program } = contraction;
  const [value, ...results] = yield* runInMemory(contraction, request, [...request.operands, seed], out);
  const adjoints = wrt.map((operand, index) =>
    sparse[operand]
      ? results[index]
      : spread(
          results[index],
          labelsOf(program, program.outputs[index + 1]),
          program.inputs[operand],
          program.sizes,
          rest,
        ),
  );
  return { value, adjoints };
}

/** The value may be written in `out`. */
export function* productPass(
  planned: Planned,
  request: Request,
  wrt: number[],
  cotangent: Stored,
  out?: Dense,
): Task<Pass> {
  if (!isComplex(request.dtype)) return yield* reversePass(planned, request, wrt, cotangent, 0, out);
  // PyTorch's gradient is conj(J)ᵀv, which is the conjugate of Jᵀconj(v). A real operand takes its real part.
  const seed = keepsNoCopies(request) ? conjugateView(cotangent) : conjugate(copyOf(cotangent));
  const { value, adjoints } = yield* reversePass(planned, request, wrt, seed, 0, out);
  const forOperand = (adjoint: Dense, dtype: DType): Dense =>
    isComplex(dtype) ? conjugate(adjoint) : realPart(adjoint);
  return { value, adjoints: adjoints.map((adjoint, index) => forOperand(adjoint, request.operands[wrt[index]].dtype)) };
}

/**
 * Whether the value goes straight to `out`, and the cotangent is read as it lies. A runner is sent whole arrays, by
 * which it finds its checkpoints.
 */
export function keepsNoCopies({ options, semiring }: Request): boolean {
  return options.maxMemoryBytes !== undefined && !options.runner && isSumProduct(semiring);
}

function conjugateView(array: Stored): Stored {
  return isComplex(array.dtype) ? { ...array, encoding: array.encoding ? undefined : "conjugate" } : array;
}

function conjugate(tensor: Dense): Dense {
  const data = tensor.data as Float64Array;
  for (let i = 1; i < data.length; i += 2) data[i] = 0 - data[i];
  return tensor;
}

function realPart({ data, shape, dtype }: Dense): Dense {
  const parts = { data, shape: [elementCount(shape)], dtype: realPartOf(dtype) };
  return { ...gather(parts, [partsOf(dtype)], 0), shape };
}
