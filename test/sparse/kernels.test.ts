import fc from "fast-check";
import { expect, test } from "vitest";
import { contract, csr, sddmm, spmm } from "../../src/index.js";
import { hasNative } from "../support/backends.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveSpmm, randomDense, randomInts, randomSparse, transposed, triples } from "./support.js";

const REDUCTIONS = ["sum", "mean", "max", "min"];
const SIMD = hasNative ? ["wasm", "native"] : ["wasm"];

function expectAllKernels(matrix, length, below, options, reductions = REDUCTIONS) {
  const { shape, dtype } = matrix;
  const [byRow, byColumn] = shape.map((size) => randomDense([size, length], dtype, below));
  for (const reduce of reductions) {
    expectSameTensor(spmm(matrix, byColumn, { ...options, reduce }), naiveSpmm(matrix, byColumn, reduce));
  }
  expectSameTensor(contract("ij,if->jf", matrix, byRow, options), naiveSpmm(transposed(matrix), byRow));

  const sampled = sddmm(matrix, byRow, contract("jf->fj", byColumn), options);
  const data = byRow.data.constructor.from(triples(matrix), ([row, column]) => {
    let sum = 0;
    for (let k = 0; k < length; k++) sum += byRow.data[row * length + k] * byColumn.data[column * length + k];
    return sum;
  });
  expect(sampled.columnIndices).toBe(matrix.columnIndices);
  expectSameTensor({ data: sampled.values, shape: [], dtype: sampled.dtype }, { data, shape: [], dtype });
}

test.each(["js", ...SIMD])("%s: every kernel is right for any block shape and row length", (backend) => {
  const check = (seed, length) => {
    const below = randomInts(seed);
    const blockShape = below(3) ? [1 + below(9), 1 + below(9)] : undefined;
    const shape = [0, 1].map((axis) => below(7) * (blockShape?.[axis] ?? 3));
    const matrix = randomSparse(shape, blockShape, below(2) ? "float32" : "float64", below, { repeats: true });
    expectAllKernels(matrix, length, below, { backend, maxMemoryBytes: below(3) ? undefined : 6000 });
  };
  fc.assert(fc.property(fc.nat(), fc.integer({ min: 0, max: 75 }), check), { numRuns: 60 });
});

test.each([
  ["many rounds", "float32", [6000, 9000], undefined, 100, 10],
  ["rows longer than a task", "float64", [8, 15000], undefined, 45, Infinity],
  ["one column", "float32", [100_000, 5000], undefined, 1, 2],
  ["blocks in several tiles", "float32", [140, 402], [70, 67], 131, Infinity],
  ["blocks in several tiles", "float64", [70, 603], [35, 67], 67, Infinity],
  ["long rows of blocks", "float64", [15, 14000], [3, 7], 21, Infinity],
  ["long columns of blocks", "float32", [14000, 9], [7, 3], 21, Infinity],
  ["wide rows", "float32", [64, 64], [16, 16], 1100, Infinity],
])("on threads: %s, in %s", (_, dtype, shape, blockShape, length, most) => {
  const below = randomInts(7);
  const matrix = randomSparse(shape, blockShape, dtype, below, { repeats: true, most });
  for (const backend of SIMD) expectAllKernels(matrix, length, below, { backend, threads: 2 }, ["sum", "max"]);
});

test("rounding does not depend on threads or on being watched", () => {
  const below = randomInts(3);
  const matrix = randomSparse([100, 12000], undefined, "float32", below);
  matrix.values.forEach((_, at) => (matrix.values[at] = Math.sin(at)));
  for (const [equation, rows] of [
    ["ij,jf->if", 12000],
    ["ij,if->jf", 100],
  ]) {
    const dense = randomDense([rows, 400], "float32", below);
    const alone = contract(equation, matrix, dense, { threads: 1 });
    expectSameTensor(contract(equation, matrix, dense, { threads: 2, onProgress() {} }), alone);
  }
});

test.each(["js", ...SIMD])("%s: NaN and infinity reach only the rows that store an entry for them", (backend) => {
  const matrix = csr({
    shape: [4, 3],
    rowPointers: [0, 2, 3, 4, 4],
    columnIndices: [0, 2, 2, 1],
    values: [1, 1, 2, -1],
  });
  for (const reduce of REDUCTIONS) {
    expect(spmm(matrix, [NaN, Infinity, -4], { backend, reduce }).toArray()).toEqual([NaN, -8, -Infinity, 0]);
  }
});
