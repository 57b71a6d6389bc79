import type { Dense } from "../core/dense.js";
import { isInteger, partsOf } from "../core/dtype.js";
import { isSumProduct } from "../core/semiring.js";
import { compileStep } from "../kernels/js/step.js";
import type { Backend, Traits } from "./backend.js";
import { stepwise } from "./stepwise.js";

export const JS_TRAITS: Traits = {
  // Only ordinary sums of floats are sure to avoid a call for each term.
  speed: ({ dtype, semiring }) => (isSumProduct(semiring) && !isInteger(dtype) ? 1e9 / partsOf(dtype) ** 2 : 5e7),
  isThreaded: () => false,
  copies: 1,
  takesSparse: true,
};

/** Plain typed-array loops: no WebAssembly and no `eval`, so it runs under any content security policy. */
export const jsBackend: Backend<Dense> = {
  name: "js",
  async: false,
  traits: JS_TRAITS,
  load: (tensor) => tensor,
  compile: (program, constants) => stepwise({ compileStep }, program, constants),
  read: (value) => value,
};
