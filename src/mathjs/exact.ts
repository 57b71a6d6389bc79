import type { MathScalarType, Matrix } from "mathjs";
import { popOptions } from "../api/arguments.js";
import { checkOptions, CONTRACT_CHECKS, type Checks } from "../api/options.js";
import { elementCount, type Shape } from "../core/dense.js";
import { EinpathError, messageOf } from "../core/errors.js";
import { outputShape } from "../core/network.js";
import { SUM_PRODUCT } from "../core/semiring.js";
import { nest } from "../core/tensor.js";
import { regrouped, resultShape } from "../engine/grouping.js";
import { SYNC } from "../engine/mode.js";
import type { PlanOptions } from "../engine/options.js";
import { plan, type Planned } from "../engine/planning.js";
import type { ScalarOperations } from "../kernels/js/callback.js";
import { operandSubject, readEach } from "../operands/inputs.js";
import type { Operand } from "../operands/read.js";
import type { Equation } from "../parser/equation.js";
import { lower } from "../program/lower.js";
import { convert, convertOperands, promotedKind, readEntries } from "./entries.js";
import { checkInstance, type MathInstance, type Mathjs } from "./instance.js";
import { peakEntries, runSlices, slicingOf } from "./slices.js";

type NestedEntries = MathScalarType | boolean | readonly NestedEntries[];
type ExactOperand = NestedEntries | Operand;
type ExactArguments = ExactOperand[] | [...operands: ExactOperand[], options: PlanOptions | undefined];

const PLAN_OPTIONS = [
  "labels",
  "sizes",
  "optimize",
  "minimize",
  "seed",
  "trials",
  "timeLimitMs",
  "maxIntermediateSize",
];
const EXACT_CHECKS: Checks = /* @__PURE__ */ Object.fromEntries(
  /* @__PURE__ */ [...PLAN_OPTIONS, "threads", "signal", "onProgress"].map((name) => [name, CONTRACT_CHECKS[name]]),
);

/** Each entry is an object on the JavaScript heap, and running out of heap ends the process. */
const MAX_LIVE_ENTRIES = 10_000_000;

const NATIVE: ScalarOperations<number> = { add: (a, b) => a + b, mul: (a, b) => a * b };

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
  const operands = readEach(given, (operand, index) => readEntries(operand, operandSubject(index)));
  const planned = plan(SYNC, equation, operands, options, {}) as Planned;
  const { network, schedule, grouping } = planned;
  const shape = resultShape(planned);

  checkEntries(
    "The result",
    elementCount(shape.map((size) => size || 1)),
    "Slicing cannot shrink it: compute it in parts.",
  );
  const slicing = network.sizes.includes(0)
    ? undefined
    : slicingOf(lower(network, schedule, "float64", SUM_PRODUCT), schedule.sliced);
  if (slicing)
    checkEntries(
      "This contraction",
      peakEntries(slicing),
      `Pass ${slicing.count > 1 ? "a smaller " : ""}maxIntermediateSize to run it in smaller slices.`,
    );

  const { kind, hasUnits } = promotedKind(operands);
  if (!slicing) return toMathjs(math, new Array(elementCount(shape)).fill(convert(math, 0, kind)), shape);
  const isNative = !hasUnits && (kind === "number" || kind === "bigint");
  const arithmetic = isNative ? NATIVE : arithmeticOf(math);
  const values = runSlices(slicing, arithmetic, convertOperands(math, operands, kind), options);
  if (!grouping?.isRepeated) return toMathjs(math, values, shape);
  const positions = regrouped(
    { data: Int32Array.from(values.keys()), shape: outputShape(network), dtype: "int32" },
    planned,
  );
  return toMathjs(
    math,
    Array.from(positions.data as Int32Array, (at) => values[at]),
    shape,
  );
}

function checkEntries(subject: string, count: number, remedy: string): void {
  if (count <= MAX_LIVE_ENTRIES) return;
  const [needed, limit] = [count, MAX_LIVE_ENTRIES].map((number) => number.toLocaleString("en-US"));
  throw new EinpathError(
    "limit",
    `${subject} needs ${needed} entries in memory at once, but the limit is ${limit}. ${remedy}`,
  );
}

function arithmeticOf(math: Mathjs): ScalarOperations<unknown> {
  const explaining = (verb: string, operate: Mathjs["add"]) => (a: unknown, b: unknown) => {
    try {
      return operate(a, b);
    } catch (cause) {
      throw new EinpathError("operand", `mathjs cannot ${verb} ${a} and ${b}: ${messageOf(cause)}`, { cause });
    }
  };
  return { add: explaining("add", math.add), mul: explaining("multiply", math.multiply) };
}

/** A scalar or a matrix; nested arrays for an instance that has no matrices. */
function toMathjs({ DenseMatrix }: Mathjs, values: unknown[], shape: Shape): unknown {
  if (shape.length === 0) return values[0];
  const data = nest(shape, (index) => values[index]) as unknown[];
  return DenseMatrix ? new DenseMatrix({ data, size: shape.slice() }) : data;
}
