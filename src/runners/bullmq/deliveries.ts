import type { Redis } from "ioredis";
import { batchCount, jobsBefore } from "../../chunks/batches.js";
import type { JobLoop } from "../../chunks/loop.js";
import type { Delivery } from "../../chunks/types.js";
import { EinpathError } from "../../core/errors.js";
import type { Log, Server } from "./connection.js";
import { decodePieces, encodePieces, journalOf } from "./pieces.js";
import { isFull, keepAlive, putCheckpoint, readCheckpoint, resultFields } from "./store.js";
import { batchBytes, type Window } from "./window.js";

/** A run that is in Redis, and whose channel `listener` is subscribed to. */
export interface RedisRun {
  readonly server: Server;
  readonly log: Log;
  readonly redis: Redis;
  readonly listener: Redis;
  readonly key: string;
  readonly loop: JobLoop;
  readonly window: Window;
  readonly signal?: AbortSignal;
}

/** Announcements only save time: a look at Redis this often finds whatever they miss. */
const INSPECT_MS = 500;
const QUIET_MS = 1500;
const CHECKPOINT_BATCHES = 64;
const TRANSFER_BYTES = 2 ** 24;

/** What the checkpoint holds, and then each later batch's result, once and in order. */
export async function* deliveries(run: RedisRun): AsyncGenerator<Delivery> {
  const { server, log, redis, listener, key, loop, window, signal } = run;
  const total = batchCount(loop);
  const journal = journalOf(loop);
  let checkpoint = await readCheckpoint(redis, key, total);
  let head = checkpoint.batches;
  if (head > 0) {
    const done = jobsBefore(loop, head);
    for (let segment = 0; segment < checkpoint.segments; segment++) {
      yield { done: 0, pieces: decodePieces(await redis.hgetBuffer(key, `closed:${segment}`), loop, 0, done) };
    }
    const pieces = decodePieces(await redis.hgetBuffer(key, "open"), loop, 0, done);
    pieces.forEach(journal.add);
    yield { done, pieces };
  }

  const lost = (): EinpathError =>
    new EinpathError("runner", `Redis at ${server.address} lost this run's data, perhaps in a restart. Run it again.`);
  let [inspected, lastWell, said] = [-Infinity, performance.now(), ""];
  const inspect = async (): Promise<void> => {
    inspected = performance.now();
    if (!(await keepAlive(redis, key))) throw lost();
    const obstacle = await obstacleTo(run, await window.inspect(head));
    if (obstacle === undefined) [lastWell, said] = [inspected, ""];
    else if (obstacle !== said && inspected - lastWell >= QUIET_MS) log((said = obstacle));
  };

  let wake = (): void => {};
  listener.on("message", (_, batch) => Number(batch) === head && wake());
  const affordable = Math.ceil(TRANSFER_BYTES / batchBytes(loop));
  while (head < total) {
    signal?.throwIfAborted();
    // Made before looking, so that a result which comes in between is not slept through.
    const woken = new Promise<void>((resolve) => (wake = resolve));
    await window.advance(head);
    const results = await redis.hmgetBuffer(
      key,
      ...resultFields(head, Math.min(total, head + Math.min(16, affordable))),
    );
    for (const bytes of results) {
      if (bytes === null) break;
      const done = jobsBefore(loop, head + 1);
      const pieces = decodePieces(bytes, loop, jobsBefore(loop, head++), done);
      pieces.forEach(journal.add);
      yield { done, pieces };
    }
    if (head < total && head - checkpoint.batches >= Math.min(CHECKPOINT_BATCHES, Math.max(3, affordable))) {
      const closed = journal.takeClosed();
      const segment = closed.length > 0 ? encodePieces(closed) : undefined;
      const next = await putCheckpoint(redis, key, checkpoint, head, encodePieces(journal.open()), segment);
      if (!next) throw lost();
      checkpoint = next;
    }
    if (head < total && performance.now() - inspected >= INSPECT_MS) await inspect();
    else if (results[0] === null) {
      const timer = setTimeout(wake, INSPECT_MS);
      signal?.addEventListener("abort", wake);
      if (!signal?.aborted) await woken;
      signal?.removeEventListener("abort", wake);
      clearTimeout(timer);
    }
  }
}

/** Why queued jobs are not being done, if there is a reason. Neither makes any of the coordinator's commands fail. */
async function obstacleTo({ server, redis, key }: RedisRun, workers: number): Promise<string | undefined> {
  if (await isFull(redis, key)) {
    return (
      `Waiting for memory: Redis at ${server.address} is full, so no worker can take a job or store a result. ` +
      "Delete some keys, or raise its maxmemory."
    );
  }
  if (workers > 0) return undefined;
  return (
    `Waiting for a worker: none is connected to database ${redis.options.db ?? 0} of Redis at ${server.address}. ` +
    "Start one with: einpath worker --redis URL"
  );
}
