// Each test is an input on which the plain use of ONNX Runtime gives a wrong value or an error.
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { CPU, cpuOf } from "../../../src/backends/onnx/devices.js";
import { onnxBackend } from "../../../src/backends/onnx/index.js";
import { lowerForOnnx } from "../../../src/backends/onnx/lower.js";
import { ARRAYS, elementCount } from "../../support/naive.js";
import { programOf, programs, runOn } from "./programs.js";

const cpu = onnxBackend("onnx-cpu");
const array = (dtype, values, shape = [values.length]) => ({ data: ARRAYS[dtype].from(values), shape, dtype });
const full = (dtype, shape, value) => ({ data: new ARRAYS[dtype](elementCount(shape)).fill(value), shape, dtype });
const valuesOf = async (equation, operands, add?) => [...(await runOn(cpu, equation, operands, add)).data];

test("a transposed matrix times a vector keeps its transpose", async () => {
  const operands = [array("float32", [1, 2, 3, 4], [2, 2]), array("float32", [1, 10])];
  expect(await valuesOf("ji,j->i", operands)).toEqual([31, 42]);
});

test("no matrix product has an operand of rank below 2", () => {
  fc.assert(
    fc.property(programs(), (program) =>
      lowerForOnnx(program, CPU)
        .nodes.filter(({ op }) => op.endsWith("MatMul"))
        .every(({ inputs }) => inputs.every(({ dims }) => dims.length >= 2)),
    ),
  );
});

test("a runtime before 1.26 is not asked for the float64 FusedMatMul that it lacks", () => {
  const program = programOf(
    "ji,jk->ik",
    [
      [64, 64],
      [64, 64],
    ],
    "float64",
  );
  const fuses = (version) => lowerForOnnx(program, cpuOf(version)).nodes.some(({ op }) => op === "FusedMatMul");
  expect(["1.21.0", "1.25.1", "1.26.0", "1.31.1"].map(fuses)).toEqual([false, false, true, true]);
});

test("a constant float64 scalar is not rounded to float32", async () => {
  const identity = array("float64", [1, 0, 0, 1], [2, 2]);
  const program = programOf("ij,jk,->ik", [[2, 2], [2, 2], []], "float64");
  const executable = cpu.compile(program, new Map([[2, array("float64", [0.1], [])]]));
  expect([...(await executable.run([identity, identity], {}))[0].data]).toEqual([0.1, 0, 0, 0.1]);
});

test("integer sums and products are exact, and wrap", async () => {
  expect(await valuesOf("i->", [array("int64", [2n ** 53n, 1n])])).toEqual([2n ** 53n + 1n]);
  expect(await valuesOf("i->", [array("int64", [2n ** 63n - 1n, 1n])])).toEqual([-(2n ** 63n)]);
  expect(await valuesOf("i->", [array("int32", [2 ** 31 - 1, 1])])).toEqual([-(2 ** 31)]);
  expect(await valuesOf("i->", [full("int32", [10_007], 2 ** 30 + 1)])).toEqual([Math.imul(10_007, 2 ** 30 + 1)]);
  expect(await valuesOf("i->", [full("int64", [39], 3n)], "multiply")).toEqual([3n ** 39n]);
  expect(await valuesOf("i->", [array("int32", [65_537, 65_537])], "multiply")).toEqual([131_073]);
});

test.each([
  ["i->", [[1_000_000]], 1_000_000],
  ["i->", [[1_000_003]], 1_000_003],
  ["ij->j", [[1_000_000, 2]], 1_000_000],
  ["ij->j", [[65_536, 40]], 65_536],
  ["ij->i", [[3, 262_144]], 262_144],
  ["aibjc->ij", [[127, 2, 255, 2, 31]], 127 * 255 * 31],
  ["i,i->", [[1_000_003], [1_000_003]], 1_000_003],
  ["ij,i->j", [[1_000_000, 2], [1_000_000]], 1_000_000],
])("a long float32 sum does not drift: %s on %j", async (equation, shapes, terms) => {
  const operands = shapes.map((shape, t) => full("float32", shape, t === 0 ? 0.1 : 1));
  for (const sum of await valuesOf(equation, operands)) expect(Math.abs(sum / (terms * 0.1) - 1)).toBeLessThan(1e-5);
});

test("int64 max and min are right from 2^31 up", async () => {
  const values = [0n, 3_000_000_000n, 2n, 3n, -3_000_000_000n, 2n ** 62n + 1n, 2n ** 62n, 7n];
  expect(await valuesOf("i->", [array("int64", values.slice(0, 4))], "max")).toEqual([3_000_000_000n]);
  expect(await valuesOf("i->", [array("int64", values)], "max")).toEqual([2n ** 62n + 1n]);
  expect(await valuesOf("i->", [array("int64", values)], "min")).toEqual([-3_000_000_000n]);
});

test.each(["float32", "float64"])("%s max and min keep a NaN wherever it is, and infinities too", async (dtype) => {
  const rows = [NaN, 1, 2, 1, NaN, 2, 1, 2, NaN, Infinity, -Infinity, 0];
  const operand = array(dtype, rows, [4, 3]);
  expect(await valuesOf("ij->i", [operand], "max")).toEqual([NaN, NaN, NaN, Infinity]);
  expect(await valuesOf("ij->i", [operand], "min")).toEqual([NaN, NaN, NaN, -Infinity]);
  expect(await valuesOf("ij->j", [operand], "max")).toEqual([NaN, NaN, NaN]);
});

test("operands and constants may be views of shared memory", async () => {
  const data = new Float32Array(new SharedArrayBuffer(24), 8, 4);
  data.set([1, 2, 3, 4]);
  const operand = { data, shape: [2, 2], dtype: "float32" };
  const program = programOf("ij,jk->ik", [operand.shape, operand.shape], "float32");
  const [result] = await cpu.compile(program, new Map([[1, operand]])).run([operand], {});
  expect([...result.data]).toEqual([7, 10, 15, 22]);
  expect(result.data.buffer).toBeInstanceOf(ArrayBuffer);
});

test.each(["float32", "float64", "int32", "int64"])("%s operands may be of another realm", async (dtype) => {
  const { data } = array(dtype, [9, 1, 2, 3, 4].map(dtype === "int64" ? BigInt : Number));
  const foreign = runInNewContext(`new ${ARRAYS[dtype].name}(data).subarray(1)`, { data });
  const operand = { data: foreign, shape: [2, 2], dtype };
  const program = programOf("ij,jk->ik", [operand.shape, operand.shape], dtype);
  const [result] = await cpu.compile(program, new Map([[1, operand]])).run([operand], {});
  expect([...result.data].map(Number)).toEqual([7, 10, 15, 22]);
});

test("a result that is all constant is a new array on every run", async () => {
  const operand = array("float64", [1, 2]);
  const executable = cpu.compile(programOf("i->i", [[2]], "float64"), new Map([[0, operand]]));
  (await executable.run([], {}))[0].data.fill(9);
  expect([...(await executable.run([], {}))[0].data, ...operand.data]).toEqual([1, 2, 1, 2]);
});

test.each(["float32", "float64"])("%s max and min keep a NaN in long columns too", async (dtype) => {
  const operand = full(dtype, [101, 50], 1);
  for (const row of [0, 49, 50, 100]) operand.data[row * 50 + (row % 47)] = NaN;
  const expected = Array.from({ length: 50 }, (_, column) => ([0, 2, 3, 6].includes(column) ? NaN : 1));
  for (const operation of ["max", "min"]) expect(await valuesOf("ij->j", [operand], operation)).toEqual(expected);
});
