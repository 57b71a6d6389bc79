import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { SOURCE } from "./chunk-thread.generated.js";
import { ownFile } from "./native.js";

/** How many threads may run chunks. */
export function chunkThreadLimit(): number {
  // Under the permission model, starting a worker throws unless it was allowed.
  return process.permission?.has("worker") === false ? 1 : availableParallelism();
}

/** Starts src/chunks/thread-server.ts. `onEnd` hears why it stopped, perhaps twice. */
export function startChunkThread(
  onMessage: (reply: unknown) => void,
  onEnd: (cause: unknown) => void,
): { post(request: unknown): void; stop(): Promise<unknown> } {
  // The host's flags and NODE_OPTIONS would load its hooks again, or make the source an ES module.
  const env = { ...process.env, NODE_OPTIONS: "" };
  // The source is in no file, so it is told of one from which to find the addon and ONNX Runtime.
  const worker = new Worker(SOURCE, { eval: true, workerData: ownFile(), execArgv: [], env });
  worker.on("message", onMessage).on("error", onEnd);
  worker.on("exit", (code) => onEnd(`exit code ${code}`));
  return { post: (request) => worker.postMessage(request), stop: () => worker.terminate() };
}
