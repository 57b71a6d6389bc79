import type { Backend } from "../../backends/backend.js";
import { withConstantInputs } from "../../backends/stepwise.js";
import { compileChunks, type ChunkOptions } from "../../chunks/run.js";
import type { Dense } from "../../core/dense.js";
import type { MaybePromise, Task } from "../../core/drive.js";
import { castOperands } from "../../operands/inputs.js";
import { labelsOf } from "../../program/program.js";
import { chunkOptions, type Call, type Contraction } from "../contraction.js";
import { SharedIntermediates } from "./cache.js";
import { compileShared, type SharedInput, type SharedRun } from "./run.js";

export function* runShared(contraction: Contraction, call: Call, inChunks: boolean): Task<Dense[]> {
  const store = SharedIntermediates.storeOf(call.options.cache)!;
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
