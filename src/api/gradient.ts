import { copyOf, elementCount, filled, formatShape, sameList, zeros, type Dense } from "../core/dense.js";
import { isComplex, isInteger, partsOf, promote, realPartOf, type DType } from "../core/dtype.js";
import { describe, EinpathError } from "../core/errors.js";
import { shapeOf } from "../core/network.js";
import { isSumProduct } from "../core/semiring.js";
import { entriesOf, isSparse, withEntries } from "../core/sparse.js";
import type { Tensor } from "../core/tensor.js";
import { compiledFor, planRequest, requestOf, runWithSparse, type Request } from "../engine/evaluate.js";
import { SYNC } from "../engine/mode.js";
import type { ContractOptions } from "../engine/options.js";
import { deliver, readOut } from "../engine/out.js";
import type { Planned } from "../engine/planning.js";
import { spread } from "../kernels/js/spread.js";
import { cast } from "../operands/cast.js";
import { readOperand, type Operand, type SparseOperand } from "../operands/read.js";
import { SparseMatrix } from "../operands/sparse/matrix.js";
import { gather } from "../operands/strided.js";
import { withAdjoints } from "../program/adjoints.js";
import { checkResultsFit } from "../program/footprint.js";
import { labelsOf } from "../program/program.js";
import { maskAdjoints } from "../program/sparse.js";
import { popOptions } from "./arguments.js";
import type { Arguments, OneForEachTerm } from "./contract.js";
import type { CheckedEquation } from "./equation-types.js";
import { checkOptions, CONTRACT_CHECKS, must } from "./options.js";

type DenseOperand = Exclude<Operand, SparseOperand>;

interface GradientOptions extends ContractOptions {
  /** The weight of each element of the result, in the result's shape. Default: all ones. */
  readonly cotangent?: Operand;
  /** The positions of the operands to differentiate by. Default: all. */
  readonly wrt?: readonly number[];
}

interface Gradients<Each = Tensor> {
  readonly value: Tensor;
  /** In the order of `wrt`, each with its operand's shape. A sparse operand's is sparse, with the same pattern. */
  readonly gradients: Each[];
}

/**
 * The value of a contraction and its derivative by each operand, in one reverse pass over the same tree.
 * Complex derivatives are conjugated, as in PyTorch. Under "log-sum-exp" they are the marginals.
 *
 * @example
 * gradient("i,i->", [1, 2], [3, 4]).gradients[0].toArray(); // [3, 4]
 */
export function gradient<Head extends string, Tail extends string, Length>(
  equation: CheckedEquation<Head, Tail>,
  ...args: Arguments<GradientOptions, DenseOperand> & OneForEachTerm<`${Head}${Tail}`, Length, GradientOptions>
): Gradients;
export function gradient<Head extends string, Tail extends string, Length>(
  equation: CheckedEquation<Head, Tail>,
  ...args: Arguments<GradientOptions> & OneForEachTerm<`${Head}${Tail}`, Length, GradientOptions>
): Gradients<Tensor | SparseMatrix>;
export function gradient(equation: unknown, ...args: unknown[]): Gradients<Tensor | SparseMatrix> {
  const checks = { ...CONTRACT_CHECKS, cotangent: () => {}, wrt: must("a list of operand positions", Array.isArray) };
  const options = checkOptions<GradientOptions>(popOptions(args), checks, "gradient");
  const given = options.cotangent === undefined ? undefined : readOperand(options.cotangent, COTANGENT);
  const request = differentiable(requestOf(SYNC, args, options), given);
  const planned = planRequest(equation, request) as Planned;
  const wrt = readWrt(options.wrt, args.length);

  const shape = shapeOf(planned.network.output, planned.network.sizes);
  if (given && !sameList(given.shape, shape)) {
    throw new EinpathError(
      "shape",
      `The cotangent has shape ${formatShape(given.shape)}, but the result has ${formatShape(shape)}.`,
    );
  }
  const out = readOut(options.out, shape, request.dtype);
  checkResultsFit(compiledFor(planned, request).program);
  const cotangent = given ? cast(given, request.dtype, COTANGENT) : filled(shape, request.dtype, 1);
  const distinct = [...new Set(wrt)];
  const pass = isSumProduct(request.semiring) ? productPass : logPass;
  const { value, adjoints } = pass(planned, request, distinct, cotangent);

  const unused = new Map(distinct.map((operand, index) => [operand, adjoints[index]]));
  const gradients = wrt.map((operand) => {
    const adjoint = unused.get(operand)!;
    const own = distinct.length < wrt.length ? copyOf(adjoint) : adjoint;
    const matrix = request.operands[operand];
    return isSparse(matrix) ? new SparseMatrix(withEntries(matrix, own)) : (deliver(own) as Tensor);
  });
  return { value: deliver(value, out, options) as Tensor, gradients };
}

const COTANGENT = "The cotangent";

function differentiable(request: Request, cotangent: Dense | undefined): Request {
  const { semiring = "sum-product", dtype: asked } = request.options;
  if (semiring !== "sum-product" && semiring !== "log-sum-exp") {
    throw new EinpathError(
      "unsupported",
      `gradient needs the semiring "sum-product" or "log-sum-exp". For a best assignment, use argContract.`,
    );
  }
  if (request.dtype === "bool") throw new EinpathError("unsupported", "bool has no derivative. Pass a numeric dtype.");
  // Floats keep their precision whatever the cotangent is written in, but integers could not hold a fraction.
  const widens = cotangent && asked === undefined && isInteger(request.dtype);
  return widens ? { ...request, dtype: promote(request.dtype, cotangent.dtype) } : request;
}

function readWrt(wrt: readonly number[] | undefined, count: number): number[] {
  const positions = wrt ? Array.from(wrt) : Array.from({ length: count }, (_, position) => position);
  for (const position of positions) {
    if (Number.isInteger(position) && position >= 0 && position < count) continue;
    throw new EinpathError(
      "option",
      `Option wrt has ${describe(position)}, but operands are numbered 0 to ${count - 1}.`,
    );
  }
  return positions;
}

interface Pass {
  readonly value: Dense;
  readonly adjoints: Dense[];
}

/**
 * Runs the value and the adjoints in the request's semiring. Each adjoint has its operand's shape, and `rest` off a
 * diagonal. A sparse operand's is the vector of its stored entries.
 */
function reversePass(planned: Planned, request: Request, wrt: number[], seed: Dense, rest: number): Pass {
  const sparse = request.operands.map(isSparse);
  const variant = `adjoints ${wrt} ${sparse.includes(true) && sparse}`;
  const contraction = compiledFor(planned, request, variant, (forward) =>
    maskAdjoints(withAdjoints(forward, wrt), wrt, sparse),
  );
  const { program } = contraction;
  const [value, ...results] = runWithSparse(contraction, request, [...request.operands, seed]);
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

function productPass(planned: Planned, request: Request, wrt: number[], cotangent: Dense): Pass {
  if (!isComplex(request.dtype)) return reversePass(planned, request, wrt, cotangent, 0);
  // PyTorch's gradient is conj(J)ᵀv, which is the conjugate of Jᵀconj(v). A real operand takes its real part.
  const { value, adjoints } = reversePass(planned, request, wrt, conjugate(copyOf(cotangent)), 0);
  const forOperand = (adjoint: Dense, dtype: DType): Dense =>
    isComplex(dtype) ? conjugate(adjoint) : realPart(adjoint);
  return { value, adjoints: adjoints.map((adjoint, index) => forOperand(adjoint, request.operands[wrt[index]].dtype)) };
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

/**
 * The derivative by an entry x is Σ cotangent · exp(x + outside - value), where `outside` is the adjoint
 * in the log semiring (the inside-outside algorithm; Eisner, 2016). A logarithm has no sign, so the
 * cotangent's positive and negative parts each take a pass.
 */
function logPass(planned: Planned, request: Request, wrt: number[], cotangent: Dense): Pass {
  const { dtype } = request;
  const weights = cotangent.data as Float64Array;
  const stored = wrt.map((position) => {
    const operand = request.operands[position] as Dense;
    return isSparse(operand) ? entriesOf(operand) : operand;
  });
  const totals = stored.map(({ shape }) => zeros(shape, dtype));
  const accumulate = (adjoints: Dense[], weight: number, shift: number): void => {
    stored.forEach((operand, index) => {
      const entries = cast(operand, dtype, "An operand").data as Float64Array;
      const [total, outside] = [totals[index].data, adjoints[index].data] as Float64Array[];
      for (let i = 0; i < total.length; i++) total[i] += weight * Math.exp(entries[i] + outside[i] - shift);
    });
  };

  // One result can be divided out afterwards, which saves the forward pass that several need first.
  if (weights.length === 1) {
    const { value, adjoints } = reversePass(planned, request, wrt, zeros(cotangent.shape, dtype), -Infinity);
    if (value.data[0] !== -Infinity) accumulate(adjoints, weights[0], value.data[0] as number);
    return { value, adjoints: totals };
  }
  const [value] = runWithSparse(compiledFor(planned, request), request, request.operands);
  const logs = value.data as Float64Array;
  for (const sign of [1, -1]) {
    const counts = (weight: number, i: number): boolean => !(sign * weight <= 0) && logs[i] !== -Infinity;
    if (!weights.some(counts)) continue;
    const data = weights.map((weight, i) => (counts(weight, i) ? Math.log(sign * weight) - logs[i] : -Infinity));
    accumulate(reversePass(planned, request, wrt, { ...cotangent, data }, -Infinity).adjoints, sign, 0);
  }
  return { value, adjoints: totals };
}
