import { simdAlgebraOf } from "../../../src/backends/wasm/lower.js";
import { compileSimd } from "../../../src/backends/wasm/compile.js";
import { LIMITS } from "../../../src/backends/wasm/schedule.js";
import { SUM_PRODUCT } from "../../../src/core/semiring.js";
import { programOf } from "../../support/programs.js";

export { chains, programOf } from "../../support/programs.js";

export const FLOAT_DTYPES = ["float32", "float64", "complex64", "complex128"] as const;

/** Limits under which small arrays take the paths of huge ones: pieces, threads and intermediates outside the arena. */
export const TIGHT = { arenaBytes: 2048, windowBytes: 8192, parallelCycles: 50 };

export function compile(program, { limits = LIMITS, constants = undefined } = {}) {
  return compileSimd(program, simdAlgebraOf(program), constants, limits);
}

export function run(equation, operands, { semiring = SUM_PRODUCT, limits = LIMITS, threads = undefined } = {}) {
  return compile(programOf(equation, operands, semiring), { limits }).run(operands, { threads })[0];
}
