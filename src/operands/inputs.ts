// A call's operands, of every kind.
import type { Dense, Shape } from "../core/dense.js";
import { promote, type DType } from "../core/dtype.js";
import { MAX_OPERANDS, overLimit } from "../core/limits.js";
import { isSource, type Input } from "../core/source.js";
import { cast } from "./cast.js";
import { readOperand } from "./read.js";
import { readSparse } from "./sparse/matrix.js";

const COMMON_SUBJECTS = ["Operand 0", "Operand 1", "Operand 2", "Operand 3"];

/** How a message names an operand. Small calls are too quick to spend time on building the string. */
export function operandSubject(index: number): string {
  return COMMON_SUBJECTS[index] ?? `Operand ${index}`;
}

export function readInput(operand: unknown, index: number): Input {
  return isSource(operand) ? operand : readInMemory(operand, index);
}

export function readInMemory(operand: unknown, index: number): Dense {
  const subject = operandSubject(index);
  return readSparse(operand, subject) ?? readOperand(operand, subject);
}

export function readOperands(operands: readonly unknown[]): Input[] {
  if (operands.length > MAX_OPERANDS) throw overLimit("The call", MAX_OPERANDS, "operands");
  return operands.map(readInput);
}

export function promotedDtype(operands: readonly { readonly dtype: DType }[]): DType {
  let dtype: DType = "bool";
  for (const operand of operands) dtype = promote(dtype, operand.dtype);
  return dtype;
}

export function castOperands(operands: readonly Dense[], dtype: DType): readonly Dense[] {
  if (operands.every((operand) => operand.dtype === dtype)) return operands;
  return operands.map((operand, index) => cast(operand, dtype, operandSubject(index)));
}

/** What planning needs to know of an operand. */
export interface Outline {
  readonly shape: Shape;
  readonly storedEntries?: number;
}
