import { expect, test } from "vitest";
import { jsBackend } from "../../src/backends/js.js";
import { compileChunks } from "../../src/chunks/run.js";
import { WAITING } from "../../src/chunks/waiting.js";
import { ASYNC } from "../../src/engine/async-mode.js";
import { Contraction } from "../../src/engine/contraction.js";
import { contractScaled } from "../../src/index.js";
import { expectSameTensor } from "../support/compare.js";
import { fractions, programOf } from "./support.js";

const needsLoop = (program, operands, options) =>
  new Contraction(jsBackend, program, []).needsLoop({ mode: ASYNC, operands, options });

function watched(equation, operands, how = {}) {
  const { program, sliced } = programOf(equation, operands, how);
  const chunks = compileChunks(jsBackend, program, sliced);
  const reports = [];
  const [result] = chunks.run(operands, { onProgress: (report) => reports.push(report) });
  expectSameTensor(result, chunks.run(operands, {})[0]);
  const { total } = reports[0];
  expect([reports[0], reports.at(-1)]).toEqual([0, total].map((done) => ({ phase: "run", done, total })));
  expect(reports.every(({ done }, i) => i === 0 || done > reports[i - 1].done)).toBe(true);
  return reports;
}

test("progress counts slices, without a report for each of very many", () => {
  const reports = watched(
    "ab,bc,cd->",
    [
      [2, 2],
      [2, 90],
      [90, 100],
    ].map(fractions),
    { sliced: "cd" },
  );
  expect(reports[0].total).toBe(9000);
  expect(reports.length).toBeLessThan(1000);
});

test("a short run is one piece", () => {
  expect(
    watched(
      "ij,jk->ik",
      [
        [3, 3],
        [3, 3],
      ].map(fractions),
    ).length,
  ).toBe(2);
});

test("a single long product is cut up, and no bit changes", () => {
  expect(
    watched(
      "ij,jk->ik",
      [
        [650, 600],
        [600, 650],
      ].map(fractions),
    ).length,
  ).toBeGreaterThan(4);
});

test("a long plan is cut up, and no bit changes", () => {
  const operands = Array.from({ length: 6 }, (_, seed) => fractions([360, 360], seed));
  expect(watched("ab,bc,cd,de,ef,fg->ag", operands).length).toBeGreaterThan(3);
});

test("long slices are cut up too", () => {
  const reports = watched(
    "bij,jk->ik",
    [
      [2, 520, 500],
      [500, 520],
    ].map(fractions),
    { sliced: "b" },
  );
  expect(reports[0].total).toBeGreaterThan(2);
});

test("a timer can cancel a single product that would take minutes", async () => {
  const operands = [1, 2].map(
    () => ({ data: new Float32Array(2 ** 24), shape: [4096, 4096], dtype: "float32" }) as const,
  );
  const { program } = programOf("ij,jk->ik", operands);
  const options = { signal: AbortSignal.timeout(20), waiting: WAITING };
  expect(needsLoop(program, operands, options)).toBe(true);
  await expect(compileChunks(jsBackend, program, []).run(operands, options)).rejects.toHaveProperty(
    "name",
    "TimeoutError",
  );
});

test("a signal alone keeps a short run on the direct path", () => {
  const operands = [
    [3, 3],
    [3, 3],
  ].map(fractions);
  const { program } = programOf("ij,jk->ik", operands);
  expect(needsLoop(program, operands, { signal: new AbortController().signal })).toBe(false);
});

test("rescaled contractions add up across chunks of unequal length", () => {
  const operands = [
    [7, 5],
    [5, 3],
  ].map(fractions);
  const whole = contractScaled("ij,jk->k", ...operands);
  for (let maxMemoryBytes = 200; maxMemoryBytes < 700; maxMemoryBytes += 50) {
    const { mantissa, exponent } = contractScaled("ij,jk->k", ...operands, { maxMemoryBytes });
    expect(exponent).toBe(whole.exponent);
    expectSameTensor(mantissa, whole.mantissa, 1e-12);
  }
});
