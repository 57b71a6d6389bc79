import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import * as einpath from "../../src/index.js";
import { createNpy, openNpy, readNpy, writeNpy } from "../../src/io/index.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { densified, expectRefusal, naiveSpmm, randomDense, randomInts, randomSparse } from "./support.js";

const { contract, contractAsync, contractExpression, contractPath, csr, gradient, reduce, sddmm, spmm, spmmAsync } =
  einpath;

const below = randomInts(11);
const small = csr({ shape: [2, 3], rowPointers: [0, 1, 2], columnIndices: [2, 0], values: [5, 7] });
const ones = (...shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)).fill(1), shape });

describe("a large matrix", () => {
  const N = 100_000;
  const indices = Int32Array.from({ length: N + 1 }, (_, at) => at);
  const ring = csr({
    shape: [N, N],
    rowPointers: indices,
    columnIndices: indices.subarray(1).map((at) => at % N),
    values: ones(N).data,
  });

  test("is costed by its entries, so a layer multiplies where the features are narrow", () => {
    const firstStep = (f, g) => contractPath("ij,jf,fg->ig", [ring, [N, f], [f, g]]).path[0].toSorted();
    expect([firstStep(64, 8), firstStep(8, 64)]).toEqual([
      [1, 2],
      [0, 1],
    ]);
  });

  test.each([
    ["i,ij,j,jf->if", () => [ones(N), ring, ones(N), ones(N, 2)], 1],
    ["ij,jk,kl,lf->if", () => [ring, ring, ring, ones(N, 2)], 1],
    ["ij,ih,jh,jf->if", () => [ring, ones(N, 3), ones(N, 3), ones(N, 2)], 3],
    ["ij,ij->", () => [ring, ring], N],
    ["ij,ji->", () => [ring, ring], 0],
    ["ij,jk->i", () => [ring, ring], 1],
    ["ij,kl->", () => [ring, ring], Math.fround(N * N)],
    ["ii->i", () => [ring], 0],
  ])("stays sparse in %s", (equation, operands, value) => {
    expect(new Set(contract(equation, ...operands()).data)).toEqual(new Set([value]));
  });

  test("has a sparse gradient", () => {
    const { gradients } = gradient("ij,jf,fg->ig", ring, ones(N, 2), ones(2, 3));
    expect(gradients[0].columnIndices).toBe(ring.columnIndices);
    expect(new Set(gradients[0].values)).toEqual(new Set([6]));
  });

  test.each([
    ["ij->ji", () => [ring]],
    ["ij,j->ij", () => [ring, ones(N)]],
    ["ij,jk->ik", () => [ring, ring]],
    ["ij,jk,ki->", () => [ring, ring, ring]],
    ["ij,j,ij->", () => [ring, ones(N), ring, { optimize: false }]],
  ])("is not made dense by %s", (equation, operands) => {
    expectRefusal(
      () => contract(equation, ...operands()),
      "limit",
      /\[100000, 100000\], 10,000,000,000 elements, 37.25 GiB/,
    );
  });

  test("can be cancelled between chunks, and leaves out as it was", async () => {
    const [controller, out, seen] = [new AbortController(), ones(N, 256), []];
    const onProgress = ({ phase, done, total }) => {
      if (phase === "run" && seen.push(done / total) === 2) controller.abort("enough");
    };
    const running = spmmAsync(
      ring,
      { ...out, data: out.data.map(() => 2) },
      { out, signal: controller.signal, onProgress, backend: "js" },
    );
    await expect(running).rejects.toBe("enough");
    expect(seen.at(-1)).toBeLessThan(1);
    expect(out.data.includes(2)).toBe(false);
  });
});

describe("files", () => {
  const folder = mkdtempSync(join(tmpdir(), "einpath-"));
  afterAll(() => rmSync(folder, { recursive: true }));
  const features = randomDense([120, 10], "float32", below);
  const saved = writeNpy(join(folder, "x.npy"), features).then(() => openNpy(join(folder, "x.npy")));

  // The smallest budget holds less than one column of the features.
  const cases = ["sum", "mean", "max", "min"].flatMap((reduce) => [
    [reduce, undefined, 6000],
    [reduce, [3, 2], 6000],
    [reduce, undefined, 900],
  ]);
  test.each(cases)(
    "%s, with blocks %j, runs from file to file in %i bytes",
    async (reduce, blockShape, maxMemoryBytes) => {
      const matrix = randomSparse([30, 120], blockShape, "float32", below, { most: 6 });
      const file = await saved;
      const open = async () => {
        const reader = await file.open();
        const read = (box, into) => (expect(into.byteLength).toBeLessThan(maxMemoryBytes / 2), reader.read(box, into));
        return { read, close: () => reader.close() };
      };
      const source = { kind: file.kind, shape: file.shape, dtype: file.dtype, order: file.order, open };
      const shares = [];
      const onProgress = ({ phase, done, total }) => phase === "run" && shares.push(done / total);
      const out = createNpy(join(folder, "y.npy"));
      const result = await spmmAsync(matrix, source, { reduce, maxMemoryBytes, onProgress, out });

      expect(result.shape).toEqual([30, 10]);
      expectSameTensor(await readNpy(join(folder, "y.npy")), naiveSpmm(matrix, features, reduce));
      expect(shares.length).toBeGreaterThan(3);
      expect([shares[0], shares.at(-1), shares]).toEqual([0, 1, shares.toSorted((x, y) => x - y)]);
    },
  );

  test("a whole layer runs from a file", async () => {
    const operands = [
      randomSparse([50, 120], undefined, "float64", below),
      features,
      randomDense([10, 4], "float32", below),
    ];
    const result = await contractAsync("ij,jf,fg->ig", ...operands.with(1, await saved), { maxMemoryBytes: 9000 });
    expectSameTensor(
      result,
      naiveEinsum(
        "ij,jf,fg->ig",
        operands.map((operand) => densified(operand)),
      ),
    );
  });

  test("a synchronous call refuses a file", async () => {
    const file = await saved;
    expectRefusal(() => spmm(randomSparse([2, 120], undefined, "float32", below), file), "option", /spmmAsync/);
  });
});

test.each([undefined, 5000])("out may be the dense operand, with maxMemoryBytes %s", (maxMemoryBytes) => {
  const [matrix, x] = [randomSparse([60, 60], undefined, "float32", below), randomDense([60, 12], "float32", below)];
  const expected = naiveSpmm(matrix, x, "mean");
  expect(spmm(matrix, x, { reduce: "mean", out: x, maxMemoryBytes }).data).toBe(x.data);
  expectSameTensor(x, expected);
});

test.each(["sum-product", "min-plus"])("a %s layer fills out in chunks, whatever it held", (semiring) => {
  const matrix = randomSparse([400, 400], undefined, "float32", below, { most: 6 });
  const operands = [matrix, randomDense([400, 16], "float32", below), randomDense([16, 16], "float32", below)];
  const out = ones(400, 16);
  contract("ij,jf,fg->ig", ...operands, { semiring, out, maxMemoryBytes: 20_000 });
  expectSameTensor({ ...out, dtype: "float32" }, contract("ij,jf,fg->ig", ...operands, { semiring }));
});

test("a cache forgets a matrix that is invalidated", () => {
  const [cache, matrix, x] = [einpath.sharedIntermediates(), csr(small), [1, 1, 1]];
  expect(spmm(matrix, x, { cache }).toArray()).toEqual([5, 7]);
  matrix.values[0] = 1;
  expect(spmm(matrix, x, { cache }).toArray()).toEqual([5, 7]);
  cache.invalidate(matrix);
  expect(spmm(matrix, x, { cache }).toArray()).toEqual([1, 7]);
});

test("sums and means count absent entries as 0", () => {
  expect(reduce(small, "sum", { axes: 0 }).toArray()).toEqual([7, 0, 5]);
  expect(reduce(small, "mean").item()).toBe(2);
  expect(einpath.transpose(small).toArray()).toEqual([
    [0, 7],
    [0, 0],
    [5, 0],
  ]);
});

test("a backend with no sparse kernels says so before it is given anything", async () => {
  const calls = [];
  const backend = einpath.defineBackend({
    name: "mine",
    load: () => calls.push("load"),
    einsum() {},
    free: () => calls.push("free"),
  });
  expectRefusal(() => contract("ij,j", small, [1, 2, 3], { backend }), "unsupported", /"mine" has no sparse kernels/);
  const expression = contractExpression("ij,j", [small, [3]], { backend, constants: { 0: small } });
  expectRefusal(() => expression([1, 2, 3]), "unsupported", /"mine" has no sparse kernels/);
  expression.dispose();
  expect(calls).toEqual([]);
  await expect(spmmAsync(small, [1, 2, 3], { backend: "onnx-cpu" })).rejects.toThrow(
    /"onnx-cpu" has no sparse kernels/,
  );
});

test.each([
  [() => spmm([[1]], [1]), "operand", /spmm takes a sparse matrix first/],
  [() => spmm(small, [1]), "shape", /first axis must have size 3, but its shape is \[1\]/],
  [() => spmm(small, 2), "shape", /first axis/],
  [() => spmm(small, [1, 2, 3], { reduce: "amax" }), "option", /Did you mean "max"/],
  [() => spmm(small, [1, 2, 3], { reduce: "mean", dtype: "int32" }), "unsupported", /"mean" cannot compute in int32/],
  [() => spmm(small, [1, 2, 3], { maxMemoryBytes: 8 }), "limit", /maxMemoryBytes is 8, but .* needs/],
  [() => sddmm(small, ones(2, 4), ones(3, 4)), "shape", /b of shape \[k, 3\], but they have \[2, 4\] and \[3, 4\]/],
  [() => contract("ij,j", small, [1, 2]), "shape", /Label "j" has size 3 in operand 0 but 2/],
  [() => contract("ij->i", small, { semiring: "min-plus", dtype: "int32" }), "unsupported", /int32 cannot hold/],
  [() => contract("ij->i", csr({ ...small, values: [1, -1] }), { semiring: "max-product" }), "operand", /negative/],
  [() => reduce(small, "max"), "unsupported", /"max" takes no sparse operand/],
])("what cannot run is refused by name (%#)", expectRefusal);
