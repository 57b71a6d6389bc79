import type { Semiring } from "../../core/semiring.js";
import * as abi from "./abi.js";

const KINDS = [
  ["add", "multiply", abi.PLUS_TIMES],
  ["max", "add", abi.MAX_PLUS],
  ["min", "add", abi.MIN_PLUS],
  ["max", "multiply", abi.MAX_TIMES],
  ["logAddExp", "add", abi.LOG_PLUS],
  ["multiply", "multiply", abi.TIMES_TIMES],
  ["min", "multiply", abi.MIN_TIMES],
] as const;

/** The kernels' code for a semiring, without DOUBLE. Where nothing is multiplied, any `mul` will do. */
export function algebraCode(semiring: Semiring, multiplies: boolean = true): number | undefined {
  return KINDS.find(([add, mul]) => add === semiring.add && (mul === semiring.mul || !multiplies))?.[2];
}
