import fc from "fast-check";
import { expect, test } from "vitest";
import { contract, contractAsync, reduce, sharedIntermediates, tensor } from "../../src/index.js";
import { collect } from "../engine/support.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { filled } from "../support/problems.js";
import { countingBackend, expectRefusal } from "./helpers.js";

const [a, b, c, d] = [0, 1, 2, 3].map((seed) => filled([3, 3], "float64", seed));

test("an intermediate is reused whatever its labels, its operands' order or its axis order", () => {
  const { backend, counts } = countingBackend();
  const options = { backend, cache: sharedIntermediates(), optimize: false };
  contract("ab,bc,cd->ad", a, b, c, options);
  expectSameTensor(contract("yz,xy,zw->wx", b, a, d, options), naiveEinsum("yz,xy,zw->wx", [b, a, d]));
  expect(counts).toEqual({ steps: 3, loads: 4 });
  expectSameTensor(contract("pq,qr->rp", a, b, options), naiveEinsum("pq,qr->rp", [a, b]));
  expect(counts.steps).toBe(3);
  expect(options.cache.stats).toEqual({ hits: 2, misses: 3, bytes: 7 * 72 });
});

test("different steps on the same operands are never confused", () => {
  const cache = sharedIntermediates();
  const label = fc.constantFrom("i", "j", "k", "l");
  const term = fc.tuple(label, label, fc.constantFrom(a, b));
  fc.assert(
    fc.property(
      fc.array(term, { minLength: 1, maxLength: 3 }),
      fc.uniqueArray(label),
      fc.constantFrom("float64", "int32"),
      (terms, kept, dtype) => {
        const inputs = terms.map(([x, y]) => x + y).join(",");
        const equation = `${inputs}->${kept.filter((name) => inputs.includes(name)).join("")}`;
        const operands = terms.map((entry) => entry[2]);
        expectSameTensor(contract(equation, ...operands, { cache, dtype }), naiveEinsum(equation, operands, { dtype }));
      },
    ),
    { numRuns: 2000 },
  );
  expect(cache.stats.hits).toBeGreaterThan(500);
});

test("a result changed by the caller does not reach the cache", () => {
  const cache = sharedIntermediates();
  for (let call = 0; call < 3; call++) {
    const result = contract("ij,jk", a, b, { cache });
    expectSameTensor(result, naiveEinsum("ij,jk", [a, b]));
    result.data.fill(99);
  }
  expect(cache.stats.hits).toBe(2);
});

test("invalidate forgets what came from one operand, and nothing else", () => {
  const cache = sharedIntermediates();
  const x = tensor(a);
  const options = {
    cache,
    optimize: [
      [1, 2],
      [0, 1],
    ],
  };
  contract("ij,jk,kl", x, b, c, options);
  x.data.fill(1);
  cache.invalidate(x);
  expect(cache.stats.bytes).toBe(72);
  expectSameTensor(contract("ij,jk,kl", x, b, c, options), naiveEinsum("ij,jk,kl", [x, b, c]));
  expect(cache.stats).toEqual({ hits: 1, misses: 3, bytes: 144 });
});

test("a run in flight does not store what was invalidated meanwhile", async () => {
  const { backend } = countingBackend(["einsum"], { async: true });
  const cache = sharedIntermediates();
  const x = tensor([1, 2]);
  const stale = contractAsync("i,i", x, x, { backend, cache });
  x.data[0] = 3;
  cache.invalidate(x);
  await stale;
  expect((await contractAsync("i,i", x, x, { backend, cache })).item()).toBe(13);
});

test("an operand that is filled as out is invalidated", () => {
  const cache = sharedIntermediates();
  const x = tensor([2, 3]);
  for (let call = 0; call < 2; call++) contract("i,i->i", x, x, { cache, out: x });
  expect(x.toArray()).toEqual([16, 81]);
});

test("filling out invalidates every view of its memory, whichever function fills it", () => {
  const cache = sharedIntermediates();
  const out = tensor([0, 0]);
  const view = contract("i->i", [1, 2], { out, cache });
  const sums = () => [out, view].map((operand) => contract("i->", operand, { cache }).item());
  expect(sums()).toEqual([3, 3]);
  reduce(
    [
      [1, 2],
      [3, 4],
    ],
    "sum",
    { axes: 0, out, cache },
  );
  expect(sums()).toEqual([10, 10]);
  contract("ij->i", [[], []], { out, cache });
  expect(sums()).toEqual([0, 0]);
});

test("a cache that is dropped frees a backend's values", async () => {
  const { backend, live } = countingBackend();
  (() => contract("ij,jk", a, b, { backend, cache: sharedIntermediates() }))();
  expect(live.size).toBe(3);
  await expect.poll(() => (collect(), live.size), { timeout: 5000 }).toBe(0);
});

test("it keeps within its budget, and frees the least recently used first", () => {
  const { backend, live } = countingBackend();
  const cache = sharedIntermediates({ maxBytes: 4 * 72 });
  for (const other of [b, c, d]) {
    contract("ij,jk", a, other, { backend, cache });
    expect(cache.stats.bytes).toBeLessThanOrEqual(4 * 72);
  }
  expect(live.size).toBe(4);
  contract("ij,jk", a, d, { backend, cache });
  expect(cache.stats.hits).toBe(1);
  cache.clear();
  expect([live.size, cache.stats.bytes]).toEqual([0, 0]);
});

test("it does not keep a dead operand alive, and drops what came from it", async () => {
  const { backend, live } = countingBackend();
  const cache = sharedIntermediates();
  const reference = (() => {
    const operand = Float64Array.of(1, 2, 3);
    contract("i,i", operand, operand, { backend, cache });
    return new WeakRef(operand);
  })();
  expect(cache.stats.bytes).toBeGreaterThan(0);
  await expect.poll(() => (collect(), cache.stats.bytes), { timeout: 5000 }).toBe(0);
  expect([reference.deref(), live.size]).toEqual([undefined, 0]);
});

test("a long chain is invalidated without recursion", () => {
  const cache = sharedIntermediates();
  const operands = Array.from({ length: 20_000 }, () => [1]);
  const inputs = operands.map(() => [0]);
  contract({ inputs, output: [] }, ...operands, { cache, optimize: false, backend: "js" });
  cache.invalidate(operands[0]);
  expect(cache.stats).toEqual({ hits: 0, misses: 19_999, bytes: 0 });
});

test("mistakes are named", () => {
  expectRefusal(() => contract("i", [1], { cache: new Map() }), "option", "sharedIntermediates");
  expectRefusal(() => sharedIntermediates({ maxBytes: -1 }), "option", "maxBytes");
  expectRefusal(() => sharedIntermediates({ maxbytes: 1 }), "option", `Did you mean "maxBytes"`);
});
