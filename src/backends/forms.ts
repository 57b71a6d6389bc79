import { isContiguous, type Stored } from "../core/dense.js";
import { promote, type DType } from "../core/dtype.js";
import { EinpathError } from "../core/errors.js";
import { isBuiltin } from "../core/semiring.js";
import { isSource, type Input } from "../core/source.js";
import { isSparse } from "../core/sparse.js";
import { arrange, checkSparse, stepKind } from "../program/arrange.js";
import { readsOf, type Program, type StoredForm } from "../program/program.js";
import type { Backend } from "./backend.js";

/**
 * The program for operands as they lie: with its sparse inputs marked and its steps arranged round them, and with
 * the stored forms that the backend can read. What cannot run is refused here.
 */
export function programFor(
  { name, traits }: Pick<Backend, "name" | "traits">,
  program: Program,
  operands: readonly Input[],
  sliced: readonly number[],
): Program {
  if (operands.some(isSparse)) {
    checkTakesSparse({ name, traits });
    program = arrange(withPatterns(program, operands));
    checkSparse(program, sliced);
  }
  // A caller's own semiring always runs on the plain kernels.
  if (!traits.readsStoredForms || !isBuiltin(program.semiring)) return program;
  const bySparseSteps = new Set(program.steps.filter((step) => stepKind(program, step) !== "dense").flatMap(readsOf));
  const stored = operands.map((operand, input) =>
    isSource(operand) || bySparseSteps.has(input) ? undefined : storedFormOf(operand, program.dtype),
  );
  return stored.some(Boolean) ? { ...program, stored } : program;
}

export function withPatterns(program: Program, operands: readonly Input[]): Program {
  const sparse = operands.map((operand) => (isSparse(operand) ? { pattern: operand.pattern } : undefined));
  return sparse.some(Boolean) ? { ...program, sparse } : program;
}

function storedFormOf({ dtype, strides, decode }: Stored, computed: DType): StoredForm | undefined {
  if (decode || promote(dtype, computed) !== computed) return undefined;
  return strides ? { dtype, strides } : dtype === computed ? undefined : { dtype };
}

export function checkTakesSparse({ name, traits }: Pick<Backend, "name" | "traits">): void {
  if (traits.takesSparse) return;
  throw new EinpathError("unsupported", `The backend "${name}" has no sparse kernels. Use "auto", "wasm" or "js".`);
}

/** The dtype to convert an input to before a backend is given it, or undefined if it is ready as it lies. */
export function conversionOf(program: Program, input: number, operand: Stored): DType | undefined {
  const stored = program.stored?.[input];
  const dtype = (stored?.dtype as DType | undefined) ?? program.dtype;
  if (stored?.strides || (operand.dtype === dtype && isContiguous(operand))) return undefined;
  // A mask that no step multiplies gives only its pattern.
  return isSparse(operand) && !program.steps.some(({ args }) => args.includes(input)) ? undefined : dtype;
}
