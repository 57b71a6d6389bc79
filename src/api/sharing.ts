import type { Backend } from "../backends/backend.js";
import { compileShared, type SharedInput, type SharedRun } from "../backends/shared/run.js";
import { Store } from "../backends/shared/store.js";
import { withConstantInputs } from "../backends/stepwise.js";
import { compileChunks, type ChunkOptions } from "../chunks/run.js";
import type { Dense } from "../core/dense.js";
import type { MaybePromise, Task } from "../core/drive.js";
import { labelsOf } from "../program/program.js";
import { castOperands } from "./arguments.js";
import { chunkOptions, type Call, type Contraction } from "./contraction.js";
import { checkOptions, must, RUN_SHARED } from "./options.js";

interface CacheStats {
  /** Steps whose result was found, so that neither they nor the steps below them ran. */
  readonly hits: number;
  /** Steps that ran. */
  readonly misses: number;
  readonly bytes: number;
}

/** Intermediates kept across calls. It goes by the identity of operands, and never keeps one alive. */
export class SharedIntermediates {
  readonly #store: Store;
  /** @internal Set in the constructor, because a bundler cannot drop a class that has a computed key. */
  declare readonly [RUN_SHARED]: (contraction: Contraction, call: Call, inChunks: boolean) => Task<Dense[]>;

  /** @internal */
  constructor(store: Store) {
    this.#store = store;
    this[RUN_SHARED] = (...args) => runShared(store, ...args);
  }

  get stats(): CacheStats {
    const { hits, misses, bytes } = this.#store;
    return { hits, misses, bytes };
  }

  /** Forgets all that was computed from an operand. Call it after changing that operand's contents. */
  invalidate(operand: unknown): void {
    if (Object(operand) === operand) this.#store.invalidate(operand as object);
  }

  /** Frees everything, and sets the counts to zero. */
  clear(): void {
    this.#store.clear();
  }
}

function* runShared(store: Store, contraction: Contraction, call: Call, inChunks: boolean): Task<Dense[]> {
  const { program, held } = contraction;
  const tensors = castOperands(call.operands as Dense[], program.dtype);
  const variables = tensors.map((tensor, index): SharedInput => ({ identity: call.identities[index], tensor }));
  const constants = new Map<number, SharedInput>();
  const heldTensors = inChunks ? yield* contraction.heldTensors() : undefined;
  for (const [input, value] of held) {
    const identity = value as object;
    constants.set(input, heldTensors ? { identity, tensor: heldTensors.get(input) as Dense } : { identity, value });
  }
  const inputs = withConstantInputs(program.inputs.length, variables, constants);

  const way = !inChunks ? "whole" : call.options.maxMemoryBytes === undefined ? "sliced" : "bounded";
  return yield* sharedRunOf(contraction, way)(store, inputs, {
    ...chunkOptions(call),
    out: undefined,
  } as ChunkOptions);
}

/** Under a size limit, only steps on no sliced label are kept. Under a memory limit, only results are. */
type Way = "whole" | "sliced" | "bounded";

const sharedRuns = /* @__PURE__ */ new WeakMap<Contraction, Partial<Record<Way, SharedRun>>>();

function sharedRunOf(contraction: Contraction, way: Way): SharedRun {
  const runs = sharedRuns.get(contraction) ?? {};
  sharedRuns.set(contraction, runs);
  return (runs[way] ??= compileWay(contraction, way));
}

function compileWay(contraction: Contraction, way: Way): SharedRun {
  const { backend, program, sliced } = contraction;
  if (way === "whole") {
    contraction.whole();
    return compileShared(backend, backend, program, () => true);
  }
  const isWhole = program.inputs.map((_, input) => !labelsOf(program, input).some((label) => sliced.includes(label)));
  for (const { args } of program.steps) isWhole.push(args.every((arg) => isWhole[arg]));
  const chunked: Backend<Dense> = {
    name: backend.name,
    async: backend.async,
    traits: backend.traits,
    load: (tensor) => tensor,
    read: (value) => value,
    compile(part) {
      const chunks = compileChunks(backend, part, sliced);
      return { run: (inputs, control) => chunks.run(inputs, control as ChunkOptions) as MaybePromise<Dense[]> };
    },
  };
  // A user's backend holds values of its own kind, which must not be mixed with these arrays.
  const scope = backend.converts ? backend.read : backend;
  return compileShared(chunked, scope, program, (value) => way === "sliced" && isWhole[value]);
}

const DEFAULT_BYTES = 256 * 2 ** 20;

/**
 * A cache to pass as the option `cache`. A step that an earlier call did on the same operand objects is
 * not done again, whatever its labels are called. `maxBytes` defaults to 256 MiB.
 *
 * @example
 * const cache = sharedIntermediates();
 * contract("ab,bc,cd->ad", x, y, z, { cache });
 */
export function sharedIntermediates(options?: { readonly maxBytes?: number }): SharedIntermediates {
  const checks = { maxBytes: must("a number, 0 or more", (value: number) => typeof value === "number" && value >= 0) };
  const { maxBytes = DEFAULT_BYTES } = checkOptions<{ maxBytes?: number }>(options, checks, "sharedIntermediates");
  const store = new Store(maxBytes);
  const cache = new SharedIntermediates(store);
  (abandoned ??= new FinalizationRegistry(clear)).register(cache, store);
  return cache;
}

/** A user's backend must hear of each value that is dropped, even with the whole cache. */
let abandoned: FinalizationRegistry<Store> | undefined;

function clear(store: Store): void {
  store.clear();
}
