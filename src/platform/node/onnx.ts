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

/** The kinds of array that the runtime returns, where this realm's differ from those of Node's own. */
let sandboxed: (readonly [Local: object, Host: new () => object])[] | undefined;
let running = 0;

/**
 * In a sandbox such as Jest's, native code makes arrays of Node's own realm, and hands them to the runtime's `Tensor`,
 * which refuses them by `instanceof`. Nothing of ours comes between the two, so they are let pass until `run` settles.
 * Outside a sandbox this changes nothing.
 */
export async function withHostArrays<Result>(run: () => Promise<Result>): Promise<Result> {
  sandboxed ??= [Float32Array, Float64Array, Int32Array, BigInt64Array]
    .map((Local) => [Local, runInThisContext(Local.name)] as const)
    .filter(([Local, Host]) => Local !== Host && !Object.hasOwn(Local, Symbol.hasInstance));
  for (const [Local, Host] of running++ === 0 ? sandboxed : []) {
    Object.defineProperty(Local, Symbol.hasInstance, {
      configurable: true,
      value(this: object, value: unknown): boolean {
        return Function.prototype[Symbol.hasInstance].call(this, value) || (this === Local && value instanceof Host);
      },
    });
  }
  try {
    return await run();
  } finally {
    for (const [Local] of --running === 0 ? sandboxed : []) Reflect.deleteProperty(Local, Symbol.hasInstance);
  }
}
