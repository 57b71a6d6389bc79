import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { LIMITS } from "../../../src/backends/wasm/schedule.js";
import { expectSameTensor } from "../../support/compare.js";
import { naiveEinsum } from "../../support/naive.js";
import { filled, matrixProblems, pairwiseProblems } from "../../support/problems.js";
import { naiveSemiring, OPERATIONS, sprinkled } from "../../support/programs.js";
import { chains, FLOAT_DTYPES, run, TIGHT } from "./programs.js";

const numRuns = Number(process.env.EINPATH_RUNS ?? 30);

function expectNaive({ equation, operands }, add = "add", mul = "multiply") {
  const expected = naiveEinsum(equation, operands, { semiring: naiveSemiring(add, mul, operands[0].dtype) });
  const tolerance = add !== "logAddExp" ? 0 : expected.dtype === "float32" ? 2e-5 : 1e-13;
  for (const limits of [LIMITS, TIGHT]) {
    expectSameTensor(run(equation, operands, { limits, semiring: { name: add, add, mul } }), expected, tolerance);
  }
}

describe.each(FLOAT_DTYPES)("in %s, whole and in pieces", (dtype) => {
  test.each([
    ["shuffled pairs", pairwiseProblems({ dtypes: [dtype], maxWork: 2 ** 15 })],
    ["matrix products", matrixProblems({ dtypes: [dtype], maxWork: 2 ** 16 })],
    ["chains with diagonals", chains(dtype, 1, 4)],
  ])("%s equal a naive einsum", (_, problems) => {
    fc.assert(fc.property(problems, expectNaive), { numRuns });
  });

  test.each([
    ["ij,jk->ik", [9, 601], [601, 21]],
    ["ij,kj->ik", [5, 9001], [7, 9001]],
    ["ij,jk->ki", [2, 5], [5, 4501]],
    ["abc,cba->", [7, 67, 131], [131, 67, 7]],
    ["i,i->", [40009], [40009]],
    ["ij,i->j", [1031, 37], [1031]],
    ["abcdefghijklmn,nbpdq->qmlkjihgfecpa", Array(14).fill(2), Array(5).fill(2)],
  ])("%s, longer than a tile or a partial sum, equals a naive einsum", (equation, ...shapes) => {
    expectNaive({ equation, operands: shapes.map((shape, seed) => filled(shape, dtype, seed)) });
  });
});

describe.each(["float32", "float64"])("in %s, with NaN and infinities", (dtype) => {
  const special = [NaN, Infinity, -Infinity];
  test.each([
    ["add", "multiply", -2, 2],
    ["max", "add", -99, 99],
    ["min", "add", -99, 99],
    ["max", "multiply", 0, 99],
    ["logAddExp", "add", -9, 9],
    ["logAddExp", "add", -60, 60],
    ["logAddExp", "add", -300, 300],
    ["logAddExp", "add", -9000, 9000],
  ])("the semiring of %s and %s equals enumeration on values from %d to %d", (add, mul, lowest, highest) => {
    const values = { dtypes: [dtype], lowest, highest, maxWork: 2 ** 13 };
    const problems = sprinkled(fc.oneof(pairwiseProblems(values), matrixProblems(values)), special);
    fc.assert(
      fc.property(problems, (problem) => expectNaive(problem, add, mul)),
      { numRuns },
    );
  });

  test.each(Object.keys(OPERATIONS))("a reduction by %s equals enumeration", (add) => {
    const problems = sprinkled(chains(dtype, 1, 1, { lowest: -1, highest: add === "multiply" ? -1 : 9 }), special);
    fc.assert(
      fc.property(problems, (problem) => expectNaive(problem, add)),
      { numRuns },
    );
  });

  test("log-sum-exp of nothing but -Infinity is -Infinity, and one finite term comes through exactly", () => {
    const operand = filled([2, 40], dtype);
    operand.data.fill(-Infinity)[47] = 0;
    const { data } = run("ij->i", [operand], { semiring: { name: "", add: "logAddExp", mul: "add" } });
    expect([...data]).toEqual([-Infinity, 0]);
  });

  test("a permutation keeps the sign of zero", () => {
    const operand = filled([5, 7], dtype);
    operand.data.fill(-0);
    expect([...run("ij->ji", [operand]).data]).toEqual(Array(35).fill(-0));
  });
});

describe("long float32 sums are right to 1e-5", () => {
  const tenths = new Float32Array(1e8).fill(0.1);
  const operand = (...shape) => ({
    data: tenths.subarray(
      0,
      shape.reduce((x, y) => x * y),
    ),
    shape,
    dtype: "float32",
  });
  test.each([
    ["i->", 1e6, operand(1e6)],
    ["i->", 1e8, operand(1e8)],
    ["ij->j", 1e6, operand(1e6, 3)],
    ["ij->j", 1e6, operand(1e6, 17)],
    ["ij->j", 5e7, operand(5e7, 2)],
    ["ij->i", 1000003, operand(5, 1000003)],
    ["ijk->j", 1e6, operand(2e5, 7, 5)],
    ["i,i->", 1e6, operand(1e7), operand(1e7)],
    ["ij,ik->jk", 1e5, operand(1e6, 9), operand(1e6, 8)],
  ])("%s", (equation, tenthsInTotal, ...operands) => {
    for (const sum of run(equation, operands).data)
      expect(Math.abs(sum / (0.1 * tenthsInTotal) - 1)).toBeLessThan(1e-5);
  });
});

test.each(FLOAT_DTYPES)("rows a power of two apart, which windows pad, come out right in %s", (dtype) => {
  const [wide, tall] = [filled([5, 1024], dtype), filled([1024, 6], dtype, 1)];
  expectNaive({ equation: "ij,jk->ki", operands: [wide, tall] });
  expectNaive({ equation: "ij,kl->kji", operands: [wide, filled([3, 2], dtype)] });
  expectNaive({ equation: "ijk->kij", operands: [filled([3, 4, 1024], dtype)] });
  expectNaive({ equation: "ijk,kj->i", operands: [filled([3, 4, 1024], dtype), filled([1024, 4], dtype)] });
});
