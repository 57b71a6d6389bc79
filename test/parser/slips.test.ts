import { expect, test } from "vitest";
import { contract, contractExpression, contractPath, gradient, tensor } from "../../src/index.js";

const [two, three] = [Float32Array.of(1, 2), Float64Array.of(1, 2, 3)];

test("typed arrays of floats serve as their own shapes", () => {
  expect(contractPath("i,j->", [two, three], { optimize: false }).cost).toBe(6);
  expect(contractExpression("i,i", [three, three])(three, three).item()).toBe(14);
});

test.each([
  ["Int32Array, which could hold sizes or values", () => contractPath("i,i", [Int32Array.of(2), two])],
  ["Operand 1 is nested arrays, where a shape belongs", () => contractPath("i,ij", [[1], [[1, 2]]])],
  ["Operand 0 has the shape [0.5]", () => contractPath("i", [[0.5]])],
  ["as in [[2, 3], [3, 4]]. Got [5, 6]", () => contractPath("ij,jk", [5, 6], [6, 7])],
  ["as in [[2, 3], [3, 4]]. Got [5, 6]", () => contractPath("ij", [5, 6])],
  ["as in [[2, 3], [3, 4]]. Got [5, 6]", () => contractExpression("ij,jk", [5, 6], [6, 7])],
  ["as in [[2, 3], [3, 4]]. Got a Tensor", () => contractPath("i,i", tensor(two), tensor(two))],
  ["inputs are empty", () => contract({ inputs: [], output: [] })],
  ["inputs are empty", () => contractPath({ inputs: [], output: [] }, [])],
  ["so spread a list of them", () => contract("i,i", [two, two])],
  ["Got a list of 2 operands as one argument. Spread it", () => contract("i,j", [two, three])],
  ["Got a list of 2 operands as one argument. Spread it", () => gradient("i,i", [tensor(two), tensor(two)])],
  ["Got a list of 1 operand as one argument. Spread it", () => contract("i", [tensor(two)], { backend: "js" })],
  ["If it is a list of 2 operands, spread it", () => contract("ij,j", [[[1, 2]], [1, 2]])],
  ["Spread a list of operands", () => contractExpression("i,i", [[2], [2]])([two, two])],
])("a refusal names the cause: %s", (phrase, call) => {
  expect(call).toThrow(expect.objectContaining({ name: "EinpathError", message: expect.stringContaining(phrase) }));
});

test.each([[[1, "2"]], [[[1], ["x"]]], [[1, null]]])(
  "a bad entry of %j is not blamed on a missing spread",
  (values) => {
    expect(() => contract("...", values)).toThrow(/^Operand 0 has (?!.*pread)/);
  },
);
