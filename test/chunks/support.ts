// Stand-ins for files and for a user's backend, which check how the chunk loop treats them.
import { jsBackend } from "../../src/backends/js.js";
import { SUM_PRODUCT } from "../../src/core/semiring.js";
import { promotedDtype } from "../../src/operands/inputs.js";
import { bind } from "../../src/parser/bind.js";
import { parse } from "../../src/parser/parse.js";
import { lower } from "../../src/program/lower.js";
import { ARRAYS, elementCount, isComplex } from "../support/naive.js";
import { filled } from "../support/problems.js";

/** The program that contracts from left to right. `sliced` picks labels from their list. */
export function programOf(equation, operands, { sliced = () => [], semiring = SUM_PRODUCT, dtype } = {}) {
  const shapes = operands.map(({ shape }) => shape);
  const network = bind(parse(equation), shapes);
  const count = operands.length;
  const tree = count === 1 ? [[0]] : shapes.slice(1).map((_, k) => [k === 0 ? 0 : count + k - 1, k + 1]);
  const labels = network.sizes.map((_, label) => label);
  const chosen = typeof sliced === "string" ? [...sliced].map((name) => network.names.indexOf(name)) : sliced(labels);
  const program = lower(network, { tree, sliced: chosen }, dtype ?? promotedDtype(operands), semiring);
  return { program, sliced: chosen };
}

/** The row-major position, in the whole array, of each entry of a box. */
function positions(shape, box, dtype) {
  let found = [0];
  shape.forEach((size, axis) => {
    if (box.start[axis] + box.shape[axis] > size) throw new Error("The box is out of bounds.");
    found = found.flatMap((at) => Array.from({ length: box.shape[axis] }, (_, i) => at * size + box.start[axis] + i));
  });
  return isComplex(dtype) ? found.flatMap((at) => [2 * at, 2 * at + 1]) : found;
}

export function fakeSource(tensor, order = "C") {
  const { shape, dtype } = tensor;
  const log = { boxes: [], open: 0, buffers: new Set() };
  const reader = {
    async read(box, into) {
      log.boxes.push(box);
      log.buffers.add(into.buffer);
      const from = positions(shape, box, dtype);
      if (from.length !== into.length) throw new Error("The buffer does not match the box.");
      // Filled at once, so that a buffer which is still in use would be spoilt.
      from.forEach((at, i) => (into[i] = tensor.data[at]));
    },
    close: async () => void log.open--,
  };
  return { kind: "einpath.source", shape, dtype, order, tensor, log, open: async () => (log.open++, reader) } as const;
}

export function fakeSink() {
  const log = { boxes: [], state: "new" };
  const open = async (shape, dtype) => {
    log.state = "open";
    const data = new ARRAYS[dtype](elementCount(shape) * (isComplex(dtype) ? 2 : 1));
    const written = new Set();
    return {
      async write(box, from) {
        log.boxes.push(box);
        // Read late, so that a buffer which is reused too soon would show.
        await new Promise(setImmediate);
        if (!(from instanceof ARRAYS[dtype])) throw new Error("The data has another dtype.");
        positions(shape, box, dtype).forEach((at, i) => {
          if (written.has(at)) throw new Error("An element was written twice.");
          written.add(at);
          data[at] = from[i];
        });
      },
      async commit() {
        if (written.size !== data.length) throw new Error("An element was never written.");
        log.state = "committed";
        return fakeSource({ data, shape, dtype });
      },
      abort: async () => void (log.state = "aborted"),
    };
  };
  return { kind: "einpath.sink", log, open } as const;
}

/** A backend with values of its own, which are spoilt when freed. It counts what it is asked to do. */
export function boxedBackend({ async = false } = {}) {
  const log = { live: new Set(), runs: 0, steps: 0, largest: 0, compiles: 0 };
  const settle = (value) => (async ? Promise.resolve(value) : value);
  const box = ({ data, shape, dtype }) => {
    const value = { tensor: { data: data.slice(), shape, dtype } };
    log.live.add(value);
    return value;
  };
  const unbox = (value) => {
    if (!log.live.has(value)) throw new Error("The value was already freed.");
    return value.tensor;
  };
  return {
    name: "boxed",
    traits: { ...jsBackend.traits, speed: () => 2e10, holdsInputs: true, takesSparse: false },
    async,
    log,
    load: (tensor) => settle(box(tensor)),
    read: (value) => settle(unbox(value)),
    free(value) {
      unbox(value).data.reverse();
      log.live.delete(value);
    },
    compile(program, constants = new Map()) {
      log.compiles++;
      const inner = jsBackend.compile(program, new Map([...constants].map(([at, value]) => [at, unbox(value)])));
      const sizes = program.steps.map(({ labels }) => elementCount(labels.map((label) => program.sizes[label])));
      return {
        run(inputs) {
          log.runs++;
          log.steps += program.steps.length;
          log.largest = Math.max(log.largest, ...sizes);
          return settle(inner.run(inputs.map(unbox), {}).map(box));
        },
      };
    },
  };
}

/** Values whose sums round, so that another order of additions would show. */
export function fractions(shape, seed) {
  const { data } = filled(shape, "float64", seed, { lowest: -1000, highest: 1000 });
  return { data: data.map((value) => value / 997), shape, dtype: "float64" } as const;
}
