import { NATIVE } from "../../src/backends/native/index.js";
import { contract, contractAsync } from "../../src/index.js";

/** A contributor may have no C++ compiler, or an older processor. */
const { reason } = await NATIVE.status();
if (reason && process.env.EINPATH_REQUIRE_ALL === "1") throw new Error(`No native kernels: ${reason}`);
export const hasNative = !reason;

export const BACKENDS = (["js", "wasm", "native", "onnx-cpu"] as const).filter(
  (name) => hasNative || name !== "native",
);

/** One way to call every backend: through `contract` if it allows that, else through `contractAsync`. */
export function contractOn(backend: (typeof BACKENDS)[number] | "auto") {
  const run = backend === "auto" || backend === "onnx-cpu" ? contractAsync : contract;
  return async (equation, operands, options = {}) => run(equation, ...operands, { ...options, backend });
}
