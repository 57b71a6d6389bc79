import bytes from "bytes";
import { InvalidArgumentError, Option } from "commander";
import { BACKEND_NAMES } from "../backends/registry.js";
import { messageOf } from "../core/errors.js";
import type { PlanOptions } from "../engine/options.js";
import { parseCount, parseShapes } from "../parser/sizes.js";
import { OBJECTIVES, OPTIMIZERS, type Objective } from "../paths/request.js";
import type { PlanJson } from "../plan/stored.js";

function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    const value = parseCount(text);
    if (value !== undefined && value >= least) return value;
    throw new InvalidArgumentError(`Give a whole number, ${least} or more, such as 1000, 1e6 or 2^28.`);
  };
}

function seconds(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)s?$/.test(text)) return parseFloat(text);
  throw new InvalidArgumentError("Give a number of seconds, such as 30 or 0.5.");
}

export function byteCount(text: string): number {
  // The bytes package would read "512M" or "1,5GB" as its leading digits, so the form is checked first.
  const [, amount, prefix = ""] = /^(\d+(?:\.\d+)?) *(?:([kmgtp])i?)?b?$/i.exec(text.trim()) ?? [];
  const count = amount && bytes.parse(`${amount}${prefix}b`);
  if (count) return count;
  throw new InvalidArgumentError("Give a size such as 512MB or 1.5GB.");
}

export function shapeList(text: string): number[][] {
  try {
    return parseShapes(text);
  } catch (error) {
    throw new InvalidArgumentError(messageOf(error));
  }
}

export interface PlanFlags {
  readonly optimize?: string;
  readonly minimize?: Objective;
  readonly timeLimit?: number;
  readonly trials?: number;
  readonly seed?: number;
  readonly maxSize?: number;
  readonly labels?: "letters" | "words";
  readonly threads?: number;
}

export const threadsFlag = (): Option =>
  new Option("--threads <n>", "the most threads to use (default: every core)").argParser(wholeNumber(1));

export const backendFlag = (): Option => new Option("--backend <name>", BACKEND_NAMES.join(", "));

/** The flags that `plan` and `run` share. The library checks the names, and suggests the nearest. */
export function planFlags(): Option[] {
  return [
    new Option("--optimize <name>", OPTIMIZERS.join(", ")),
    new Option("--minimize <objective>", OBJECTIVES.join(", ")),
    new Option("--time-limit <seconds>", "search for this long, then take the best plan").argParser(seconds),
    new Option("--trials <n>", "attempts of a random search").argParser(wholeNumber(1)),
    new Option("--seed <n>", "seed of a random search (default: 0)").argParser(wholeNumber(0)),
    new Option("--max-size <n>", "the most elements in an intermediate, met by slicing").argParser(wholeNumber(1)),
    new Option("--labels <kind>", "letters, or words that spaces separate"),
    threadsFlag(),
  ];
}

export function planOptionsOf(flags: PlanFlags): PlanOptions {
  const { optimize, minimize, trials, seed, labels, threads, timeLimit, maxSize } = flags;
  const timeLimitMs = timeLimit === undefined ? undefined : 1000 * timeLimit;
  return { optimize, minimize, trials, seed, labels, threads, timeLimitMs, maxIntermediateSize: maxSize };
}

/** The value of `optimize`: a file's stored plan, unless a flag asks for a search. */
export function storedOrSearch(options: PlanOptions, stored?: PlanJson): PlanOptions["optimize"] {
  const asksForSearch = Object.entries(options).some(([name, value]) => name !== "threads" && value !== undefined);
  return asksForSearch ? options.optimize : stored;
}
