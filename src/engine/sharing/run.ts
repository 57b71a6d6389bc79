import type { Backend, Executable } from "../../backends/backend.js";
import { copyOf, sameList, stridesOf, type Dense } from "../../core/dense.js";
import { settle, type Task } from "../../core/drive.js";
import { Lru } from "../../core/lru.js";
import { shapeOf } from "../../core/network.js";
import type { Control } from "../../core/progress.js";
import { isBuiltin } from "../../core/semiring.js";
import { gather } from "../../operands/strided.js";
import { cut } from "../../program/cut.js";
import { bytesOf } from "../../program/footprint.js";
import { labelsOf, type Program } from "../../program/program.js";
import { nameValues, type Named } from "./naming.js";
import { letGo, type Entry, type Name, type Store } from "./store.js";

/** An input, and the thing whose identity stands for its contents. A constant is already a backend's value. */
export type SharedInput = { readonly identity: unknown } & ({ readonly tensor: Dense } | { readonly value: unknown });

export type SharedRun = (store: Store, inputs: readonly SharedInput[], control: Control) => Task<Dense[]>;

/** Each pattern of hits is a program of its own, and a graph backend holds threads for each, so few are kept. */
const MOST_PATTERNS = 4;

/**
 * Runs a program on any backend, starting from the intermediates that a store holds and adding the new ones.
 * Values are shared among runs with the same `scope`. `mayKeep` says which step results may be held whole.
 */
export function compileShared(
  backend: Backend,
  scope: object,
  program: Program,
  mayKeep: (value: number) => boolean,
): SharedRun {
  const inputCount = program.inputs.length;
  const patterns = new Lru<string, { executable: Executable<unknown>; sources: readonly number[] }>(MOST_PATTERNS);

  return function* (store, inputs, control) {
    const named = nameValues(store, program, nameInputs(store, scope, program, inputs));
    const entries = new Map<number, Entry>();
    const adopt = (value: number, result: unknown): void => {
      const axes = labelsOf(program, value).map((label) => named[value].canonical.indexOf(label));
      entries.set(value, { backend, value: result, axes, holders: 1 });
    };
    const storedLabels = (value: number): number[] => entries.get(value)!.axes.map((at) => named[value].canonical[at]);

    function* inputValue(input: number): Task<unknown> {
      const given = inputs[input];
      if ("value" in given) return given.value;
      if (!backend.converts) return given.tensor;
      const entry = store.borrow(named[input].name);
      if (entry) return entries.set(input, entry) && entry.value;
      // The backend's value may refer to the data it was loaded from, which must not keep the operand alive.
      adopt(input, yield* settle(backend.load(copyOf(given.tensor))));
      store.keep(named[input].name, entries.get(input)!, bytesOf(program, input));
      return entries.get(input)!.value;
    }

    try {
      const missing = borrowHits(store, program, named, entries);
      if (missing.length > 0) {
        const wanted = chooseOutputs(program, missing.filter(mayKeep), entries, store.maxBytes);
        const pattern = JSON.stringify([wanted, [...entries].map(([value, { axes }]) => [value, axes])]);
        let compiled = patterns.get(pattern);
        if (!compiled) {
          const steps = program.steps.map((step, index) =>
            entries.has(inputCount + index) ? { ...step, labels: storedLabels(inputCount + index) } : step,
          );
          const rest = cut({ ...program, steps }, (value) => entries.has(value), wanted);
          patterns.set(pattern, (compiled = { executable: backend.compile(rest.program), sources: rest.sources }));
        }
        const values: unknown[] = [];
        for (const value of compiled.sources) {
          values.push(value < inputCount ? yield* inputValue(value) : entries.get(value)!.value);
        }
        const results = yield* settle(compiled.executable.run(values, control));
        wanted.forEach((value, index) => adopt(value, results[index]));
        for (const value of wanted) store.keep(named[value].name, entries.get(value)!, bytesOf(program, value));
      }

      const outputs: Dense[] = [];
      for (const value of program.outputs) {
        const tensor = yield* settle(backend.read(entries.get(value)!.value));
        outputs.push(permutedCopy(tensor, storedLabels(value), labelsOf(program, value)));
      }
      return outputs;
    } finally {
      entries.forEach(letGo);
    }
  };
}

function nameInputs(store: Store, scope: object, program: Program, inputs: readonly SharedInput[]): Name[] {
  const { dtype, semiring, sizes } = program;
  const context = [scope, isBuiltin(semiring) ? semiring.name : semiring].map((thing) => store.nameOf(thing));
  const setting = store.name(`${context[0].id} ${context[1].id} ${dtype}`, context);
  return inputs.map(({ identity }, input) => {
    const operand = store.nameOf(identity);
    // Depending on its memory too lets a write through any other view of that memory invalidate it.
    const view = ArrayBuffer.isView(identity)
      ? identity
      : Object.getOwnPropertyDescriptor(Object(identity), "data")?.value;
    const args = ArrayBuffer.isView(view) ? [operand, setting, store.nameOf(view.buffer)] : [operand, setting];
    return store.name(`${operand.id} in ${setting.id} as ${shapeOf(program.inputs[input], sizes)}`, args);
  });
}

/** Borrows the stored values nearest to the outputs. Returns the steps that must still run, last first. */
function borrowHits(store: Store, program: Program, named: readonly Named[], entries: Map<number, Entry>): number[] {
  const inputCount = program.inputs.length;
  const needed = new Set(program.outputs);
  const missing: number[] = [];
  for (let value = named.length - 1; value >= inputCount; value--) {
    if (!needed.has(value)) continue;
    const entry = store.borrow(named[value].name);
    if (entry) {
      entries.set(value, entry);
    } else {
      missing.push(value);
      for (const arg of program.steps[value - inputCount].args) needed.add(arg);
    }
  }
  store.hits += entries.size;
  store.misses += missing.length;
  return missing;
}

/** The outputs still to compute, and the latest intermediates that fit: to ask for more would only raise the peak. */
function chooseOutputs(program: Program, candidates: number[], hits: Map<number, Entry>, maxBytes: number): number[] {
  const wanted = new Set(program.outputs.filter((value) => !hits.has(value)));
  let room = maxBytes;
  for (const value of candidates) {
    if (bytesOf(program, value) > room) continue;
    room -= bytesOf(program, value);
    wanted.add(value);
  }
  return [...wanted].sort((a, b) => a - b);
}

function permutedCopy(tensor: Dense, from: readonly number[], to: readonly number[]): Dense {
  if (sameList(from, to)) return copyOf(tensor);
  const strides = stridesOf(tensor.shape);
  const axes = to.map((label) => from.indexOf(label));
  return gather(
    { ...tensor, shape: axes.map((axis) => tensor.shape[axis]) },
    axes.map((axis) => strides[axis]),
    0,
  );
}
