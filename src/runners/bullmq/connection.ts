import { unescape } from "node:querystring";
import type * as BullMq from "bullmq";
import type { Redis } from "ioredis";
import { EinpathError, messageOf } from "../../core/errors.js";

export const QUEUE_NAME = "einpath";

/** Hears what a person watching would want to know, a line at a time. */
export type Log = (line: string) => void;

/** A Redis server. Only `url` holds the password. */
export interface Server {
  readonly url: string;
  /** "host:port". */
  readonly address: string;
  /** The message of an error, without the password. */
  explain(error: unknown): string;
}

export function serverAt(url: unknown): Server {
  const parsed = typeof url === "string" && URL.canParse(url) ? new URL(url) : undefined;
  // A stray "/" or "#" in a password would pass a part of it off as the host.
  if (
    !parsed?.hostname ||
    !/^rediss?:$/.test(parsed.protocol) ||
    !/^\/?\d*$/.test(parsed.pathname) ||
    parsed.href.includes("#") ||
    parsed.search.includes("@")
  ) {
    throw new EinpathError(
      "option",
      "The Redis URL must have the form redis://[user:password@]host[:port][/database], or rediss:// for TLS, " +
        "with any special characters in the password percent-encoded.",
    );
  }
  const secrets = [parsed.password, unescape(parsed.password), parsed.searchParams.get("password")].filter(
    Boolean,
  ) as string[];
  return {
    url: url as string,
    address: `${parsed.hostname}:${parsed.port || 6379}`,
    explain(error) {
      // A host with several addresses fails with an AggregateError, whose own message is empty.
      const text = messageOf(error instanceof AggregateError ? error.errors[0] : error);
      return secrets.reduce((clean, secret) => clean.replaceAll(secret, "***"), text);
    },
  };
}

export async function importPeers(): Promise<{ bullmq: typeof BullMq; Redis: typeof Redis }> {
  try {
    const [bullmq, ioredis] = await Promise.all([import("bullmq"), import("ioredis")]);
    return { bullmq, Redis: ioredis.Redis };
  } catch (cause) {
    const reason = /^Cannot find (package|module) '(bullmq|ioredis)'/.test(messageOf(cause))
      ? "Install them with: npm install bullmq ioredis"
      : `They failed to load: ${messageOf(cause)}`;
    throw new EinpathError("runner", `Running on Redis needs the optional packages bullmq and ioredis. ${reason}`, {
      cause,
    });
  }
}

export const PERMISSIONS =
  "The Redis user needs these permissions: ~einpath:* ~bull:einpath:* &einpath:* +@all -@dangerous +info";

/** Whether a message is an access control list's refusal. One from within a script has no NOPERM. */
export function isDenial(message: string): boolean {
  return /NOPERM|ACL failure|user executing the script can't/.test(message);
}

const CONNECT_MS = 5000;
export const RETRY_MS = 250;

/**
 * Connects, or rejects promptly. Once connected, commands wait while it tries to reconnect, for as long as
 * `retries` holds. No error of ioredis is passed on as a cause, since those carry the command, AUTH included.
 */
export async function connect(
  server: Server,
  retries: (attempt: number) => boolean,
  { commandTimeout, signal }: { commandTimeout?: number; signal?: AbortSignal } = {},
): Promise<Redis> {
  const { Redis } = await importPeers();
  let isConnected = false;
  let redis: Redis | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    redis = new Redis(server.url, {
      lazyConnect: true,
      commandTimeout,
      disconnectTimeout: 100,
      // BullMQ's workers insist on this.
      maxRetriesPerRequest: null,
      retryStrategy: (attempt) => (isConnected && retries(attempt) ? RETRY_MS : null),
    });
    const connecting = new Promise((resolve, reject) => {
      timer = setTimeout(reject, CONNECT_MS, `no answer in ${CONNECT_MS / 1000} s`);
      // The event has the reason, and comes first. The listener stays, or ioredis would print later errors.
      redis!.on("error", reject).connect().then(resolve, reject);
    });
    await unlessCancelled(connecting, signal);
    isConnected = true;
    return redis;
  } catch (error) {
    redis?.disconnect();
    throw new EinpathError("runner", `Cannot connect to Redis at ${server.address}: ${server.explain(error)}`);
  } finally {
    clearTimeout(timer);
  }
}

/** Waits for some tidying that may never finish if Redis is gone. */
export async function briefly(tidying: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([tidying.catch(() => {}), new Promise((resolve) => (timer = setTimeout(resolve, 2000)))]);
  clearTimeout(timer);
}

const GRACE_MS = 250;

/** Work that heeds a signal gets a moment to stop tidily, and is then left behind: it may be waiting for Redis. */
export function unlessCancelled<T>(work: Promise<T>, signal?: AbortSignal): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const onAbort = (): void => void (timer = setTimeout(reject, GRACE_MS, signal.reason));
    if (signal.aborted) onAbort();
    signal.addEventListener("abort", onAbort);
    void work.then(resolve, reject).then(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", onAbort);
    });
  });
}
