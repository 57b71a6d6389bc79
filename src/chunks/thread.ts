import { startChunkThread } from "#platform/chunk-thread";
import { EinpathError, messageOf } from "../core/errors.js";
import { ownCopy } from "../core/sparse.js";
import type { Reply, ThreadRequest } from "./thread-server.js";
import type { Piece, Work } from "./types.js";

/** A worker thread that runs batches. It keeps the process alive until it is stopped. */
export interface Thread {
  /** Requests that have no reply yet. */
  readonly load: number;
  readonly hasStopped: boolean;
  open(key: string, work: Work, threads?: number): Promise<unknown>;
  run(key: string, batch: number): Promise<Piece[]>;
  close(key: string): Promise<unknown>;
  stop(): Promise<unknown>;
}

export function startBatchThread(): Thread {
  const waiting: ((reply: Reply) => void)[] = [];
  let failure: Reply | undefined;
  const { post, stop } = startChunkThread(
    (reply) => waiting.shift()?.(reply as Reply),
    (cause) => {
      failure ??= { code: "runner", message: `A worker thread stopped: ${messageOf(cause)}` };
      for (const settle of waiting.splice(0)) settle(failure);
    },
  );
  const ask = async (request: ThreadRequest): Promise<Piece[]> => {
    if (!failure) post(request);
    const reply = failure ?? (await new Promise<Reply>((resolve) => waiting.push(resolve)));
    if ("pieces" in reply) return reply.pieces;
    throw new EinpathError(reply.code, reply.message);
  };
  return {
    get load() {
      return waiting.length;
    },
    get hasStopped() {
      return failure !== undefined;
    },
    open(key, work, threads) {
      // Posting a view would copy all of the memory that it looks into.
      const operands = work.operands.map((operand) => {
        const { data } = operand;
        return data.byteLength < data.buffer.byteLength ? { ...operand, data: ownCopy(operand).data } : operand;
      });
      return ask({ type: "open", key, work: { ...work, operands }, threads });
    },
    run: (key, batch) => ask({ type: "run", key, batch }),
    close: (key) => ask({ type: "close", key }),
    stop,
  };
}
