// For tests of kernels, which take a program rather than an equation.
import fc from "fast-check";
import { filled } from "./problems.js";

const SUM_PRODUCT = { name: "sum-product", add: "add", mul: "multiply" };

/** The program that contracts an explicit equation from left to right. */
export function programOf(equation, operands, semiring = SUM_PRODUCT) {
  const names = [...new Set(equation.replace(/[,>-]/g, ""))];
  const terms = equation.split(/,|->/).map((term) => [...term].map((name) => names.indexOf(name)));
  const output = terms.pop();
  const sizes = [];
  terms.forEach((term, t) => term.forEach((label, axis) => (sizes[label] = operands[t].shape[axis])));
  const steps = terms.slice(1).map((_, index) => {
    const [done, rest] = [terms.slice(0, index + 2).flat(), terms.slice(index + 2).flat()];
    const needed = [...new Set(done)].filter((label) => rest.includes(label) || output.includes(label));
    return {
      args: [index && terms.length + index - 1, index + 1],
      labels: index === terms.length - 2 ? output : needed,
    };
  });
  if (steps.length === 0) steps.push({ args: [0], labels: output });
  const outputs = [terms.length + steps.length - 1];
  return { dtype: operands[0].dtype, semiring, sizes, names, inputs: terms, steps, outputs };
}

/** Operands whose labels may repeat, with a shuffled output. */
export function chains(dtype, minLength, maxLength, values = { lowest: -1, highest: 1 }) {
  const labels = [..."abcde"];
  const terms = fc.array(fc.array(fc.constantFrom(...labels), { maxLength: 4 }), { minLength, maxLength });
  const sizes = fc.shuffledSubarray([1, 2, 3, 4, 5, 9, 16], { minLength: 5 });
  return fc.tuple(terms, sizes, fc.shuffledSubarray(labels), fc.nat(99)).map(([terms, sizes, output, seed]) => ({
    equation: `${terms.map((term) => term.join(""))}->${output.filter((label) => terms.flat().includes(label)).join("")}`,
    operands: terms.map((term, t) =>
      filled(
        term.map((label) => sizes[labels.indexOf(label)]),
        dtype,
        seed + t,
        values,
      ),
    ),
  }));
}

/** Puts each of `values` at one place in an operand. */
export const sprinkled = (problems, values) =>
  fc
    .tuple(problems, fc.array(fc.tuple(fc.nat(), fc.nat(), fc.constantFrom(...values)), { maxLength: 4 }))
    .map(([problem, spots]) => {
      for (const [which, where, value] of spots) {
        const { data } = problem.operands[which % problem.operands.length];
        data[where % data.length] = value;
      }
      return problem;
    });

function logAddExp(x, y) {
  const larger = Math.max(x, y);
  return Number.isFinite(larger) ? larger + Math.log1p(Math.exp(-Math.abs(x - y))) : larger;
}
export const OPERATIONS = {
  add: [(x, y) => x + y, 0],
  multiply: [(x, y) => x * y, 1],
  max: [(x, y) => (x > y || x !== x ? x : y), -Infinity],
  min: [(x, y) => (x < y || x !== x ? x : y), Infinity],
  logAddExp: [logAddExp, -Infinity],
};

/** For the naive einsum. Undefined for its own sums of products. */
export function naiveSemiring(add, mul, dtype) {
  if (add === "add") return undefined;
  if (dtype.startsWith("complex")) {
    const times = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c];
    return { add: times, mul: times, zero: [1, 0], one: [1, 0] };
  }
  const [[sum, zero], [product, one]] = [OPERATIONS[add], OPERATIONS[mul]];
  const own = (value) => (dtype === "int64" && Number.isFinite(value) ? BigInt(value) : value);
  return { add: sum, mul: product, zero: own(zero), one: own(one) };
}
