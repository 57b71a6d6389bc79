import type { MathScalarType, Matrix } from "mathjs";
import { popOptions } from "../api/arguments.js";
import { checkOptions, CONTRACT_CHECKS, type Checks } from "../api/options.js";
import { stepwise, type StepCompiler } from "../backends/stepwise.js";
import { elementCount, type Shape } from "../core/dense.js";
import { drive } from "../core/drive.js";
import { EinpathError, messageOf } from "../core/errors.js";
import { MAX_OPERANDS, overLimit } from "../core/limits.js";
import { shapeOf, sizeOf } from "../core/network.js";
import { SUM_PRODUCT } from "../core/semiring.js";
import { nest } from "../core/tensor.js";
import { SYNC } from "../engine/mode.js";
import type { PlanOptions } from "../engine/options.js";
import { plan, type Planned } from "../engine/planning.js";
import { callbackKernel, type Arithmetic } from "../kernels/js/callback.js";
import { operandSubject } from "../operands/inputs.js";
import type { Operand } from "../operands/read.js";
import type { Equation } from "../parser/equation.js";
import { footprintOf } from "../program/footprint.js";
import { loopsOf } from "../program/loops.js";
import { lower } from "../program/lower.js";
import { labelsOf } from "../program/program.js";
import { convert, convertOperands, promotedKind, readEntries } from "./entries.js";
import { checkInstance, type MathInstance, type Mathjs } from "./instance.js";

type NestedEntries = MathScalarType | boolean | readonly NestedEntries[];
type ExactOperand = NestedEntries | Operand;
type ExactArguments = ExactOperand[] | [...operands: ExactOperand[], options: PlanOptions | undefined];

const PLAN_OPTIONS = ["labels", "optimize", "minimize", "seed", "trials", "timeLimitMs"];
const EXACT_CHECKS: Checks = /* @__PURE__ */ Object.fromEntries(
  /* @__PURE__ */ [...PLAN_OPTIONS, "threads", "signal", "onProgress"].map((name) => [name, CONTRACT_CHECKS[name]]),
);

/** Each entry is an object on the JavaScript heap, and running out of heap ends the process. */
const MAX_LIVE_ENTRIES = 10_000_000;

const NATIVE: Arithmetic<number> = { add: (a, b) => a + b, mul: (a, b) => a * b };

/**
 * Evaluates an einsum in the arithmetic of mathjs, along the path with the fewest multiply-adds. Entries are
 * first promoted to the widest kind among them: number, bigint, Fraction, BigNumber, Complex. A Unit stays a Unit.
 *
 * @example
 * contractExact(math, "i,i", [math.fraction(1, 2), math.fraction(1, 3)], [1, 1]); // the Fraction 5/6
 */
export function contractExact(
  math: MathInstance,
  equation: Equation,
  ...args: ExactArguments
): Matrix<MathScalarType> | MathScalarType;
export function contractExact(math: unknown, equation: unknown, ...args: unknown[]): unknown {
  const instance = checkInstance(math);
  const options = popOptions(args);
  return evaluateExact(instance, equation, args, options, "contractExact");
}

export function evaluateExact(
  math: Mathjs,
  equation: unknown,
  given: readonly unknown[],
  givenOptions: unknown,
  caller: string,
): unknown {
  const options = checkOptions<PlanOptions>(givenOptions, EXACT_CHECKS, caller);
  if (given.length > MAX_OPERANDS) throw overLimit("The call", MAX_OPERANDS, "operands");
  const operands = given.map((operand, index) => readEntries(operand, operandSubject(index)));
  const { network, schedule } = drive(plan(SYNC, equation, operands, options, {})) as Planned;
  const shape = shapeOf(network.output, network.sizes);

  // The steps do not depend on the dtype, which here serves only to count entries.
  const program = lower(network, schedule, "float64", SUM_PRODUCT);
  const isEmpty = network.sizes.includes(0);
  const live = isEmpty
    ? elementCount(shape.map((size) => size || 1))
    : footprintOf(program).peak / Float64Array.BYTES_PER_ELEMENT;
  if (live > MAX_LIVE_ENTRIES) throw overLimit("This contraction", MAX_LIVE_ENTRIES, "entries in memory at once");

  const { kind, hasUnits } = promotedKind(operands);
  if (isEmpty) return toMathjs(math, new Array(elementCount(shape)).fill(convert(math, 0, kind)), shape);
  const isNative = !hasUnits && (kind === "number" || kind === "bigint");
  const steps = stepCompiler(isNative ? NATIVE : arithmeticOf(math));
  const [values] = stepwise(steps, program).run(convertOperands(math, operands, kind), options) as unknown[][];
  return toMathjs(math, values, shape);
}

function arithmeticOf(math: Mathjs): Arithmetic<unknown> {
  const explaining = (verb: string, operate: Mathjs["add"]) => (a: unknown, b: unknown) => {
    try {
      return operate(a, b);
    } catch (cause) {
      throw new EinpathError("operand", `mathjs cannot ${verb} ${a} and ${b}: ${messageOf(cause)}`, { cause });
    }
  };
  return { add: explaining("add", math.add), mul: explaining("multiply", math.multiply) };
}

function stepCompiler(arithmetic: Arithmetic<unknown>): StepCompiler<unknown[]> {
  return {
    compileStep(program, step) {
      const [a, b = []] = step.args.map((value) => labelsOf(program, value));
      const kernel = callbackKernel(loopsOf(a, b, step.labels, program.sizes), arithmetic);
      return (x, y) => {
        const result = new Array<unknown>(sizeOf(step.labels, program.sizes));
        kernel(x, y, result);
        return result;
      };
    },
  };
}

/** A scalar or a matrix; nested arrays for an instance that has no matrices. */
function toMathjs({ DenseMatrix }: Mathjs, values: unknown[], shape: Shape): unknown {
  if (shape.length === 0) return values[0];
  const data = nest(shape, (index) => values[index]) as unknown[];
  return DenseMatrix ? new DenseMatrix({ data, size: shape.slice() }) : data;
}
