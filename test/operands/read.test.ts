import { inspect } from "node:util";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { contract, contractAsync, contractPath, tensor } from "../../src/index.js";
import { expectRefusal } from "../api/helpers.js";

const six = Float64Array.of(0, 1, 2, 3, 4, 5);

test.each([
  [2.5, "float64", 2.5],
  [7n, "int64", 7n],
  [true, "bool", true],
  [[true, 2], "float64", [1, 2]],
  [[true, 2n], "int64", [1n, 2n]],
  [
    [1, { re: 2, im: 3 }],
    "complex128",
    [
      { re: 1, im: 0 },
      { re: 2, im: 3 },
    ],
  ],
  [[[], []], "float64", [[], []]],
  [[Float32Array.of(1), Float32Array.of(2)], "float32", [[1], [2]]],
  [Int8Array.of(-1), "int32", [-1]],
  [Buffer.from([200]), "int32", [200]],
  [Uint32Array.of(2 ** 32 - 1), "int64", [2n ** 32n - 1n]],
  [runInNewContext("new Float32Array([1.5])"), "float32", [1.5]],
  [{ data: Uint8Array.of(0, 7), shape: [2], dtype: "bool" }, "bool", [false, true]],
  [{ data: Uint16Array.of(0x3e00, 0xfc00, 1), shape: [3], dtype: "float16" }, "float32", [1.5, -Infinity, 2 ** -24]],
  [{ data: [1, 2], shape: [1], dtype: "complex64" }, "complex64", [{ re: 1, im: 2 }]],
  [
    { data: six, shape: [3, 2], stride: [1, 3] },
    "float64",
    [
      [0, 3],
      [1, 4],
      [2, 5],
    ],
  ],
  [
    { data: six, shape: [2, 2], stride: [0, -2], offset: 5 },
    "float64",
    [
      [5, 3],
      [5, 3],
    ],
  ],
  [{ data: six, shape: [2], offset: 3 }, "float64", [3, 4]],
  [
    { data: six, shape: [2], stride: [-2], offset: 2, dtype: "complex128" },
    "complex128",
    [
      { re: 4, im: 5 },
      { re: 0, im: 1 },
    ],
  ],
])("operand %# is read with its dtype and values", (operand, dtype, values) => {
  for (const result of [tensor(operand), contract("...", operand)]) {
    expect([result.dtype, result.toArray()]).toEqual([dtype, values]);
  }
});

const cyclic = [];
cyclic.push(cyclic);

test.each([
  [[[1, 2], [3]], "operand", "Operand 0 is ragged: [1] has 1 entry, but [0] has 2"],
  [[1, [2]], "operand", "ragged: [1] has 1 entry, but [0] is not a list"],
  [[[1], 2], "operand", "ragged: [1] is 2"],
  [[[1, "2"]], "operand", `has "2" at [0][1]`],
  [new Array(2), "operand", "has undefined at [0]"],
  [null, "operand", "is null"],
  [2n ** 63n, "operand", "does not fit in int64"],
  [cyclic, "limit", "1,024 axes"],
  [Promise.resolve(1), "operand", "Await it first"],
  [{ values: [1, 2] }, "operand", "an object with keys values"],
  [new BigUint64Array(1), "operand", "BigUint64Array"],
  [{ data: six, shape: [4] }, "operand", "needs 4 values, but its data has 6"],
  [{ data: six, shape: [6], dtype: "float32" }, "operand", "its data is a Float64Array"],
  [{ data: six, shape: [-6] }, "shape", "none negative"],
  [{ data: six, shape: [3], stride: [3] }, "operand", "reaches elements 0 to 6"],
  [{ data: six, shape: [2, 3], strides: [1, 2] }, "operand", "strides"],
  [{ data: six, shape: [2, 3], fortranOrder: true }, "operand", "column-major"],
  [{ data: six, shape: [1e7, 1e7], stride: [0, 0] }, "limit", "Operand 0 needs"],
])("bad operand %# is refused", (operand, code, message) => {
  expectRefusal(() => contract("...", operand, {}), code, message);
});

test("tensor copies, reshapes and converts", () => {
  expect(tensor(six).data).not.toBe(six);
  expect(tensor(six, { shape: [2, 3], dtype: "int64" }).toArray()).toEqual([
    [0n, 1n, 2n],
    [3n, 4n, 5n],
  ]);
  expect(tensor([-1.9, 2.9], { dtype: "int32" }).toArray()).toEqual([-1, 2]);
  expect(tensor([1, 2], { shape: [], dtype: "complex64" }).item()).toEqual({ re: 1, im: 2 });
  expectRefusal(() => tensor(six, { shape: [4] }), "shape", "holds 4 elements, but got 6");
  expectRefusal(() => tensor([NaN], { dtype: "int64" }), "operand", "holds NaN");
  expectRefusal(() => tensor(six).item(), "shape", "has 6 elements");
});

test("the option dtype loses nothing in silence but precision", () => {
  expect(contract("i,i", [1, 2], [3, 4], { dtype: "int32" }).data).toEqual(Int32Array.of(11));
  expectRefusal(() => contract("i", [3e9], { dtype: "int32" }), "operand", "holds 3000000000");
  expectRefusal(() => contract("i", [0.5], { dtype: "int32" }), "operand", "holds 0.5");
  expectRefusal(() => contract("i", [{ re: 1, im: 1 }], { dtype: "float64" }), "operand", "imaginary");
});

test.each(["js", "wasm"])("a permutation on %s keeps the sign of a zero", (backend) => {
  expect(contract("ij->ji", [[-0, 0]], { backend }).toArray()).toEqual([[-0], [0]]);
});

test("a tensor prints readably at any size", () => {
  expect(
    inspect(
      tensor(
        [
          [0.1, 2],
          [3, 4],
        ],
        { dtype: "float32" },
      ),
    ),
  ).toBe("Tensor float32 [2, 2]\n[[0.1, 2],\n [3, 4]]");
  expect(`${tensor({ re: 1, im: -2 })}`).toBe("Tensor complex128 [] 1-2i");
  expect(`${tensor(new Int32Array(5000))}`).toBe("Tensor int32 [5000] [0, 0, 0, …, 0, 0, 0]");
  expect(`${tensor(new Int32Array(2 ** 20), { shape: new Array(20).fill(2) })}`.length).toBeLessThan(30_000);
});

test("out must fit the result, and is untouched otherwise", () => {
  const out = { data: Float32Array.of(9, 9), shape: [2] };
  expectRefusal(() => contract("i", [1, 2], { out }), "option", "the result is float64");
  expectRefusal(() => contract("i", Float32Array.of(1), { out }), "shape", "has shape [2], but the result has [1]");
  expectRefusal(() => contract("i", out, { out: { ...out, stride: [0], offset: 1 } }), "option", "overlap");
  expectRefusal(() => contract("i", out, { out: { ...out, order: "F" } }), "option", "row-major");
  expect(out.data).toEqual(Float32Array.of(9, 9));
});

test("misspelt options are named, by planning and contracting alike", async () => {
  for (const call of [(options) => contract("i", [1], options), (options) => contractPath("i", [[1]], options)]) {
    expectRefusal(() => call({ optimise: "greedy" }), "option", `Did you mean "optimize"`);
    expectRefusal(() => call({ optimize: "gready" }), "option", `Did you mean "greedy"`);
    expectRefusal(() => call({ backend: "onnx_cpu" }), "option", `Did you mean "onnx-cpu"`);
    expectRefusal(() => call({ memory_limit: 5 }), "option", `Did you mean "maxIntermediateSize"`);
    expectRefusal(() => call({ trials: 0 }), "option", "trials must be a whole number");
  }
  await expect(contractAsync("i", [1], { signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
});

test("a run that could never be allocated is refused with its bytes", () => {
  const long = new Float64Array(100_000);
  expectRefusal(() => contract("i,j,k->ijk", long, long, long), "limit", /result needs 7.105 PiB .*createNpy/);
  const outerFirst = () => contract("i,j,k,i,j,k->", ...new Array(6).fill(long), { optimize: false });
  expectRefusal(outerFirst, "limit", /contraction needs .*Pass maxIntermediateSize/);
});
