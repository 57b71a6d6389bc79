import fc from "fast-check";
import { addDependencies, all, create, multiplyDependencies } from "mathjs";
import * as numberOnly from "mathjs/number";
import { describe, expect, test, vi } from "vitest";
import { contractPath, EinpathError, tensor } from "../../src/index.js";
import * as entryPoint from "../../src/mathjs/index.js";
import { naiveEinsum } from "../support/naive.js";
import { problems } from "../support/problems.js";

const { contractExact, einsumPlugin } = entryPoint;
const math = create(all);
const { fraction, bignumber, complex, unit } = math;

const shown = (value) => `${math.typeOf(value)} ${math.format(value)}`;

function expectRefusal(call, code, message) {
  expect(call).toThrow(EinpathError);
  expect(call).toThrow(expect.objectContaining({ code }));
  expect(call).toThrow(message);
}

function matrixOf({ data, shape }, entry) {
  let next = 0;
  const nest = (sizes) =>
    sizes.length ? Array.from({ length: sizes[0] }, () => nest(sizes.slice(1))) : entry(data[next++]);
  return shape.length ? new math.DenseMatrix({ data: nest(shape), size: shape }) : nest(shape);
}

test("the entry point exports two names", () => {
  expect(Object.keys(entryPoint).sort()).toEqual(["contractExact", "einsumPlugin"]);
});

test.each([
  ["number", (x) => x, 1],
  ["bigint", (x) => BigInt(x) << 70n, 2 ** 70],
  ["Fraction", (x) => fraction(x, 3), fraction(1, 3)],
  ["BigNumber", (x) => bignumber(x).div(10), bignumber("0.1")],
  ["Complex", (x) => complex(x, x), complex(1, 1)],
])("%s entries agree with a naive einsum", (_, entry, factor) => {
  fc.assert(
    fc.property(
      problems({ dtypes: ["float64"] }),
      fc.constantFrom("auto", false),
      ({ equation, operands }, optimize) => {
        const actual = contractExact(math, equation, ...operands.map((a) => matrixOf(a, entry)), { optimize });
        const expected = naiveEinsum(equation, operands);
        // Every entry is an integer times the factor, so the result is the integers' times a power of it.
        const scaled = (x) =>
          typeof entry(1) === "bigint"
            ? BigInt(x) * BigInt(factor) ** BigInt(operands.length)
            : operands.reduce((product) => math.multiply(product, factor), x);
        expect(actual.size?.() ?? []).toEqual(expected.shape);
        const values = math.isMatrix(actual) ? actual.valueOf().flat(Infinity) : [actual];
        expect(values.length).toBe(expected.data.length);
        expect(values.filter((x, i) => !math.isZero(math.subtract(x, scaled(expected.data[i]))))).toEqual([]);
      },
    ),
  );
});

test("counts the 5-colourings of a cycle of 101 vertices, far beyond 2^64", () => {
  const differ = Array.from({ length: 5 }, (_, i) => Array.from({ length: 5 }, (_, j) => BigInt(i !== j)));
  const inputs = Array.from({ length: 101 }, (_, i) => [i, (i + 1) % 101]);
  // The chromatic polynomial of an odd cycle is (k - 1)^n - (k - 1).
  expect(contractExact(math, { inputs, output: [] }, ...inputs.map(() => differ))).toBe(4n ** 101n - 4n);
});

test("the Hilbert matrix times its inverse is exactly the identity", () => {
  const hilbert = [1, 2, 3].map((i) => [0, 1, 2].map((j) => fraction(1, i + j)));
  const inverse = [
    [9, -36, 30],
    [-36, 192, -180],
    [30, -180, 180],
  ];
  expect(math.format(contractExact(math, "ij,jk", hilbert, inverse))).toBe(
    "[[1/1, 0/1, 0/1], [0/1, 1/1, 0/1], [0/1, 0/1, 1/1]]",
  );
  expect(shown(contractExact(math, "ii", hilbert))).toBe("Fraction 23/15");
});

test("follows the planned path, or the one given", () => {
  const operands = [math.ones(8, 8), math.ones(8, 8), Array(8).fill(fraction(1))];
  const products = (options) => {
    const multiply = vi.fn(math.multiply);
    contractExact({ ...math, multiply }, "ij,jk,k", ...operands, options);
    return multiply.mock.calls.length;
  };
  expect(products()).toBe(64 + 64);
  expect(products({ optimize: contractPath("ij,jk,k", [[8, 8], [8, 8], [8]], { optimize: false }) })).toBe(512 + 64);
});

test.each([
  [[2n ** 60n, 1025, true], `bigint ${2n ** 60n * 1025n}`],
  [[2n ** 70n + 1n, 0.5, 1], `Fraction ${2n ** 70n + 1n}/2`],
  [[fraction(1, 3), 0.1, 2n], "Fraction 1/15"],
  [[fraction(-1, 4), bignumber("0.1"), 3n], "BigNumber -0.075"],
  [[{ re: 0, im: 1 }, 2n, fraction(1, 4)], "Complex 0.5i"],
  [[unit(fraction(1, 3), "m"), 2n, fraction(1, 5)], "Unit 2/15 m"],
  [[tensor(2n ** 62n), 2 ** 40, 4], `bigint ${2n ** 104n}`],
])("a mix promotes, whatever the path (%#)", (scalars, expected) => {
  for (const first of [
    [0, 1],
    [0, 2],
    [1, 2],
  ]) {
    expect(shown(contractExact(math, ",,", ...scalars, { optimize: [first, [0, 1]] }))).toBe(expected);
  }
});

test("BigNumbers round to the instance's precision", () => {
  const precise = create(all, { precision: 100 });
  const sum = contractExact(precise, "i->", [precise.bignumber("1e90"), 1]);
  expect(sum.toFixed()).toBe(String(10n ** 90n + 1n));
});

test("units multiply and add, with no zero to start from", () => {
  const work = contractExact(math, "i,i", [unit("2 N"), unit("1 kN")], [unit("3 m"), unit("50 cm")]);
  expect(work.toNumber("J")).toBe(506);
  const sum = (terms) => () => contractExact(math, "i->", terms);
  expectRefusal(sum([unit("1 m"), unit("2 s")]), "operand", "cannot add 1 m and 2 s: Units do not match");
  expectRefusal(sum([unit("1 m"), 0]), "operand", "cannot add 1 m and 0");
});

test("an empty sum is the zero of the promoted kind", () => {
  expect(shown(contractExact(math, "i,->", [], fraction(1, 2)))).toBe("Fraction 0/1");
  expect(contractExact(math, "i,j->j", [], [1n, 2n]).valueOf()).toEqual([0n, 0n]);
  expect(contractExact(math, "i,->", [], unit("1 m"))).toBe(0);
  expect(contractExact(math, "ij->ji", [[], []]).size()).toEqual([0, 2]);
});

test("the result shares no list with an operand", () => {
  const a = math.matrix([[1n, 2n]]);
  contractExact(math, "ij", a).set([0, 0], 9n).resize([3, 3]);
  expect([a.size(), a.valueOf()]).toEqual([[1, 2], [[1n, 2n]]]);
});

test.each([
  [["i", [1]], "option", "must be a mathjs instance"],
  [[math, "ij", [[1, "2"]]], "operand", 'Operand 0 has "2" at [0][1]'],
  [[math, "i", new Array(2)], "operand", "has undefined at [0]"],
  [[math, "i", [fraction(1, 2).toJSON()]], "operand", "keys mathjs"],
  [[math, "ij", [[1], [1, 2]]], "operand", "ragged"],
  [[math, "ij", math.sparse([[1]])], "operand", "sparse"],
  [[math, ",i", fraction(1), [1, Math.PI]], "operand", "Operand 1 has 3.141592653589793 at [1], which cannot become"],
  [[math, ",", 1n, NaN], "operand", "Operand 1 is NaN"],
  [[math, "i,i", [1, 2], [1, 2, 3]], "shape", '"i"'],
  [[math, "i", [1], { dtype: "int32" }], "option", 'contractExact has no option "dtype"'],
  [
    [math, "i,j", new Int8Array(1e4), new Int8Array(1e4)],
    "limit",
    /^The result needs 100,000,000 .* 10,000,000\. Slicing cannot/,
  ],
])("bad input is refused by name (%#)", (args, code, message) => {
  expectRefusal(() => contractExact(...args), code, message);
});

describe("in slices", () => {
  test("it equals the naive einsum, with maxIntermediateSize or a sliced plan", () => {
    let slicedRuns = 0;
    fc.assert(
      fc.property(
        problems({ dtypes: ["int64"], zeroSizes: false }),
        fc.constantFrom(1, 2, 6),
        ({ equation, operands }, maxIntermediateSize) => {
          const expected = [...naiveEinsum(equation, operands).data];
          const plan = contractPath(equation, operands, { maxIntermediateSize });
          for (const options of [{ maxIntermediateSize }, { optimize: plan }]) {
            let done = 1;
            const onProgress = (progress) => progress.phase === "run" && (done = progress.done);
            const result = contractExact(math, equation, ...operands, { ...options, onProgress });
            expect([result.valueOf()].flat(Infinity)).toEqual(expected);
            if (options.optimize) expect(done).toBe(plan.sliceCount);
            if (done > 1) slicedRuns++;
          }
        },
      ),
      { numRuns: 150 },
    );
    expect(slicedRuns).toBeGreaterThan(50);
  });

  test("units are summed across slices, and steps that no slice changes run once", () => {
    const multiply = vi.fn(math.multiply);
    const lengths = [unit("1 m"), unit("2 m"), unit("3 m")];
    const options = {
      optimize: [
        [0, 1],
        [0, 1],
        [0, 1],
        [0, 1],
      ],
      maxIntermediateSize: 1,
    };
    const operands = [[1, 2], [3, 4], lengths, [1, 1, 1], [1, 1, 2]];
    expect(
      contractPath(
        "j,j,i,i,i->",
        operands.map(({ length }) => [length]),
        options,
      ).slicedLabels,
    ).toEqual(["i"]);
    const result = contractExact({ add: math.add, multiply }, "j,j,i,i,i->", ...operands, options);
    expect(shown(result)).toBe("Unit 99 m");
    expect(multiply).toHaveBeenCalledTimes(2 + 3 * 3);
  });

  test("what is refused whole, with its size and the remedy, runs", () => {
    const ones = new Int8Array(3200).fill(1);
    const call = (options) =>
      contractExact(math, "i,j,i,j->", ones, ones, ones, ones, {
        optimize: [
          [0, 1],
          [0, 2],
          [0, 1],
        ],
        ...options,
      });
    expectRefusal(call, "limit", /needs 10,243,200 entries .* Pass maxIntermediateSize/);
    expect(call({ maxIntermediateSize: 3200 })).toBe(3200 ** 2);
  });
});

describe("the plugin", () => {
  test.each([
    ["number", "number 0.875"],
    ["Fraction", "Fraction 7/8"],
    ["BigNumber", "BigNumber 0.875"],
  ])("works in expressions where a number is a %s", (number, expected) => {
    const own = create(all, { number });
    own.import(einsumPlugin);
    const call = 'einsum("i,ij,j", [1/2, 1/4], [1, 2; 3, 4], [1/2, 1/8]';
    expect(shown(own.evaluate(`${call})`))).toBe(expected);
    expect(shown(own.evaluate(`${call}, { optimize: [[1, 2], [0, 1]], seed: 3 })`))).toBe(expected);
    expect(own.einsum("row, col -> col row", [1n, 2n], [3n], { labels: "words" }).valueOf()).toEqual([[3n, 6n]]);
    expectRefusal(() => own.evaluate(`${call}, { sed: 3 })`), "option", 'einsum has no option "sed"');
  });

  test("works on a custom instance and on a number-only one", () => {
    const custom = create({ addDependencies, multiplyDependencies });
    custom.import(einsumPlugin);
    expect(shown(custom.einsum("i,i", [1n, 2n], [0.5, 1]))).toBe("Fraction 5/2");

    const light = numberOnly.create(numberOnly.all);
    light.import(einsumPlugin);
    expect(light.einsum("i,j", [1, 2], [3])).toEqual([[3], [6]]);
    expectRefusal(() => light.einsum(",", 1n, 0.5), "operand", "has no Fraction");
  });
});

test("a list of operands that is not spread is named as the cause", () => {
  const vector = math.matrix([fraction(1, 2)]);
  expectRefusal(() => contractExact(math, "i,i", [vector, vector]), "operand", "list of 2 operands as one argument");
});
