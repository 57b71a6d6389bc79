import { runInThisContext } from "node:vm";
import { isMainThread } from "node:worker_threads";
import type * as Ort from "onnxruntime-node";
import { messageOf } from "../../core/errors.js";

export type OnnxRuntime = Pick<typeof Ort, "InferenceSession" | "Tensor" | "env">;
export type SessionOptions = Ort.InferenceSession.SessionOptions;

/** Loads the optional package, or rejects with the reason why it cannot be used. */
export async function importOnnxRuntime(): Promise<OnnxRuntime> {
  // The runtime uploads usage data unless this is set before its first session.
  // A worker's `process.env` is only a copy.
  if (!isMainThread && process.env.ORT_DISABLE_TELEMETRY === undefined) {
    process.emitWarning(
      "A worker cannot switch off ONNX Runtime's telemetry. Set ORT_DISABLE_TELEMETRY=1 before it starts.",
    );
  }
  process.env.ORT_DISABLE_TELEMETRY ??= "1";
  acceptHostArrays();
  // Not a literal, so that a user's bundler neither demands the package nor tries to inline its native code.
  const name = "onnxruntime-node";
  try {
    const loaded = await import(/* webpackIgnore: true */ /* @vite-ignore */ name);
    return loaded.default ?? loaded;
  } catch (cause) {
    const isMissing = /^Cannot find (package|module) 'onnxruntime-node'/.test(messageOf(cause));
    const reason = isMissing
      ? "the optional package onnxruntime-node is not installed. Install it with: npm install onnxruntime-node"
      : `onnxruntime-node failed to load: ${messageOf(cause)}`;
    throw new Error(reason, { cause });
  }
}

/**
 * In a sandbox such as Jest's, native code makes arrays of Node's own realm, and the runtime's JavaScript then refuses
 * its own results by `instanceof`. This lets them pass, as they do outside a sandbox, where it changes nothing.
 */
function acceptHostArrays(): void {
  for (const Local of [Float32Array, Float64Array, Int32Array, BigInt64Array]) {
    const Host = runInThisContext(Local.name);
    if (Host === Local || Object.hasOwn(Local, Symbol.hasInstance)) continue;
    Object.defineProperty(Local, Symbol.hasInstance, {
      configurable: true,
      value(this: object, value: unknown): boolean {
        return Function.prototype[Symbol.hasInstance].call(this, value) || (this === Local && value instanceof Host);
      },
    });
  }
}
