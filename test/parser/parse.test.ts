import { expect, test } from "vitest";
import { contract, contractPath, getSymbol } from "../../src/index.js";
import { expectRefusal } from "../api/helpers.js";

const pair = [
  [2, 3],
  [3, 4],
];
const outputOf = (equation, shapes, options?) => contractPath(equation, shapes, options).steps.at(-1).output;

test("a conflict shows both sides and points at them", () => {
  const { message } = expectRefusal(
    () =>
      contractPath("...j,jk", [
        [7, 2, 3],
        [4, 4],
      ]),
    "shape",
    "",
  );
  expect(message).toBe(`Label "j" has size 3 in operand 0 but 4 in operand 1.\n  ...j,jk\n     ^ ^`);
});

test("a long equation is shown round the fault alone", () => {
  const equation = `${"ab,".repeat(5000)}a.b`;
  const { message } = expectRefusal(() => contractPath(equation, []), "equation", "ellipsis");
  const [, line, carets] = message.split("\n");
  expect([line.length < 100, line[carets.indexOf("^")]]).toEqual([true, "."]);
});

test.each([
  ["ij,jk→ik", `Found "→". Write the arrow as "->"`],
  ["ij,jk=>ik", `Found "=>". Write the arrow as "->"`],
  ["ij,jk–>ik", `Write the arrow as "->"`],
  ["ij,\u00a0jk->ik", "no-break space"],
  ["ij,jk->\u200bik", "U+200B"],
  ["…ij,jk->…ik", "three dots"],
  ["row mid, mid col -> row col", `labels: "words"`],
  ["(ij,jk", "is never closed"],
  ["ij,jk->i,k", "cannot have a comma"],
  ["ij,jk->ik->", "second arrow"],
  ["ij,jk->ix", `Output label "x" is in no operand`],
  [
    {
      inputs: [
        [0, 1],
        [1, 2.5],
      ],
    },
    "Operand 1 has the label 2.5",
  ],
  [{ inputs: ["ij", "jk"] }, "needs a list of labels"],
  [
    {
      inputs: [
        [0, 1],
        [1, 2],
      ],
      outputs: [2, 0],
    },
    `Did you mean "output"`,
  ],
  [undefined, "must be a string"],
])("%j is refused with its cause", (equation, message) => {
  expectRefusal(() => contractPath(equation, pair), "equation", message);
});

test("one word for a one-axis operand suggests word labels", () => {
  expectRefusal(() => contractPath("time,time", [[2], [2]]), "shape", `labels: "words"`);
});

test("implicit output sorts strings by code point and integers by value", () => {
  expect(outputOf("\u{10000}\uffffaB", [[2, 2, 2, 2]])).toEqual(["B", "a", "\uffff", "\u{10000}"]);
  expect(outputOf({ inputs: [[10, "1", 9, -1]] }, [[2, 2, 2, 2]])).toEqual([-1, 9, 10, "1"]);
  expect(outputOf("row10 row2 row", [[2, 2, 2]], { labels: "words" })).toEqual(["row", "row10", "row2"]);
});

test("an ellipsis missing from the output is summed", () => {
  expect(
    contract("...i->i", [
      [1, 2],
      [3, 4],
    ]).toArray(),
  ).toEqual([4, 6]);
});

test("getSymbol agrees with opt_einsum on both sides of the surrogates", () => {
  expect([55_155, 55_296, 100_000].map((n) => getSymbol(n).codePointAt(0))).toEqual([55_295, 57_344, 102_048]);
});

test("input past a limit is refused", () => {
  const range = (length, from = 0) => Array.from({ length }, (_, i) => from + i);
  expectRefusal(() => contractPath(",".repeat(100_000), []), "limit", "100,000 operands");
  expectRefusal(() => contractPath("...", [new Array(1025).fill(1)]), "limit", "1,024 axes");
  expectRefusal(() => contractPath({ inputs: [range(600), range(600, 600)] }, []), "limit", "1,024 axes");
  const inputs = range(1001).map((operand) => range(1000, 1000 * operand));
  expectRefusal(() => contractPath({ inputs, output: [] }, []), "limit", "1,000,000 labels");
});
