import type { Backend } from "../backends/backend.js";
import { BACKEND_NAMES, type BackendName } from "../backends/registry.js";
import { isRunner, type Runner, type Sink } from "../chunks/types.js";
import { checkChoice, suggestion } from "../core/choices.js";
import { DTYPES, type DType } from "../core/dtype.js";
import { describe, EinpathError } from "../core/errors.js";
import type { Control } from "../core/progress.js";
import type { ArrayView } from "../operands/read.js";
import { OBJECTIVES, OPTIMIZERS, type Objective, type Optimizer, type Path, type Planner } from "../paths/request.js";
import type { Plan } from "../plan/plan.js";
import type { PlanJson } from "../plan/stored.js";
import { checkSemiring, type SemiringChoice } from "./semirings.js";
import type { SharedIntermediates } from "./sharing.js";

/** The keys of what a cache and a user's backend keep from users. They also mark the real thing. */
export const RUN_SHARED: unique symbol = /* @__PURE__ */ Symbol("run");
export const SEAM: unique symbol = /* @__PURE__ */ Symbol("seam");

/** A backend made by `defineBackend`. */
export interface DefinedBackend {
  readonly name: string;
  readonly async: boolean;
  /** @internal */
  readonly [SEAM]: Backend;
}

/** How to read the equation and choose the order. */
export interface PlanOptions extends Control {
  /** With "words", whitespace separates labels: "batch row, batch col -> row col". Default: "letters". */
  readonly labels?: "letters" | "words";
  /** An optimiser's name, `false` for left to right, a path, a plan or its JSON, or a planner. Default: "auto". */
  readonly optimize?: Optimizer | false | Path | Plan | PlanJson | Planner | (string & {});
  /** Default: "flops", which counts multiply-adds. When about to run, "auto" also weighs memory traffic. */
  readonly minimize?: Objective;
  /** The same seed and trials give the same plan. Default: 0. */
  readonly seed?: number;
  /** How many attempts a random search makes. */
  readonly trials?: number;
  /** Stops the search and takes the best plan so far. By default no clock is read. */
  readonly timeLimitMs?: number;
  /** The most elements in a step's result, met by slicing. Operands and the assembled result do not count. */
  readonly maxIntermediateSize?: number;
}

/** What may differ from one run of a plan to the next. */
export interface RunOptions extends Control {
  /** The type to compute in. Default: the operands' promoted dtype. */
  readonly dtype?: DType;
  /** A contiguous array of the result's shape and dtype, to fill. It may overlap an operand. */
  readonly out?: ArrayView | Sink;
  /** Shares intermediates with other calls. From `sharedIntermediates`. */
  readonly cache?: SharedIntermediates;
  /** Peak working memory, met by running in chunks. */
  readonly maxMemoryBytes?: number;
  /** Where slices and chunks run. Default: this machine. */
  readonly runner?: Runner;
}

/** What is fixed when a plan is compiled. */
export interface CompileOptions extends PlanOptions {
  /** Default: "auto". The ONNX backends need an asynchronous call. */
  readonly backend?: BackendName | DefinedBackend;
  /** What sum and product mean. Default: "sum-product". */
  readonly semiring?: SemiringChoice;
}

export interface ContractOptions extends CompileOptions, RunOptions {}

/** Refuses a bad value of the option `name`. It is not called for `undefined`, which means "not given". */
type Check = (value: unknown, name: string) => void;
export type Checks = Readonly<Record<string, Check>>;

export function must(be: string, holds: (value: never) => boolean): Check {
  return (value, name) => {
    if (!holds(value as never))
      throw new EinpathError("option", `Option ${name} must be ${be}. Got ${describe(value)}.`);
  };
}

const positiveInteger = must("a whole number, 1 or more", (value: number) => Number.isSafeInteger(value) && value > 0);
const aLimit = must("a number, 1 or more", (value: number) => typeof value === "number" && value >= 1);
const anObject = must("an object", (value) => typeof value === "object" && value !== null);

function checkOptimize(value: unknown): void {
  if (value === false || typeof value === "function" || (typeof value === "object" && value !== null)) return;
  if (!isPlanText(value)) checkChoice(value, OPTIMIZERS, "optimiser");
}

function checkBackend(value: unknown): void {
  if (typeof value !== "object" || value === null) return void checkChoice(value, BACKEND_NAMES, "backend");
  must("a name, or come from defineBackend", () => SEAM in value)(value, "backend");
}

export function isPlanText(value: unknown): value is string {
  return typeof value === "string" && /^\s*\{/.test(value);
}

const CONTROL_CHECKS: Checks = {
  threads: positiveInteger,
  signal: must("an AbortSignal", (value: AbortSignal | null) => typeof value?.throwIfAborted === "function"),
  onProgress: must("a function", (value) => typeof value === "function"),
};

export const COMPILE_CHECKS: Checks = {
  ...CONTROL_CHECKS,
  labels: (value) => checkChoice(value, ["letters", "words"], "kind of labels"),
  optimize: checkOptimize,
  minimize: (value) => checkChoice(value, OBJECTIVES, "objective"),
  seed: must("an integer", Number.isSafeInteger),
  trials: positiveInteger,
  timeLimitMs: must("a finite number, 0 or more", (value: number) => Number.isFinite(value) && value >= 0),
  maxIntermediateSize: aLimit,
  backend: checkBackend,
  semiring: checkSemiring,
};

export const RUN_CHECKS: Checks = {
  ...CONTROL_CHECKS,
  dtype: (value) => checkChoice(value, DTYPES, "dtype"),
  out: anObject,
  cache: must("a cache from sharedIntermediates()", (value) => RUN_SHARED in Object(value)),
  maxMemoryBytes: aLimit,
  runner: (value) => {
    // The value is not shown: it may be a URL with a password.
    if (!isRunner(value))
      throw new EinpathError("option", "Option runner must be a runner, such as bullmqRunner({ url }).");
  },
};

export const CONTRACT_CHECKS: Checks = { ...COMPILE_CHECKS, ...RUN_CHECKS };

/** What NumPy, opt_einsum and PyTorch call our options. */
const OTHER_NAMES: Readonly<Record<string, string>> = {
  memory_limit: "maxIntermediateSize",
  memoryLimit: "maxIntermediateSize",
  max_time: "timeLimitMs",
  max_repeats: "trials",
  path: "optimize",
  plan: "optimize",
  axis: "axes",
  dim: "axes",
};

const NO_OPTIONS = Object.freeze({});

/** Checks every option that `caller` was given. A call that is already cancelled stops here. */
export function checkOptions<Options>(options: unknown, checks: Checks, caller: string): Options {
  if (options === undefined) return NO_OPTIONS as Options;
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new EinpathError("option", `The options of ${caller} must be an object. Got ${describe(options)}.`);
  }
  const given = options as Record<string, unknown>;
  for (const name in given) {
    if (!Object.hasOwn(checks, name)) throw unknownOption(name, checks, caller);
    if (given[name] !== undefined) checks[name](given[name], name);
  }
  (options as Control).signal?.throwIfAborted();
  return options as Options;
}

function unknownOption(name: string, checks: Checks, caller: string): EinpathError {
  const names = Object.keys(checks);
  const ours = OTHER_NAMES[name];
  const hint = names.includes(ours) ? ` Did you mean "${ours}"?` : suggestion(name, names);
  return new EinpathError(
    "option",
    `${caller} has no option ${describe(name)}.${hint || ` It takes ${names.join(", ")}.`}`,
  );
}
