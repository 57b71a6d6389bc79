import { bandsOf, subview } from "../core/boxes.js";
import { checkChoice } from "../core/choices.js";
import { copyOf, isContiguous } from "../core/dense.js";
import { isComplex, isFloat, type Data, type DType } from "../core/dtype.js";
import { describe, EinpathError } from "../core/errors.js";
import {
  SEMIRING_NAMES,
  SEMIRINGS,
  SUM_PRODUCT,
  type CustomSemiring,
  type Semiring,
  type SemiringName,
} from "../core/semiring.js";
import type { Input, Reader, Source } from "../core/source.js";
import { operandSubject } from "../operands/inputs.js";

export type SemiringChoice = SemiringName | CustomSemiring<number> | CustomSemiring<bigint>;

export function checkSemiring(value: unknown): void {
  if (typeof value !== "object" || value === null) return void checkChoice(value, SEMIRING_NAMES, "semiring");
  const given = value as Record<string, unknown>;
  for (const key of ["add", "mul", "zero", "one"]) {
    const kinds = key === "add" || key === "mul" ? ["function"] : ["number", "bigint"];
    if (kinds.includes(typeof given[key])) continue;
    throw new EinpathError(
      "option",
      `A semiring's ${key} must be a ${kinds.join(" or ")}. Got ${describe(given[key])}.`,
    );
  }
}

export function semiringOf(choice: SemiringChoice | undefined): Semiring {
  if (choice === undefined || choice === "or-and") return SUM_PRODUCT;
  return typeof choice === "string" ? SEMIRINGS[choice] : choice;
}

/** The dtype to compute in: the one asked for, or the operands' own if the semiring makes sense on it. */
export function dtypeFor(choice: SemiringChoice | undefined, promoted: DType, asked: DType | undefined): DType {
  const dtype = asked ?? promoted;
  if (choice === undefined || choice === "sum-product") return dtype;
  const needed = nearestDtype(choice, dtype, asked !== undefined);
  if (needed === dtype || (needed !== undefined && asked === undefined)) return needed;
  const name = typeof choice === "string" ? `The semiring "${choice}"` : "This semiring";
  throw new EinpathError("unsupported", `${name} cannot compute in ${dtype}.${needed ? ` Use ${needed}.` : ""}`);
}

function nearestDtype(choice: SemiringChoice, dtype: DType, wasAsked: boolean): DType | undefined {
  if (choice === "or-and") return "bool";
  if (isComplex(dtype)) return undefined;
  if (choice === "log-sum-exp") return isFloat(dtype) ? dtype : "float64";
  if (typeof choice === "string") return dtype === "bool" && choice !== "max-product" ? "int32" : dtype;
  // A caller's operations are written for one kind of value, which its zero shows. On numbers they may give any.
  if (typeof choice.zero === "bigint") return isFloat(dtype) ? undefined : "int64";
  return isFloat(dtype) || (dtype === "int32" && wasAsked) ? dtype : "float64";
}

/** Of a view at a time: too few to matter to any memory limit. */
const CHECKED_ELEMENTS = 1024;

/** A negative factor reverses a maximum, so the answer would depend on the path. Files are checked as they are read. */
export function refuseNegatives(operand: Input, index: number): Input {
  const check = (data: Data): void => {
    for (let i = 0; i < data.length; i++) {
      if (!(data[i] < 0)) continue;
      const subject = operandSubject(index);
      throw new EinpathError("operand", `${subject} holds ${data[i]}, but max-product takes no negative entries.`);
    }
  };
  if ("data" in operand) {
    if (isContiguous(operand)) check(operand.data);
    else for (const box of bandsOf(operand.shape, CHECKED_ELEMENTS)) check(copyOf(subview(operand, box)).data);
    return operand;
  }
  const { kind, shape, dtype, order } = operand;
  const open: Source["open"] = async (version) => {
    const reader = await operand.open(version);
    const read: Reader["read"] = (box, into) => reader.read(box, into).then(() => check(into));
    return { version: reader.version, read, close: () => reader.close() };
  };
  return { kind, shape, dtype, order, open };
}
