import { BACKEND_NAMES, statusOf, type BackendName } from "../backends/registry.js";
import { userBackend } from "../backends/user/backend.js";
import { checkDefinition, type BackendDefinition } from "../backends/user/definition.js";
import type { Tensor } from "../core/tensor.js";
import { SEAM, type DefinedBackend } from "../engine/options.js";

/**
 * Makes a backend from a few operations on your own array type. einpath plans, loads each operand,
 * calls the operations step by step, frees each value after its last use and reads the result.
 *
 * @example
 * const backend = defineBackend({ name: "mine", load: toMine, einsum: myEinsum, read: fromMine });
 * contract("ij,jk,kl->il", a, b, c, { backend });
 */
export function defineBackend<Value = Tensor>(definition: BackendDefinition<Value>): DefinedBackend {
  checkDefinition(definition as BackendDefinition<unknown>);
  const backend = userBackend(definition as BackendDefinition<unknown>);
  return Object.freeze({ name: backend.name, async: backend.async, [SEAM]: backend });
}

interface BackendStatus {
  readonly name: BackendName;
  readonly available: boolean;
  /** Why not, if it is not available. */
  readonly reason?: string;
  /** What an available one runs on, such as "avx2". */
  readonly detail?: string;
}

/** Which built-in backends work here. It loads ONNX Runtime, if that is installed, and tries each device once. */
export async function listBackends(): Promise<BackendStatus[]> {
  const statuses: BackendStatus[] = [];
  for (const name of BACKEND_NAMES) {
    if (name === "auto") continue;
    const { reason, detail } = await statusOf(name);
    statuses.push({ name, available: reason === undefined, ...(reason && { reason }), ...(detail && { detail }) });
  }
  return statuses;
}
