import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { csrFromCoo, reduce, reduceAsync, transpose } from "../../src/index.js";
import { createNpy, openNpy, readNpy, writeNpy } from "../../src/io/index.js";
import { BACKENDS } from "../support/backends.js";
import { expectSameTensor } from "../support/compare.js";
import { elementCount, naiveEinsum } from "../support/naive.js";
import { filled } from "../support/problems.js";
import { expectRefusal } from "./helpers.js";

const folder = mkdtempSync(join(tmpdir(), "einpath-arg-"));
afterAll(() => rmSync(folder, { recursive: true }));

/** NumPy's rule: the first NaN, or else the first extreme. */
function expected({ data, shape }, operation, axis) {
  const [length, inner] = axis === undefined ? [data.length, 1] : [shape[axis], elementCount(shape.slice(axis + 1))];
  const indices = new Int32Array(data.length / length).map((_, at) => {
    const first = Math.floor(at / inner) * length * inner + (at % inner);
    const line = Array.from({ length }, (_, index) => Number(data[first + index * inner]));
    const extreme = operation === "argmax" ? Math.max(...line) : Math.min(...line);
    return line.findIndex((x) => x === extreme || x !== x);
  });
  return { data: indices, shape: axis === undefined ? [] : shape.toSpliced(axis, 1), dtype: "int32" as const };
}

const cases = fc
  .record({
    shape: fc.array(fc.integer({ min: 1, max: 6 }), { maxLength: 4 }),
    dtype: fc.constantFrom("float64", "float32", "int32", "int64", "bool"),
    operation: fc.constantFrom("argmax", "argmin"),
    specials: fc.array(fc.tuple(fc.nat(), fc.constantFrom(NaN, Infinity, -Infinity, -0)), { maxLength: 4 }),
    maxMemoryBytes: fc.constantFrom(undefined, 100, 400),
    axis: fc.nat(4),
    seed: fc.nat(999),
  })
  .map(({ shape, dtype, specials, axis, seed, ...rest }) => {
    const operand = filled(shape, dtype, seed);
    if (dtype.startsWith("float")) for (const [at, x] of specials) operand.data[at % operand.data.length] = x;
    return { ...rest, operand, axes: axis < shape.length ? axis : undefined };
  });

test("an arg is the first NaN or the first extreme, in arrays and views, whatever the tiles", () => {
  const check = ({ operand, operation, axes, maxMemoryBytes }) => {
    const wanted = expected(operand, operation, axes);
    expectSameTensor(reduce(operand, operation, { axes, maxMemoryBytes }), wanted);
    const stride = operand.shape.map((_, axis) => elementCount(operand.shape.slice(0, axis)));
    const view = { ...operand, data: transpose(operand).data, stride };
    expectSameTensor(reduce(view, operation, { axes, maxMemoryBytes }), wanted);
  };
  fc.assert(fc.property(cases, check), { numRuns: 400 });
});

test("files in either order give the same, and the result can be a file", async () => {
  const [input, output] = [join(folder, "in.npy"), join(folder, "out.npy")];
  const check = async ({ operand, operation, axes, maxMemoryBytes }, isFortran) => {
    await writeNpy(input, isFortran ? { ...operand, data: transpose(operand).data } : operand);
    if (isFortran) writeFileSync(input, readFileSync(input, "latin1").replace("False", "True "), "latin1");
    await reduceAsync(await openNpy(input), operation, { axes, maxMemoryBytes, out: createNpy(output) });
    expectSameTensor(await readNpy(output), expected(operand, operation, axes));
  };
  await fc.assert(fc.asyncProperty(cases, fc.boolean(), check), { numRuns: 60 });
});

test("an arg keeps axes, fills out, and reports its progress", () => {
  const [out, reports] = [{ data: new Int32Array(2), shape: [2, 1] }, []];
  const onProgress = ({ done, total }) => reports.push(done / total);
  const result = reduce(
    [
      [1, 9, 9],
      [7, 2, 3],
    ],
    "argmax",
    { axes: -1, keepDims: true, out, onProgress },
  );
  expect([result.toArray(), [...out.data], reports]).toEqual([
    [[1], [0]],
    [1, 0],
    [0, 1],
  ]);
  expect(reduce({ data: new Float32Array(0), shape: [0, 3] }, "argmin", { axes: 1 }).shape).toEqual([0]);
  expect(reduce(BigInt64Array.of(2n ** 60n, 2n ** 60n + 1n), "argmax").item()).toBe(1);
});

test.each(BACKENDS)("logsumexp on %s equals enumeration, and does not overflow", async (backend) => {
  const operand = filled([3, 4, 5], "int32", 1);
  const sums = naiveEinsum("ijk->j", [
    { ...operand, data: Float64Array.from(operand.data, Math.exp), dtype: "float64" },
  ]);
  const wanted = { ...sums, data: (sums.data as Float64Array).map(Math.log) };
  expectSameTensor(await reduceAsync(operand, "logsumexp", { axes: [0, 2], backend }), wanted, 1e-12);

  const rows = [
    [1000, 1000],
    [-Infinity, -Infinity],
    [Infinity, 1],
    [Infinity, Infinity],
    [NaN, Infinity],
  ];
  const { data } = await reduceAsync(rows, "logsumexp", { axes: 1, backend });
  expect([...data]).toEqual([expect.closeTo(1000 + Math.LN2, 10), -Infinity, Infinity, Infinity, NaN]);
  expect((await reduceAsync(new Float32Array(0), "logsumexp", { backend })).data).toEqual(Float32Array.of(-Infinity));
});

test("what has no order, or no element, is refused", () => {
  const sparse = csrFromCoo({ shape: [2, 2], rows: [0], columns: [1] });
  for (const operation of ["argmax", "logsumexp"] as const) {
    expectRefusal(() => reduce([{ re: 1, im: 2 }], operation), "unsupported", "complex128");
    expectRefusal(() => reduce(sparse, operation), "unsupported", "takes no sparse operand");
  }
  expectRefusal(() => reduce(filled([2, 2, 2], "int32"), "argmax", { axes: [0, 2] }), "option", "one axis, or all");
  expectRefusal(() => reduce([], "argmin"), "shape", "nothing to choose from");
  expectRefusal(() => reduce([1], "argmin", { dtype: "int64" }), "unsupported", "gives int32, not int64");
  expectRefusal(() => reduce([1], "argmin", { out: createNpy(join(folder, "no.npy")) }), "option", "reduceAsync");
  const out = { data: new Int32Array(1), shape: [] };
  expectRefusal(() => reduce([1], "argmin", { out, accumulate: true }), "unsupported", "cannot be accumulated");
  const huge = { data: new Float32Array(1), shape: [2 ** 16, 2 ** 16], stride: [0, 0] };
  expectRefusal(() => reduce(huge, "argmax"), "limit", "2,147,483,648 elements");
});
