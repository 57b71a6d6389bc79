import { contract, contractAsync } from "../../src/index.js";

export const BACKENDS = ["js", "wasm", "native", "onnx-cpu"] as const;

/** One way to call every backend: through `contract` if it allows that, else through `contractAsync`. */
export function contractOn(backend: (typeof BACKENDS)[number] | "auto") {
  const run = backend === "auto" || backend === "onnx-cpu" ? contractAsync : contract;
  return async (equation, operands, options = {}) => run(equation, ...operands, { ...options, backend });
}
