import type { Fraction } from "mathjs";
import { elementCount, type Shape } from "../core/dense.js";
import { describe, EinpathError, messageOf } from "../core/errors.js";
import { scalarAt, type Complex } from "../core/tensor.js";
import { isMathjsMatrix, readMathjsWith } from "../operands/foreign.js";
import { operandSubject } from "../operands/inputs.js";
import { dtypeOfScalar, rowsOf } from "../operands/nested.js";
import { readOperand } from "../operands/read.js";
import type { Mathjs } from "./instance.js";

/** An operand as a row-major list of values of any kind. */
interface Entries {
  readonly shape: Shape;
  readonly values: readonly unknown[];
}

/** From narrow to wide. A Unit is none of these: it keeps its own kind of value, and mathjs combines it. */
const KINDS = ["number", "bigint", "Fraction", "BigNumber", "Complex"] as const;
type Kind = (typeof KINDS)[number];

function kindOfEntry(value: unknown): Kind | "Unit" | undefined {
  if (typeof value === "number" || typeof value === "boolean") return "number";
  if (typeof value === "bigint") return "bigint";
  if (typeof value !== "object" || value === null) return undefined;
  // mathjs marks its classes on their prototypes, so a value of any instance is known, and a JSON copy is not.
  const marks = Object.getPrototypeOf(value) ?? {};
  if (marks.isFraction) return "Fraction";
  if (marks.isBigNumber) return "BigNumber";
  if (marks.isUnit) return "Unit";
  return dtypeOfScalar(value) && "Complex";
}

/** Reads a matrix, nested arrays or a scalar of mathjs values, or any operand that `contract` takes. */
export function readEntries(operand: unknown, subject: string): Entries {
  if (isMathjsMatrix(operand)) return readMathjsWith(flatten, operand, subject);
  if (typeof operand !== "object" || Array.isArray(operand) || kindOfEntry(operand)) return flatten(operand, subject);
  const dense = readOperand(operand, subject);
  const values = Array.from({ length: elementCount(dense.shape) }, (_, index) => scalarAt(dense, index));
  return { shape: dense.shape, values };
}

function flatten(nested: unknown, subject: string): Entries {
  const { shape, rows } = rowsOf(nested, subject);
  const values = rows.flatMap((row) => Array.from(row));
  const bad = values.findIndex((value) => !kindOfEntry(value));
  if (bad < 0) return { shape, values };
  throw new EinpathError(
    "operand",
    `${subject} ${holding(values[bad], shape, bad)}. ` +
      "An entry is a number, a bigint, a boolean, a Fraction, a BigNumber, a Complex or a Unit.",
  );
}

function holding(value: unknown, shape: Shape, flatIndex: number): string {
  let index = "";
  for (let axis = shape.length - 1, rest = flatIndex; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
    index = `[${rest % shape[axis]}]${index}`;
  }
  return index ? `has ${describe(value)} at ${index}` : `is ${describe(value)}`;
}

/**
 * The widest kind among the entries. Converting to it first keeps the result from depending on the path:
 * left to itself, mathjs rounds a bigint times a number to a number.
 */
export function promotedKind(operands: readonly Entries[]): { kind: Kind; hasUnits: boolean } {
  const found = new Set<string | undefined>();
  let allWhole = true;
  for (const { values } of operands) {
    for (const value of values) {
      found.add(kindOfEntry(value));
      if (typeof value === "number" && !Number.isInteger(value)) allWhole = false;
    }
  }
  const widest = KINDS.findLast((kind) => found.has(kind)) ?? "number";
  return { kind: widest === "bigint" && !allWhole ? "Fraction" : widest, hasUnits: found.has("Unit") };
}

export function convertOperands(math: Mathjs, operands: readonly Entries[], kind: Kind): unknown[][] {
  return operands.map(({ shape, values }, operand) =>
    values.map((value, index) => {
      try {
        return convert(math, value, kind);
      } catch (cause) {
        const problem = `${operandSubject(operand)} ${holding(value, shape, index)}, which cannot become a ${kind}`;
        throw new EinpathError("operand", `${problem}: ${messageOf(cause)}`, { cause });
      }
    }),
  );
}

/** An entry as a value of `kind`, which is no narrower than its own. */
export function convert(math: Mathjs, entry: unknown, kind: Kind): unknown {
  const value = typeof entry === "boolean" ? Number(entry) : entry;
  const own = kindOfEntry(value);
  if (own === "Unit" || (own === kind && kind !== "Complex")) return value;
  if (kind === "number" || kind === "bigint") return BigInt(value as number);
  if (!math[kind]) throw new Error(`This mathjs instance has no ${kind}.`);
  if (kind === "Complex") {
    const { re, im } = own === kind ? (value as Complex) : { re: Number(value), im: 0 };
    return new math.Complex!(re, im);
  }
  if (own === "Fraction") {
    const { s, n, d } = value as Fraction;
    return new math.BigNumber!(String(s * n)).div(String(d));
  }
  const whole = (n: bigint): unknown => (kind === "Fraction" ? new math.Fraction!(n) : new math.BigNumber!(String(n)));
  if (own === "bigint" || Number.isSafeInteger(value)) return whole(BigInt(value as bigint));
  // The implicit conversion of mathjs refuses a number that looks rounded, such as Math.PI.
  return math.multiply(whole(1n), value);
}
