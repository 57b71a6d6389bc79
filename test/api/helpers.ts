import { expect } from "vitest";
import { batchCount, jobsBefore, loopOfWork, openBatches } from "../../src/chunks/batches.js";
import { defineBackend, EinpathError } from "../../src/index.js";
import { naiveEinsum } from "../support/naive.js";

/** The error that `call` throws, which must be an EinpathError with this code and message. */
export function expectRefusal(call, code, message) {
  let error;
  try {
    call();
  } catch (thrown) {
    error = thrown;
  }
  expect(error).toBeInstanceOf(EinpathError);
  expect(error.message).toMatch(message);
  expect(error.code).toBe(code);
  return error;
}

/** A runner that does its jobs on this thread, and counts the contractions that it is given. */
export function countingRunner() {
  const counts = { runs: 0 };
  async function* run(work) {
    counts.runs++;
    const [loop, batches] = [loopOfWork(work), openBatches(work)];
    for (let batch = 0; batch < batchCount(loop); batch++) {
      yield { done: jobsBefore(loop, batch + 1), pieces: await batches.run(batch) };
    }
    batches.close();
  }
  return { runner: { kind: "einpath.runner", run } as const, counts };
}

const OPERATIONS = {
  einsum(equation, ...tensors) {
    expect(equation).toMatch(/^[a-zA-Z]*(,[a-zA-Z]*)?->[a-zA-Z]*$/);
    return naiveEinsum(equation, tensors);
  },
  transpose: (a, axes) => naiveEinsum({ inputs: [[...a.shape.keys()]], output: axes }, [a]),
  tensordot(a, b, [axesA, axesB]) {
    const left = [...a.shape.keys()];
    const right = b.shape.map((_, axis) => axesA[axesB.indexOf(axis)] ?? 100 + axis);
    const output = [...left, ...right].filter((label) => !axesA.includes(label));
    return naiveEinsum({ inputs: [left, right], output }, [a, b]);
  },
};

/** A user's backend over boxes that it counts. It throws if a box is used after it is freed, or freed twice. */
export function countingBackend(operations = ["einsum"], { async = false, failAt = Infinity } = {}) {
  const counts = { steps: 0, loads: 0 };
  const live = new Set();
  const box = (tensor) => {
    const value = { tensor };
    live.add(value);
    return value;
  };
  const open = (value) => {
    if (!live.has(value)) throw new Error("A freed value was used.");
    return value.tensor;
  };
  const later = (work) =>
    async ? (...args) => new Promise((resolve) => setImmediate(resolve)).then(() => work(...args)) : work;
  const step = (name) =>
    later((...args) => {
      if (++counts.steps === failAt) throw new Error("The device failed.");
      return box(OPERATIONS[name](...args.map((arg) => (arg.tensor ? open(arg) : arg))));
    });
  const backend = defineBackend({
    name: "boxes",
    async,
    load: later((tensor) => (counts.loads++, box(tensor))),
    read: later(open),
    free: (value) => (open(value), live.delete(value)),
    ...Object.fromEntries(operations.map((name) => [name, step(name)])),
  });
  return { backend, counts, live };
}
