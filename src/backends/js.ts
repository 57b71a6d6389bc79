import type { Dense } from "../core/dense.js";
import { isInexact, partsOf } from "../core/dtype.js";
import { isSumProduct } from "../core/semiring.js";
import { compileStep } from "../kernels/js/step.js";
import type { Backend, Traits } from "./backend.js";
import { withSparse } from "./sparse.js";
import { stepwise } from "./stepwise.js";

export const JS_TRAITS: Traits = {
  speed({ dtype, semiring }) {
    // Only ordinary sums of floats are sure to avoid a call for each term.
    if (isSumProduct(semiring) && isInexact(dtype)) return 1e9 / partsOf(dtype) ** 2;
    return dtype === "int64" || semiring.add === "logAddExp" ? 1e7 : 5e7;
  },
  elementsPerSecond: 2e8,
  isThreaded: () => false,
  copies: 1,
};

/** Plain typed-array loops: no WebAssembly and no `eval`, so it runs under any content security policy. */
export const jsBackend: Backend<Dense> = /* @__PURE__ */ withSparse({
  name: "js",
  async: false,
  traits: JS_TRAITS,
  load: (tensor) => tensor,
  compile: (program, constants) => stepwise({ compileStep }, program, constants),
  read: (value) => value,
});
