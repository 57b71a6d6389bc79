// Runs calls that have a sparse operand.
import type { Backend } from "../backends/backend.js";
import { withConstantInputs } from "../backends/stepwise.js";
import { compileSparse, type SparseRun } from "../chunks/sparse/run.js";
import { checkBackend } from "../chunks/sparse/steps.js";
import type { Dense } from "../core/dense.js";
import { drive, type MaybePromise } from "../core/drive.js";
import { isSink, isSource, type Input } from "../core/source.js";
import { isSparse } from "../core/sparse.js";
import { operandSubject } from "../operands/inputs.js";
import { castEntries } from "../operands/sparse/entries.js";
import type { Program } from "../program/program.js";
import type { MaskedStep } from "../program/sparse.js";
import { chunkOptions, Contraction, type Call } from "./contraction.js";
import type { ContractOptions } from "./options.js";
import { runShared } from "./sharing/ways.js";

/** Which operands are sparse is known only at a call, so a program is compiled for each choice that it meets. */
function compiler(
  dense: Backend,
  program: Program,
  sliced: readonly number[],
): (operands: readonly Input[]) => SparseRun {
  const runs = new Map<string, SparseRun>();
  return (operands) => {
    const sparse = operands.map(isSparse);
    const key = String(sparse);
    if (!runs.has(key)) runs.set(key, compileSparse(dense, program, sparse, sliced));
    return runs.get(key)!;
  };
}

const extended = /* @__PURE__ */ new WeakMap<Backend, Backend>();

export function extend(dense: Backend): Backend {
  checkBackend(dense);
  const backend: Backend<Dense> = {
    name: dense.name,
    async: dense.async,
    traits: dense.traits,
    load: (tensor) => tensor,
    read: (value) => value,
    compile(program, constants) {
      const runFor = compiler(dense, program, []);
      return {
        run(inputs, control) {
          const operands = withConstantInputs(program.inputs.length, inputs, constants);
          return runFor(operands)(operands, control) as MaybePromise<Dense[]>;
        },
      };
    },
  };
  if (!extended.has(dense)) extended.set(dense, backend);
  return extended.get(dense)!;
}

interface Compiled {
  readonly runFor: ReturnType<typeof compiler>;
  /** What a cache runs. */
  readonly shared: Contraction;
}

const compiled = /* @__PURE__ */ new WeakMap<Contraction, Compiled>();

export function runSparse(contraction: Contraction, call: Call): MaybePromise<Input[]> {
  const { backend, program, sliced, held } = contraction;
  if (!compiled.has(contraction)) {
    const shared = new Contraction(extend(backend), program, [], held);
    compiled.set(contraction, { runFor: compiler(backend, program, sliced), shared });
  }
  const { runFor, shared } = compiled.get(contraction)!;
  const operands = withConstantInputs(program.inputs.length, call.operands, held as ReadonlyMap<number, Input>);
  const runDirectly = runFor(operands);

  // A cache holds whole dense values, which a limit forbids and a masked step does not make.
  const { cache, maxMemoryBytes, maxIntermediateSize, runner } = call.options as ContractOptions;
  const isLimited = sliced.length > 0 || maxMemoryBytes || runner || isSink(call.out) || operands.some(isSource);
  if (
    cache &&
    !isLimited &&
    !program.sizes.includes(0) &&
    program.steps.every((step: MaskedStep) => step.mask === undefined)
  ) {
    const inDtype = call.operands.map((operand, index) =>
      castEntries(operand as Dense, program.dtype, operandSubject(index)),
    );
    return drive(runShared(shared, { ...call, operands: inDtype }, false));
  }
  return runDirectly(operands, { ...chunkOptions(call), maxIntermediateSize });
}
