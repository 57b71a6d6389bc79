import { expect, test } from "vitest";
import { contractPath, contractPathAsync } from "../../src/index.js";

const equation = "acg,ab,bdf,cef,deh->gh";
const shapes = [
  [17, 20, 11],
  [17, 13],
  [13, 8, 6],
  [20, 18, 6],
  [8, 18, 6],
];

test.each([
  ["eager", "greedy"],
  ["opportunistic", "greedy"],
  ["dynamic-programming", "dp"],
])("%s is %s", async (alias, optimize) => {
  // Greedy's order is not the best one here.
  const args = ["ij,jk,k->i", [[30, 20], [20, 10], [10]]];
  const { cost } = contractPath(...args, { optimize });
  expect(cost).toBe(optimize === "dp" ? 800 : 6300);
  expect(contractPath(...args, { optimize: alias }).cost).toBe(cost);
  expect((await contractPathAsync(...args, { optimize: alias })).cost).toBe(cost);
});

// The prices of the paths that opt_einsum 3.4's DynamicProgramming(minimize, search_outer=True) finds.
test.each([
  ["limit", 64, 573_864],
  ["limit-4", 4, 227_520],
  ["limit-256", 256, 2_228_136],
  ["combo-4", 4, 265_224],
  ["combo256", 256, 2_457_240],
])("minimize %s reaches opt_einsum's price", (minimize, factor, price) => {
  const combine = minimize.startsWith("limit") ? Math.max : (a, b) => a + b;
  const { steps } = contractPath(equation, shapes, { optimize: "dp", minimize });
  expect(steps.reduce((sum, { cost, size }) => sum + combine(cost, factor * size), 0)).toBe(price);
});

test.each(["limit-x", "size-2", "combo-1e", "combo-2.", 64])("the objective %j is refused", (minimize) => {
  expect(() => contractPath(equation, shapes, { minimize })).toThrow(/^Unknown objective .* limit, combo-256/);
});
