// For tests that call the addon itself, with code and arrays of their own.
import { sizeOf } from "../../../src/core/network.js";
import { labelsOf } from "../../../src/program/program.js";
import { ARRAYS, isComplex } from "../../support/naive.js";
import { filled } from "../../support/problems.js";
import { lowered } from "./programs.js";

/** A program's code, and new arrays for it: the inputs, the result and any arena. */
export function callOf(program, operands, target?) {
  const { code, arenaBytes } = lowered(program, target);
  const length = sizeOf(labelsOf(program, program.outputs[0]), program.sizes) * (isComplex(program.dtype) ? 2 : 1);
  const result = new ARRAYS[program.dtype](length);
  const arrays = [...operands.map(({ data }) => data), result, ...(arenaBytes ? [new Uint8Array(arenaBytes)] : [])];
  return { code, arrays, result };
}

export const bytesOf = (array) => Buffer.from(array.buffer, array.byteOffset, array.byteLength);

/** Values whose sums round, so that another order of additions would show. */
export function inexact(shape, dtype, seed = 0) {
  const operand = filled(shape, dtype, seed, { lowest: -1000, highest: 1000 });
  return { ...operand, data: operand.data.map((value) => value / 997) };
}
