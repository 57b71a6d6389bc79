import { elementCount, sameList } from "../core/dense.js";
import { settle, type Task } from "../core/drive.js";
import { Lru } from "../core/lru.js";
import type { Network } from "../core/network.js";
import type { Outline } from "../operands/inputs.js";
import { bind } from "../parser/bind.js";
import type { StructuredEquation } from "../parser/equation.js";
import { parse } from "../parser/parse.js";
import type { PlanRequest } from "../paths/request.js";
import { pathFromTree } from "../plan/path.js";
import { restoreSchedule } from "../plan/stored.js";
import { largestResult, type Schedule } from "../plan/tree.js";
import type { Contraction } from "./contraction.js";
import type { Mode } from "./mode.js";
import { isPlanText, type PlanOptions } from "./options.js";

/** A network with its order chosen, and what has been compiled from it so far. */
export interface Planned {
  readonly network: Network;
  readonly schedule: Schedule;
  readonly compiled: { readonly variant: string; readonly contraction: Contraction }[];
}

/** What the caller's purpose adds to the options. */
type Purpose = Pick<PlanRequest, "aboutToRun" | "constants">;

export const TO_RUN: Purpose = { aboutToRun: true };

/** The cache's budget counts operands and axes, plus a fixed amount for each plan: about 500 small plans. */
const CACHE_BUDGET = 500_000;
const PLAN_WEIGHT = 1000;

const plans = /* @__PURE__ */ new Lru<string, Planned>(CACHE_BUDGET);

/** Searches under way on threads. An equal call waits for the plan, rather than start threads of its own. */
const searching = /* @__PURE__ */ new Map<string | undefined, Promise<unknown>>();

/** Parses, binds and plans, or finds the answer in the cache. */
export function* plan(
  mode: Mode,
  equation: unknown,
  operands: readonly Outline[],
  options: PlanOptions,
  purpose: Purpose,
): Task<Planned> {
  const { labels, optimize = "auto", minimize, seed = 0, trials, timeLimitMs, maxIntermediateSize } = options;
  const key = keyOf(equation, operands, optimize, [
    labels,
    minimize,
    seed,
    trials,
    timeLimitMs,
    maxIntermediateSize,
    purpose,
  ]);

  // A call with a signal must be able to stop at once, so it waits for no other.
  while (mode.waiting && !options.signal && searching.has(key)) yield searching.get(key)!;
  let planned = key === undefined ? undefined : plans.get(key);
  if (!planned) {
    const network = withDensities(
      bind(
        parse(equation, labels === "words"),
        operands.map(({ shape }) => shape),
      ),
      operands,
    );
    const isStored = isPlanText(optimize) || (typeof optimize === "object" && !Array.isArray(optimize));
    const request = { ...purpose, optimize, minimize, seed, trials, timeLimitMs, maxIntermediateSize } as PlanRequest;
    let schedule = isStored ? restoreSchedule(optimize, network) : undefined;
    if (!schedule || largestResult(network, schedule) > (maxIntermediateSize ?? Infinity)) {
      // A stored plan that passes the size limit keeps its path, and is sliced anew.
      const path = schedule && pathFromTree(schedule.tree, operands.length);
      const found = mode.findSchedule(network, path ? { ...request, optimize: path } : request, options);
      if (key !== undefined && found instanceof Promise) {
        searching.set(
          key,
          Promise.allSettled([found]).then(() => searching.delete(key)),
        );
      }
      schedule = yield* settle(found);
    }
    planned = { network, schedule, compiled: [] };
    const weight = network.inputs.reduce((sum, term) => sum + term.length + 1, PLAN_WEIGHT);
    if (key !== undefined) plans.set(key, planned, weight);
  }
  if (typeof equation === "string" && purpose === TO_RUN) remember(equation, operands, options, planned);
  return planned;
}

function withDensities(network: Network, operands: readonly Outline[]): Network {
  if (operands.every(({ storedEntries }) => storedEntries === undefined)) return network;
  const densities = operands.map(({ shape, storedEntries = Infinity }) =>
    Math.min(1, storedEntries / Math.max(1, elementCount(shape))),
  );
  return { ...network, densities };
}

const plannerIds = /* @__PURE__ */ new WeakMap<object, number>();
let plannersSeen = 0;

/** Nothing is checked yet: what is wrong was never cached, so it misses, and is then refused by name. */
function keyOf(
  equation: unknown,
  operands: readonly Outline[],
  optimize: unknown,
  settings: unknown,
): string | undefined {
  if (typeof optimize === "function" && !plannerIds.has(optimize)) plannerIds.set(optimize, plannersSeen++);
  const { inputs, output } = Object(equation) as StructuredEquation;
  try {
    return JSON.stringify([
      inputs ? [inputs, output === undefined ? Object.keys(equation as object) : [output]] : { text: equation },
      operands.map(({ shape, storedEntries }) => (storedEntries === undefined ? shape : [shape, storedEntries])),
      typeof optimize === "function" ? plannerIds.get(optimize) : optimize,
      settings,
    ]);
  } catch {
    // A bigint or a cycle has no JSON form.
    return undefined;
  }
}

/** The last plan run for each of a few short equations. Comparing with it is far quicker than building a key. */
const recent = /* @__PURE__ */ new Map<
  string,
  { operands: readonly Outline[]; options: PlanOptions; planned: Planned }
>();
const RECENT_EQUATIONS = 64;
const LONGEST_RECENT = 200;

function remember(equation: string, operands: readonly Outline[], options: PlanOptions, planned: Planned): void {
  // A path or a stored plan could be changed in place, so it cannot be compared by identity.
  if (equation.length > LONGEST_RECENT || typeof options.optimize === "object") return;
  if (recent.size === RECENT_EQUATIONS) recent.clear();
  const { labels, optimize, minimize, seed, trials, timeLimitMs, maxIntermediateSize } = options;
  recent.set(equation, {
    operands: operands.map(({ shape, storedEntries }) => ({ shape: shape.slice(), storedEntries })),
    options: { labels, optimize, minimize, seed, trials, timeLimitMs, maxIntermediateSize },
    planned,
  });
}

/** What `plan` would give for `TO_RUN`, if this call repeats the last one with its equation. */
export function recall(equation: unknown, operands: readonly Outline[], options: PlanOptions): Planned | undefined {
  const last = recent.get(equation as string);
  if (last === undefined || last.operands.length !== operands.length) return undefined;
  for (let i = 0; i < operands.length; i++) {
    const was = last.operands[i];
    if (!sameList(was.shape, operands[i].shape) || was.storedEntries !== operands[i].storedEntries) return undefined;
  }
  const was = last.options;
  const isSame =
    was.labels === options.labels &&
    was.optimize === options.optimize &&
    was.minimize === options.minimize &&
    was.seed === options.seed &&
    was.trials === options.trials &&
    was.timeLimitMs === options.timeLimitMs &&
    was.maxIntermediateSize === options.maxIntermediateSize;
  return isSame ? last.planned : undefined;
}
