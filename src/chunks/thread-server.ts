import { EinpathError, messageOf, type ErrorCode } from "../core/errors.js";
import { openBatches, type Batches } from "./batches.js";
import type { Piece, Work } from "./types.js";

/** `key` names some work. Requests are served in order, and each gets one reply. */
export type ThreadRequest =
  | { readonly type: "open"; readonly key: string; readonly work: Work; readonly threads?: number }
  | { readonly type: "run"; readonly key: string; readonly batch: number }
  | { readonly type: "close"; readonly key: string };

export type Reply = { readonly pieces: Piece[] } | { readonly code: ErrorCode; readonly message: string };

interface Port {
  on(event: "message", listener: (request: ThreadRequest) => void): void;
  postMessage(reply: Reply, transfer?: ArrayBuffer[]): void;
}

/** The whole of a chunk thread. scripts/generators/chunk-thread.js bundles it, with the backends, into a string. */
export function serveBatches(port: Port): void {
  const open = new Map<string, Batches>();
  const answer = async (request: ThreadRequest): Promise<Piece[]> => {
    const { key } = request;
    if (request.type === "run") return open.get(key)!.run(request.batch);
    open.get(key)?.close();
    open.delete(key);
    if (request.type === "open") open.set(key, openBatches(request.work, request.threads));
    return [];
  };
  let last = Promise.resolve();
  port.on("message", (request) => {
    last = last.then(async () => {
      try {
        const pieces = await answer(request);
        const buffers = pieces.map(({ data }) => data.buffer as ArrayBuffer);
        port.postMessage({ pieces }, buffers);
      } catch (error) {
        port.postMessage({ code: error instanceof EinpathError ? error.code : "backend", message: messageOf(error) });
      }
    });
  });
}
