import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { argContract, argContractAsync, contractScaledAsync, gradient, gradientAsync } from "../../src/index.js";
import { createNpy, openNpy, writeNpy } from "../../src/io/index.js";
import { BACKENDS } from "../support/backends.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { filled } from "../support/problems.js";
import { countingBackend, countingRunner } from "./helpers.js";

const folder = mkdtempSync(join(tmpdir(), "einpath-async-"));
afterAll(() => rmSync(folder, { recursive: true }));

const [a, b, c] = [
  [20, 30],
  [30, 10],
  [10, 20],
].map((shape, seed) => filled(shape, "float64", seed));
const RING = "ij,jk,ki->";
const SLICED = { maxIntermediateSize: 20 };

async function fileOf(array, name) {
  await writeNpy(join(folder, name), array);
  return openNpy(join(folder, name));
}

async function expectRingGradients(first, options) {
  const { value, gradients } = await gradientAsync(RING, first, b, c, { ...options, wrt: [0, 2] });
  expectSameTensor(value, naiveEinsum(RING, [a, b, c]));
  expectSameTensor(gradients[0], naiveEinsum("jk,ki->ij", [b, c]));
  expectSameTensor(gradients[1], naiveEinsum("ij,jk->ki", [a, b]));
}

/** The three operands are 10^450 times as large as `a`, `b` and `c`. */
async function expectScaledRing(options, read = async (array) => array) {
  const [x, y, z] = [a, b, c].map((array) => ({ ...array, data: (array.data as Float64Array).map((v) => v * 1e150) }));
  const { mantissa, exponent } = await contractScaledAsync(RING, await read(x), y, z, options);
  expect(Number(mantissa.item()) * 10 ** (exponent - 450)).toBeCloseTo(Number(naiveEinsum(RING, [a, b, c]).data[0]), 8);
}

test.each(BACKENDS)("gradients and scaled results on %s equal enumeration", async (backend) => {
  await expectRingGradients(a, { backend });
  await expectScaledRing({ backend });
});

test("an asynchronous backend of the caller's is waited for, and holds nothing afterwards", async () => {
  const { backend, live } = countingBackend(["einsum"], { async: true });
  await expectRingGradients(a, { backend });
  await expectScaledRing({ backend });
  expect(live.size).toBe(0);
});

test("scaled calls that overlap keep their own exponents", async () => {
  const { backend } = countingBackend(["einsum"], { async: true });
  const calls = [1e100, 1e-200, 1e300].map((x) =>
    contractScaledAsync("i,i,i->", [x, x], [x, x], [2, 3], { backend, maxIntermediateSize: 1 }),
  );
  const results = await Promise.all(calls);
  expect(results.map(({ exponent }) => exponent)).toEqual([200, -400, 600]);
  for (const { mantissa } of results) expect(mantissa.item()).toBeCloseTo(5, 10);
});

test.each([{}, SLICED, { maxMemoryBytes: 40_000 }])("files are operands, with %o", async (options) => {
  const file = await fileOf(a, "a.npy");
  await expectRingGradients(file, options);
  await expectScaledRing(options, (array) => fileOf(array, "large.npy"));

  const logs = { ...options, semiring: "log-sum-exp" } as const;
  const marginals = (await gradientAsync(RING, file, b, c, logs)).gradients[0];
  expectSameTensor(marginals, gradient(RING, a, b, c, logs).gradients[0], 1e-12);

  const best = { ...options, semiring: "max-plus" } as const;
  expect(await argContractAsync(RING, file, b, c, best)).toEqual(argContract(RING, a, b, c, best));
});

test.each([{}, SLICED])("a runner does the work, with %o", async (limits) => {
  const { runner, counts } = countingRunner();
  await expectRingGradients(a, { ...limits, runner });
  expect(counts.runs).toBe(1);
  const best = { ...limits, semiring: "max-plus" } as const;
  expect(await argContractAsync(RING, a, b, c, { ...best, runner })).toEqual(argContract(RING, a, b, c, best));
  expect(counts.runs).toBeGreaterThan(1);
});

test("what cannot be done is a rejection that says why", async () => {
  const [file, out] = [await fileOf(a, "a.npy"), createNpy(join(folder, "out.npy"))];
  await expect(gradientAsync(RING, a, b, c, { out })).rejects.toThrow("gives its results in memory");
  await expect(argContractAsync(RING, a, b, c)).rejects.toThrow("argContractAsync needs the option semiring");
  const tight = { semiring: "max-plus", maxMemoryBytes: 1000 } as const;
  await expect(argContractAsync(RING, file, b, c, tight)).rejects.toThrow("reads its files whole");
  const { runner } = countingRunner();
  await expect(contractScaledAsync(RING, a, b, c, { runner })).rejects.toThrow("carry no exponent");
  const signal = AbortSignal.abort(new Error("Enough."));
  await expect(gradientAsync(RING, a, b, c, { signal })).rejects.toThrow("Enough.");
});
