import fc from "fast-check";
import { expect, test } from "vitest";
import {
  argContract,
  conj,
  contract,
  contractAsync,
  contractExpression,
  contractScaled,
  csr,
  gradient,
  mapChunks,
  reduce,
  sddmm,
  sharedIntermediates,
  spmm,
  subarray,
  tensor,
  transpose,
} from "../../src/index.js";
import { createNpy } from "../../src/io/index.js";
import { expectRefusal } from "../api/helpers.js";
import { BACKENDS, contractOn } from "../support/backends.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { filled, problems } from "../support/problems.js";
import { combined, narrowed, scattered } from "./support.js";

const WAYS = [
  () => ({}),
  () => ({ maxIntermediateSize: 2 }),
  () => ({ maxMemoryBytes: 3000 }),
  () => ({ maxMemoryBytes: 2 ** 20, maxIntermediateSize: 2 }),
  () => ({ maxMemoryBytes: 2 ** 20, onProgress() {} }),
  () => ({ signal: new AbortController().signal }),
  () => ({ cache: sharedIntermediates() }),
];

test.each([...BACKENDS, "auto"])("%s writes and adds through any strides, and leaves the gaps", async (backend) => {
  const drawn = [problems({ maxOperands: 3 }), fc.nat(), fc.constantFrom(...WAYS), fc.boolean(), fc.boolean()];
  await fc.assert(
    fc.asyncProperty(...drawn, async ({ equation, operands }, seed, way, accumulate, isStrided) => {
      const result = naiveEinsum(equation, operands);
      const lay = (array) => (isStrided ? scattered(array, seed) : { ...array, data: array.data.slice() });
      let expected = filled(result.shape, result.dtype, seed);
      const options = { ...way(), out: lay(expected), accumulate };
      for (let turn = 0; turn < 2; turn++) {
        const returned = await contractOn(backend)(equation, operands, options);
        expected = accumulate ? combined(expected, result) : result;
        expect(options.out.data).toEqual(expect.any(result.data.constructor));
        expectSameTensor(options.out, lay(expected));
        expectSameTensor(tensor(returned), expected);
      }
    }),
    { numRuns: backend === "onnx-cpu" ? 15 : 200 },
  );
});

test.each([0, 1, 2, 3])("views that grow are read and added to at every length, in layout %i", (seed) => {
  const [query, keys] = [filled([3, 2, 20], "float32"), filled([3, 150, 20], "float32", 1)];
  const before = filled([3, 2, 150], "float32", 2);
  const lay = (array) => (seed ? scattered(array, seed) : { ...array, data: array.data.slice() });
  const cache = lay(seed % 2 ? narrowed(keys, "bfloat16") : keys);
  const after = combined(before, naiveEinsum("ghd,gsd->ghs", [query, keys]));
  for (let length = 0; length <= 150; length++) {
    const whole = lay(before);
    const [head, tail] = [
      [null, null, [0, length]],
      [null, null, [length, null]],
    ];
    const options = { out: subarray(whole, head), accumulate: true };
    contract("ghd,gsd->ghs", query, subarray(cache, [null, [0, length]]), options);
    expectSameTensor(tensor(options.out), tensor(subarray(after, head)));
    expectSameTensor(tensor(subarray(whole, tail)), tensor(subarray(before, tail)));
  }
});

const [A, B] = [filled([40, 30], "float64"), filled([30, 40], "float64", 1)];

test.each(["js", "wasm", "native"])("%s adds in the semiring", (backend) => {
  const logAdd = (x, y) => Math.log(Math.exp(x) + Math.exp(y));
  const own = { add: Math.min, mul: Math.max, zero: Infinity, one: -Infinity };
  for (const [semiring, add] of [
    ["max-plus", Math.max],
    ["min-plus", Math.min],
    ["log-sum-exp", logAdd],
    [own, Math.min],
  ]) {
    const before = filled([40, 40], "float64", 2, { lowest: -6, highest: 6 });
    const out = scattered(before, 3);
    contract("ij,jk->ik", A, B, { backend, semiring, out, accumulate: true });
    expectSameTensor(tensor(out), combined(before, contract("ij,jk->ik", A, B, { semiring }), add), 1e-12);
  }
});

test.each(["js", "native"])("%s adds to any true byte of bool", (backend) => {
  const out = { data: Uint8Array.of(2, 0, 255, 0), shape: [4], dtype: "bool" };
  const sum = contract("i->i", [true, true, false, false], { backend, out, accumulate: true });
  expect([...sum.data]).toEqual([1, 1, 1, 0]);
});

test("a view comes back as itself, contiguous or not", () => {
  const grid = tensor(new Float64Array(6), { shape: [2, 3] });
  for (const [out, values] of [
    [subarray(grid, [0]), [1, 2, 3]],
    [subarray(grid, [null, 1]), [4, 5]],
  ]) {
    expect(contract("i->i", values, { out })).toBe(out);
  }
  expect([...grid.data]).toEqual([1, 4, 3, 0, 5, 0]);
  const woven = { data: new Float64Array(8), shape: [3, 2], stride: [2, 3] };
  expect(contract("i,j->ij", [1, 2, 3], [1, 10], { out: woven })).toBe(woven);
  expect([...woven.data]).toEqual([1, 0, 2, 10, 3, 20, 0, 30]);
});

test.each([{}, { maxMemoryBytes: 20_000 }, { backend: "wasm" }])("out may be an operand, with %j", (way) => {
  const square = filled([40, 40], "float64");
  const own = tensor(square);
  contract("ij,jk->ik", own, own, { ...way, out: own, accumulate: true });
  expectSameTensor(own, combined(square, naiveEinsum("ij,jk->ik", [square, square])));
  const flipped = tensor(square);
  contract("ij->ij", flipped, { ...way, out: subarray(flipped, [[null, null, -1]]) });
  expectSameTensor(flipped, tensor(subarray(square, [[null, null, -1]])));
});

const MATRIX = csr({ shape: [3, 3], rowPointers: [0, 2, 2, 3], columnIndices: [0, 2, 1], values: [1, 2, -3] });
const SMALL = filled([3, 4], "float64");
const CONSTANT = contractExpression("ij->ji", [SMALL], { constants: { 0: SMALL } });

test.each([
  ["an expression", (options) => contractExpression("ij,jk->ik", [A, B], { constants: { 1: B } })(A, options)],
  ["an expression of constants", (options) => CONSTANT(options)],
  ["transpose", (options) => transpose(A, options)],
  ["a sum", (options) => reduce(A, "sum", { ...options, axes: 0, keepDims: true })],
  ["a mean", (options) => reduce(SMALL, "mean", { ...options, axes: 1 })],
  ["gradient", (options) => gradient("ij,jk->ik", A, B, options).value],
  ["spmm", (options) => spmm(MATRIX, SMALL, options)],
  ["spmm's mean", (options) => spmm(MATRIX, SMALL, { ...options, reduce: "mean" })],
  [
    "a sparse operand in chunks",
    (options) => contract("ij,ik->jk", MATRIX, SMALL, { ...options, maxMemoryBytes: 1e4 }),
  ],
])("%s takes a strided out, and accumulate", (_, call) => {
  const result = call({});
  for (const accumulate of [false, true]) {
    const before = filled(result.shape, "float64", 5);
    const out = scattered(before, 6);
    const plain = tensor(before);
    const expected = accumulate ? combined(before, result) : result;
    expectSameTensor(tensor(call({ out, accumulate })), expected);
    expectSameTensor(out, scattered(expected, 6));
    expectSameTensor(call({ out: plain, accumulate }), expected);
    expectSameTensor(plain, expected);
  }
});

test("sddmm adds to its entries, and mapChunks and contractScaled fill a view", async () => {
  const [right, out] = [transpose(SMALL), tensor([1, 2, 3])];
  const entries = [...sddmm(MATRIX, SMALL, right).values];
  expect([...sddmm(MATRIX, SMALL, right, { out, accumulate: true }).values]).toEqual(
    entries.map((x, at) => x + at + 1),
  );
  const view = scattered(filled([40, 30], "float64", 9), 6);
  expect(await mapChunks(A, (rows) => rows, { out: view, maxMemoryBytes: 4000 })).toBe(view);
  expectSameTensor(view, scattered(A, 6));
  expect(contractScaled("ij->ij", A, { out: view }).mantissa).toBe(view);
});

test.each([{ maxIntermediateSize: 40 }, { maxMemoryBytes: 2 ** 14 }])(
  "a cancel leaves out as it was, with %j",
  async (way) => {
    for (const [out, accumulate] of [
      [scattered(filled([40, 40], "float64"), 6), false],
      [filled([40, 40], "float64"), true],
    ]) {
      const [before, stop] = [out.data.slice(), new AbortController()];
      const onProgress = ({ done }) => done > 0 && stop.abort();
      const options = { ...way, out, accumulate, onProgress, signal: stop.signal };
      await expect(contractAsync("ij,jk->ik", A, B, options)).rejects.toMatchObject({ name: "AbortError" });
      expect(out.data).toEqual(before);
    }
  },
);

test("an out that cannot be written is refused, and left as it was", () => {
  const data = new Float64Array(12).fill(7);
  const refuses = (
    options,
    message,
    call = (all) =>
      contract(
        "ij->ij",
        [
          [1, 2],
          [3, 4],
          [5, 6],
        ],
        all,
      ),
  ) => expectRefusal(() => call(options), "option", message);
  for (const stride of [
    [0, 1],
    [1, 1],
    [2, 4],
    [1, -2],
  ]) {
    refuses({ out: { data, shape: [3, 2], stride, offset: 2 } }, /elements that overlap/);
  }
  refuses({ accumulate: true }, /Pass the array to add to as out/);
  refuses({ accumulate: 1, out: { data, shape: [12] } }, /true or false/);
  refuses({ accumulate: true, out: createNpy("never.npy") }, /A file is replaced whole/);
  refuses(
    {
      out: subarray(
        [
          [0, 0],
          [0, 0],
          [0, 0],
        ],
        [],
      ),
    },
    /view of a copy/,
  );
  refuses({ out: { data: new Uint16Array(6), shape: [3, 2], dtype: "bfloat16" } }, /only read, never written/);
  refuses({ out: conj({ data, shape: [3, 2], dtype: "complex128" }), dtype: "complex128" }, /is a conjugate/);
  const scalar = { out: subarray(data, [0]), accumulate: true };
  refuses(scalar, /cannot accumulate/, (all) => contractScaled("i->", [1], all));
  refuses({ ...scalar, semiring: "max-plus" }, /cannot accumulate/, (all) => argContract("i->", [1], all));
  refuses({ out: subarray(data, [[0, 6, 2]]) }, /must be contiguous/, (all) =>
    sddmm(MATRIX, SMALL, transpose(SMALL), all),
  );
  expect(data).toEqual(new Float64Array(12).fill(7));
});
