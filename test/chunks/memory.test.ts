import fc from "fast-check";
import { expect, test } from "vitest";
import { jsBackend } from "../../src/backends/js.js";
import { chunked } from "../../src/chunks/build.js";
import { orderChunking } from "../../src/chunks/jobs.js";
import { executeHere } from "../../src/chunks/routine.js";
import { compileChunks } from "../../src/chunks/run.js";
import { WAITING } from "../../src/chunks/waiting.js";
import { drive } from "../../src/core/drive.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { filled, pairwiseProblems, problems } from "../support/problems.js";
import { boxedBackend, fakeSink, fakeSource, programOf } from "./support.js";

function run(equation, operands, options, { backend = jsBackend, ...how } = {}) {
  const { program, sliced } = programOf(equation, operands, how);
  return compileChunks(backend, program, sliced).run(operands, options);
}

const anyProblem = fc.oneof(problems(), pairwiseProblems({ maxWork: 2 ** 12 }));

test("any chunking equals the unchunked result", () => {
  const withoutZeros = fc.oneof(problems({ zeroSizes: false }), pairwiseProblems({ maxWork: 2 ** 12 }));
  fc.assert(
    fc.property(withoutZeros, fc.array(fc.integer({ min: 1, max: 9 })), ({ equation, operands }, lengths) => {
      const { program } = programOf(equation, operands);
      const chosen = lengths.slice(0, program.sizes.length).map((length, label) => [label, length] as const);
      const chunking = orderChunking(chosen, program);
      const call = { watch: { done: 0, reach() {} }, execute: executeHere, subjectOf: () => "" };
      const routine = chunked(program, chunking, { backend: jsBackend, isWatched: false });
      expectSameTensor(drive(routine.run(operands, call, {}))[0], naiveEinsum(equation, operands));
    }),
    { numRuns: 300 },
  );
});

test("any budget gives the same result, from any mix of files and arrays", async () => {
  const places = fc.array(fc.constantFrom("memory", "C", "F"), { minLength: 6, maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(anyProblem, fc.integer({ min: 1200, max: 6000 }), places, async (problem, budget, places) => {
      const { equation, operands } = problem;
      const inputs = operands.map((operand, i) => (places[i] === "memory" ? operand : fakeSource(operand, places[i])));
      const out = places[5] === "memory" ? undefined : fakeSink();
      const [result] = await run(equation, inputs, { maxMemoryBytes: budget, out, waiting: WAITING });
      expectSameTensor(out ? result.tensor : result, naiveEinsum(equation, operands));
      for (const input of inputs) expect(input.log?.open ?? 0).toBe(0);
    }),
    { numRuns: 200 },
  );
});

test("a tall matrix is read and written once, in order, through two buffers", async () => {
  const [x, w] = [filled([1000, 16], "float32", 1), filled([16, 4], "float32", 2)];
  const [source, out] = [fakeSource(x), fakeSink()];
  const [result] = await run("ni,io->no", [source, w], { maxMemoryBytes: 20_000, out, waiting: WAITING });
  expectSameTensor(result.tensor, naiveEinsum("ni,io->no", [x, w]));
  for (const { boxes } of [source.log, out.log]) {
    expect(boxes.length).toBeGreaterThan(8);
    expect(boxes.map(({ start }) => start)).toEqual(boxes.map((_, i) => [i * boxes[0].shape[0], 0]));
  }
  expect(source.log.buffers.size).toBe(2);
});

test.each(["C", "F"])("a sum over a file in %s order is cut along its slowest axis", async (order) => {
  const source = fakeSource(filled([64, 64], "float64"), order);
  await run("ij->", [source], { maxMemoryBytes: 20_000, waiting: WAITING });
  expect(source.log.boxes[0].shape).toEqual(order === "C" ? [8, 64] : [64, 8]);
});

test("a Gram matrix reads its file once", async () => {
  const x = filled([500, 8], "float64");
  const source = fakeSource(x);
  const [result] = await run("ni,nj->ij", [source, source], { maxMemoryBytes: 20_000, waiting: WAITING });
  expectSameTensor(result, naiveEinsum("ni,nj->ij", [x, x]));
  expect(source.log.boxes.reduce((total, { shape }) => total + shape[0] * shape[1], 0)).toBe(500 * 8);
});

test("two large files that meet through small results are each read once", async () => {
  const operands = [filled([300, 4], "float64", 1), filled([4, 4], "float64", 2), filled([200, 4], "float64", 3)];
  const inputs = [fakeSource(operands[0]), operands[1], fakeSource(operands[2])];
  const [result] = await run("ni,ij,mj->", inputs, { maxMemoryBytes: 4000, waiting: WAITING });
  expectSameTensor(result, naiveEinsum("ni,ij,mj->", operands));
  const rowsRead = ({ log }) => log.boxes.reduce((total, { shape }) => total + shape[0], 0);
  expect([rowsRead(inputs[0]), rowsRead(inputs[2])]).toEqual([300, 200]);
});

test.each(["files", "arrays"])("a long chain of %s that do not fit together repeats no work", async (kind) => {
  const labels = "abcdefghijklmnopqrstuvwxyz";
  const operands = Array.from({ length: 25 }, (_, seed) => filled([12, 12], "int32", seed));
  const equation = `${operands.map((_, i) => labels.slice(i, i + 2))}->az`;
  const backend = boxedBackend();
  const inputs = kind === "files" ? operands.map((operand) => fakeSource(operand)) : operands;
  const [result] = await run(equation, inputs, { maxMemoryBytes: 8000, waiting: WAITING }, { backend });
  expectSameTensor(result, run(equation, operands, {})[0]);
  expect(backend.log.steps).toBe(24);
  expect(() => run(equation, inputs, { maxMemoryBytes: 500, waiting: WAITING })).toThrow(/chunks worth running/);
});

test("files that are read whole are open one at a time", async () => {
  const sources = Array.from({ length: 5 }, (_, seed) => fakeSource(filled([3], "float64", seed)));
  const counts = [];
  const counting = sources.map((source) => ({
    ...source,
    open: () => (counts.push(sources.filter(({ log }) => log.open > 0).length), source.open()),
  }));
  await run("i,i,i,i,i->", counting, { waiting: WAITING });
  expect(counts).toEqual([0, 0, 0, 0, 0]);
});

test("intermediates stay within the budget", () => {
  const operands = [filled([200], "float64", 1), filled([200], "float64", 2), filled([200, 200], "float64", 3)];
  const backend = boxedBackend();
  const [result] = run("i,j,ij->j", operands, { maxMemoryBytes: 40_000 }, { backend });
  expectSameTensor(result, naiveEinsum("i,j,ij->j", operands));
  expect(backend.log.largest * 8).toBeLessThan(40_000 / 2);
});

test.each([
  ["ij,jk->ik", 0, 4000],
  ["ij,jk->ik", 1, 4000],
  ["ij,ij->ij", 1, 500],
  ["ij,ji->ij", 0, 500],
  ["ij,jk->ki", 0, 9000],
  ["ji,jk->ik", 0, 9000],
])("%s can overwrite operand %i within %i bytes", (equation, target, maxMemoryBytes) => {
  const operands = [filled([30, 30], "float64", 1), filled([30, 30], "float64", 2)];
  const expected = naiveEinsum(equation, operands);
  const out = operands[target];
  expect(run(equation, operands, { out, maxMemoryBytes })[0]).toBe(out);
  expectSameTensor(out, expected);
});

test("out may overlap an operand at an offset, or across sliced labels", () => {
  for (const sliced of ["", "i", "jk"]) {
    const { data } = filled([31, 30], "float64", 1);
    const [x, out] = [0, 30].map((at) => ({ data: data.subarray(at, at + 900), shape: [30, 30], dtype: "float64" }));
    const operands = [x, filled([30, 30], "float64", 2)];
    const expected = naiveEinsum("ij,jk->ik", operands);
    run("ij,jk->ik", operands, { out, maxMemoryBytes: 9000 }, { sliced });
    expectSameTensor(out, expected);
  }
});

test("a refusal changes nothing", async () => {
  const x = filled([30, 30], "float64");
  const before = x.data.slice();
  expect(() => run("ij->ji", [x], { out: x, maxMemoryBytes: 1000 })).toThrow(/out cannot be filled in place/);
  expect(x.data).toEqual(before);

  const out = fakeSink();
  expect(() => run("ij->i", [x], { out, maxMemoryBytes: 8, waiting: WAITING })).toThrow(/maxMemoryBytes is 8, but/);
  expect(() => run("ij->i", [x], { out })).toThrow(/contractAsync/);
  expect(() => run("ij->i", [fakeSource(x)], {})).toThrow(/contractAsync/);
  expect(out.log.state).toBe("new");

  x.data[899] = 0.5;
  const integers = filled([30, 30], "int32", 5);
  expect(() => run("ij->ij", [x], { out: integers, maxMemoryBytes: 5000 }, { dtype: "int32" })).toThrow(
    /Operand 0 holds 0.5/,
  );
  expectSameTensor(integers, filled([30, 30], "int32", 5));
});

test.each([3, "last"])("a cancel at job %s aborts the sink and closes the source", async (when) => {
  const [source, out] = [fakeSource(filled([100, 10], "float64")), fakeSink()];
  const controller = new AbortController();
  const onProgress = ({ done, total }) => done === (when === "last" ? total : when) && controller.abort("enough");
  const options = { maxMemoryBytes: 2000, out, onProgress, signal: controller.signal, waiting: WAITING };
  await expect(run("ij->ij", [source], options)).rejects.toBe("enough");
  expect([out.log.state, source.log.open]).toEqual(["aborted", 0]);
});

test("a failed read or write rejects with its own error", async () => {
  const x = filled([100, 10], "float64");
  let calls = 0;
  const failsLater = async () => {
    if (++calls % 3 === 0) throw new Error("device");
  };
  const out = fakeSink();
  const source = { ...fakeSource(x), open: async () => ({ read: failsLater, close: async () => {} }) };
  await expect(run("ij->ij", [source], { maxMemoryBytes: 2000, out, waiting: WAITING })).rejects.toThrow("device");
  expect(out.log.state).toBe("aborted");

  const full = { ...out, open: async (shape, dtype) => ({ ...(await out.open(shape, dtype)), write: failsLater }) };
  await expect(run("ij->ij", [x], { maxMemoryBytes: 2000, out: full, waiting: WAITING })).rejects.toThrow("device");
  expect(out.log.state).toBe("aborted");
});

test("an empty sum fills a file with the semiring's zero, a block at a time", async () => {
  const operands = [filled([300, 0], "float32"), filled([0, 300], "float32")].map((operand) => fakeSource(operand));
  const out = fakeSink();
  const semiring = { name: "min-plus", add: "min", mul: "add" };
  const [{ tensor }] = await run("ij,jk->ik", operands, { out, waiting: WAITING }, { semiring });
  expect(tensor.data.every((value) => value === Infinity)).toBe(true);
  expect([tensor.shape, out.log.boxes.length]).toEqual([[300, 300], 2]);
});

test("of many files that are cut, few are open at once", async () => {
  const operands = Array.from({ length: 60 }, (_, seed) => filled([4], "int32", seed, { lowest: 1, highest: 3 }));
  const sources = operands.map((operand) => fakeSource(operand));
  let most = 0;
  const counting = sources.map((source) => ({
    ...source,
    open: () => ((most = Math.max(most, 1 + sources.filter(({ log }) => log.open > 0).length)), source.open()),
  }));
  const equation = `${operands.map(() => "i")}->i`;
  const [result] = await run(equation, counting, { waiting: WAITING }, { sliced: "i" });
  expectSameTensor(result, naiveEinsum(equation, operands));
  expect([most, sources.some(({ log }) => log.open > 0)]).toEqual([33, false]);
});
