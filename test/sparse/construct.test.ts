import fc from "fast-check";
import { all, create } from "mathjs";
import { expect, test } from "vitest";
import { blockSparse, contract, contractPath, csr, csrFromCoo, spmm } from "../../src/index.js";
import { expectRefusal, triples } from "./support.js";

const ARRAYS = { shape: [2, 3], rowPointers: [0, 1, 2], columnIndices: [2, 0], values: [5, 7] };
const BLOCKS = { shape: [2, 6], blockShape: [1, 3], rowPointers: [0, 0, 1], columnIndices: [1], values: [1, 2, 3] };
const COO = { shape: [2, 3], rows: [1, 0], columns: [0, 2], values: [7, 5] };

test("a matrix may be as wide as the largest size", () => {
  const shape = [2, 2 ** 31 - 1];
  const matrix = csrFromCoo({ shape, rows: [1, 0], columns: [shape[1] - 1, 0], values: [3, 2] });
  expect([...matrix.columnIndices]).toEqual([0, shape[1] - 1]);
  expect(contract("ij,ij->i", matrix, matrix).toArray()).toEqual([4, 9]);
});

test("a matrix shows a copy of its arrays, whatever kind they were", () => {
  const given = {
    ...ARRAYS,
    rowPointers: BigInt64Array.of(0n, 1n, 2n),
    columnIndices: Int32Array.of(2, 0),
    values: Float32Array.of(5, 7),
  };
  const matrix = csr(given);
  given.values.fill(0);
  given.columnIndices.fill(99);
  expect({ ...matrix }).toStrictEqual({
    shape: [2, 3],
    dtype: "float32",
    storedEntries: 2,
    rowPointers: Int32Array.of(0, 1, 2),
    columnIndices: Int32Array.of(2, 0),
    values: Float32Array.of(5, 7),
  });
  expect(blockSparse(BLOCKS)).toMatchObject({ dtype: "float64", blockShape: [1, 3], storedEntries: 3 });
});

test("values may change in place between calls", () => {
  const matrix = blockSparse(BLOCKS);
  expect(contract("ij,i->j", matrix, [1, 1]).toArray()).toEqual([0, 0, 0, 1, 2, 3]);
  matrix.values[1] = 9;
  expect(contract("ij,i->j", matrix, [1, 1]).toArray()).toEqual([0, 0, 0, 1, 9, 3]);
});

test("coordinates in any order are sorted, and those at one place summed", () => {
  const entry = fc.tuple(fc.nat(2), fc.nat(40), fc.integer({ min: -9, max: 9 }));
  const check = (entries) => {
    const [rows, columns, values] = [0, 1, 2].map((field) => entries.map((each) => each[field]));
    const sums = new Map();
    for (const [row, column, value] of entries) sums.set(41 * row + column, (sums.get(41 * row + column) ?? 0) + value);
    const expected = [...sums]
      .sort(([x], [y]) => x - y)
      .map(([place, sum]) => [Math.floor(place / 41), place % 41, sum]);
    const matrix = csrFromCoo({ shape: [4, 41], rows, columns, values });
    expect(triples(matrix)).toEqual(expected);
    expect([matrix.storedEntries, matrix.columnIndices.length]).toEqual([sums.size, sums.size]);
  };
  fc.assert(fc.property(fc.array(entry, { maxLength: 200, size: "max" }), check));
});

test("coordinates with no values count their entries", () => {
  const matrix = csrFromCoo({ shape: [2, 3], rows: [1, 0, 1], columns: [2, 1, 2] });
  expect(matrix.dtype).toBe("float64");
  expect(triples(matrix)).toEqual([
    [0, 1, 1],
    [1, 2, 2],
  ]);
});

test.each([
  [csrFromCoo, { ...COO, values: undefined, data: [5, 7] }, "operand", /values is missing and "data" is given/],
  [csr, { ...ARRAYS, rowPointers: undefined }, "operand", /rowPointers is missing/],
  [csr, null, "operand", /shape is missing from null/],
  [csr, { ...ARRAYS, shape: [2, 3, 1] }, "shape", /\[2, 3, 1\], but needs two axes/],
  [csr, { ...ARRAYS, shape: [2, -3] }, "shape", /none negative/],
  [csr, { ...ARRAYS, shape: [2, 2 ** 31] }, "limit", /at most 2,147,483,647/],
  [csr, { ...ARRAYS, rowPointers: [0, 2] }, "operand", /rowPointers has 2 entries, but .* 2 rows needs 3/],
  [csr, { ...ARRAYS, rowPointers: [1, 1, 2] }, "operand", /rowPointers\[0\] is 1, but must be 0/],
  [csr, { ...ARRAYS, rowPointers: [0, 2, 1] }, "operand", /rowPointers\[2\] is 1, which is less than the 2/],
  [csr, { ...ARRAYS, rowPointers: [0, 1, 3] }, "operand", /rowPointers\[2\] is 3, .* columnIndices has 2/],
  [csr, { ...ARRAYS, rowPointers: [0, 1, 1] }, "operand", /rowPointers\[2\], the last, is 1/],
  [csr, { ...ARRAYS, columnIndices: [3, 4] }, "operand", /columnIndices\[0\] is 3, .* 3 columns/],
  [csr, { ...ARRAYS, columnIndices: [0, -1] }, "operand", /columnIndices\[1\] is -1/],
  [csr, { ...ARRAYS, columnIndices: [0, 2 ** 32] }, "operand", /columnIndices\[1\] is 4294967296/],
  [csr, { ...ARRAYS, columnIndices: [0, 1.5] }, "operand", /\[1\] is 1.5, which is not a whole number/],
  [csr, { ...ARRAYS, columnIndices: [0, "1"] }, "operand", /\[1\] is "1"/],
  [csr, { ...ARRAYS, values: [1] }, "operand", /values has 1 entry, but columnIndices has 2/],
  [csr, { ...ARRAYS, values: [1, null] }, "operand", /values\[1\] is null/],
  [csr, { ...ARRAYS, values: 1 }, "operand", /values must be an array/],
  [csrFromCoo, { ...COO, rows: [0, 2] }, "operand", /rows\[1\] is 2, .* 2 rows/],
  [csrFromCoo, { ...COO, columns: [0] }, "operand", /columns has 1 entry, but rows has 2/],
  [csrFromCoo, { ...COO, values: [] }, "operand", /values has 0 entries, but rows has 2/],
  [blockSparse, { ...BLOCKS, blockShape: [1, 4] }, "shape", /\[1, 4\] does not divide the shape \[2, 6\]/],
  [blockSparse, { ...BLOCKS, blockShape: [0, 3] }, "shape", /does not divide/],
  [blockSparse, { ...BLOCKS, columnIndices: [2] }, "operand", /\[0\] is 2, .* 2 block columns/],
  [blockSparse, { ...BLOCKS, values: [1] }, "operand", /1 block of shape \[1, 3\] would have 3/],
])("bad arrays are refused at their first bad entry (%#)", (make, arrays, code, message) => {
  expectRefusal(() => make(arrays), code, message);
});

test("a mathjs SparseMatrix is an operand, a shape and a source for csr", () => {
  const math = create(all);
  const matrix = math.sparse([
    [0, 0, 5],
    [7, 1, 0],
  ]);
  expect(contract("ij,j->i", matrix, [1, 2, 3]).toArray()).toEqual([15, 9]);
  expect(contract("i,ij->j", [1, 2], matrix).toArray()).toEqual([14, 2, 5]);
  expect(spmm(matrix, [1, 2, 3], { reduce: "min" }).toArray()).toEqual([15, 2]);
  expect(contractPath("ij,jk->ik", [matrix, [3, 10]]).cost).toBe(30);
  expect(triples(csr(matrix))).toEqual([
    [0, 2, 5],
    [1, 0, 7],
    [1, 1, 1],
  ]);
  expectRefusal(
    () => contract("ij", math.sparse([[math.fraction(1, 3)]])),
    "operand",
    /Operand 0: values\[0\] is a Fraction/,
  );
});
