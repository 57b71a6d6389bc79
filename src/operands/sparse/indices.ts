// Checks on the index arrays that callers give. Each refusal names the first bad entry.
import { counted, describe, EinpathError } from "../../core/errors.js";
import { kindOf, type TypedArray } from "../typed.js";

export type Indices = readonly number[] | TypedArray;

/** Pointers and indices are 32-bit. */
export const MAX_INDEX = 2 ** 31 - 1;

export function operandRefusal(message: string): EinpathError {
  return new EinpathError("operand", message);
}

export function listOf(given: unknown, subject: string): ArrayLike<unknown> {
  if (Array.isArray(given) || kindOf(given)) return given as ArrayLike<unknown>;
  throw operandRefusal(`${subject} must be an array or a typed array. Got ${describe(given)}.`);
}

/** Entry `at` of a list of whole numbers below `end`, which `range` explains. */
export function indexAt(list: ArrayLike<unknown>, at: number, end: number, subject: string, range: string): number {
  const given = list[at];
  const index = typeof given === "bigint" ? Number(given) : given;
  if (typeof index === "number" && index >= 0 && index < end && Math.floor(index) === index) return index;
  const fault = Number.isInteger(index) ? `out of range: ${range}` : "not a whole number";
  throw operandRefusal(`${subject}[${at}] is ${describe(given)}, which is ${fault}.`);
}

/** A checked copy. */
export function readIndices(given: unknown, end: number, subject: string, range: string): Int32Array {
  const list = listOf(given, subject);
  const indices = new Int32Array(list.length);
  for (let at = 0; at < indices.length; at++) indices[at] = indexAt(list, at, end, subject, range);
  return indices;
}

/** A checked copy of pointers that rise from 0 to `total`, the length of columnIndices. */
export function readPointers(
  given: unknown,
  rows: number,
  rowName: string,
  total: number,
  subject: string,
): Int32Array {
  const { length } = listOf(given, subject);
  if (length !== rows + 1) {
    const needed = `a matrix with ${counted(rows, rowName)} needs ${rows + 1}`;
    throw operandRefusal(`${subject} has ${counted(length, "entry", "entries")}, but ${needed}.`);
  }
  const range = `columnIndices has ${counted(total, "entry", "entries")}`;
  const pointers = new Int32Array(length);
  for (let row = 0; row <= rows; row++) {
    const pointer = (pointers[row] = indexAt(given as Indices, row, total + 1, subject, range));
    if (row === 0 && pointer > 0) throw operandRefusal(`${subject}[0] is ${pointer}, but must be 0.`);
    if (row > 0 && pointer < pointers[row - 1]) {
      throw operandRefusal(`${subject}[${row}] is ${pointer}, which is less than the ${pointers[row - 1]} before it.`);
    }
  }
  if (pointers[rows] < total)
    throw operandRefusal(`${subject}[${rows}], the last, is ${pointers[rows]}, but ${range}.`);
  return pointers;
}
