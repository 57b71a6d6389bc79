import { checkOptions, must, type Checks } from "../../api/options.js";
import type { Runner } from "../../chunks/types.js";
import { EinpathError } from "../../core/errors.js";
import { serverAt } from "./connection.js";
import { coordinate } from "./coordinator.js";

interface BullmqOptions {
  /** `redis://[user:password@]host[:port][/database]`, or `rediss://` for TLS. */
  readonly url: string;
  /** Hears when the run is waiting for a worker, or for memory in Redis. Default: `console.warn`. */
  readonly log?: (line: string) => void;
}

const CHECKS: Checks = { url: serverAt, log: must("a function", (value) => typeof value === "function") };

/**
 * Runs a contraction's slices on the `einpath worker` processes that are connected to a Redis server. It
 * connects for each run and holds nothing between them. The same call, made again, resumes an unfinished run.
 *
 * @example
 * await contractAsync(equation, ...operands, { maxIntermediateSize: 2 ** 24, runner: bullmqRunner({ url }) });
 */
export function bullmqRunner(options: BullmqOptions): Runner {
  // A URL in place of the options would be quoted back, password and all.
  if (typeof options === "string") throw new EinpathError("option", "bullmqRunner takes the URL as { url }.");
  const { url, log = console.warn } = checkOptions<BullmqOptions>(options, CHECKS, "bullmqRunner");
  const server = serverAt(url);
  return { kind: "einpath.runner", run: (work, signal) => coordinate(server, log, work, signal) };
}
