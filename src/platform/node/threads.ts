import { Buffer } from "node:buffer";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";

export function coreCount(): number {
  return availableParallelism();
}

export function canShareMemory(): boolean {
  return typeof SharedArrayBuffer === "function";
}

/**
 * Starts a thread that calls the function whose source is `source` with `data`, and never keeps the process alive.
 * Returns a function that stops it.
 */
export function startThread(source: string, data: unknown, onEnd: () => void): () => void {
  // The host's flags and NODE_OPTIONS would load its hooks again, or make the source an ES module.
  const options = { eval: true, workerData: data, execArgv: [], env: {} };
  const worker = new Worker(`(${source})(require("worker_threads").workerData)`, options);
  worker.on("error", () => {}).on("exit", onEnd);
  worker.unref();
  return () => void worker.terminate();
}

/**
 * V8's `set` moves shared memory a word at a time, or a byte if the ends are not aligned alike. `fill` is a memcpy,
 * except in Deno, where it is a loop over the bytes.
 */
export function copyBytes(
  target: ArrayBufferLike,
  to: number,
  source: ArrayBufferLike,
  from: number,
  bytes: number,
): void {
  const [written, read] = [new Uint8Array(target, to, bytes), new Uint8Array(source, from, bytes)];
  if ((bytes < 1536 && (to - from) % 8 === 0) || process.versions.deno) written.set(read);
  else Buffer.prototype.fill.call(written, read);
}

/** Storage whose every byte the caller will write, so that it need not be zeroed first. */
export function uninitializedBuffer(bytes: number): ArrayBuffer {
  return bytes < 2 ** 31 ? (Buffer.allocUnsafeSlow(bytes).buffer as ArrayBuffer) : new ArrayBuffer(bytes);
}
