import fc from "fast-check";
import { expect, test } from "vitest";
import { pathFromTree, treeFromPath } from "../../src/plan/path.js";

const paths = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean()), { minLength: 1, maxLength: 30 }).map((draws) => ({
  operandCount: draws.length + 1,
  path: draws.flatMap(([a, b, single], step) => {
    const length = draws.length + 1 - step;
    const pair = [a % length, ((a % length) + 1 + (b % (length - 1))) % length];
    return single ? [[b % length], pair] : [pair];
  }),
}));

test("a path means what removing from a list and appending does, and comes back as given", () => {
  fc.assert(
    fc.property(paths, ({ operandCount, path }) => {
      let list = [...Array(operandCount).keys()];
      const expected = path.map((step, index) => {
        const nodes = step.map((position) => list[position]);
        list = [...list.filter((node) => !nodes.includes(node)), operandCount + index];
        return nodes;
      });
      expect(treeFromPath(path, operandCount)).toEqual(expected);
      expect(pathFromTree(expected, operandCount)).toEqual(path);
    }),
  );
});

test("a step of three or more is expanded left to right, with or without NumPy's heading", () => {
  const tree = [
    [3, 0],
    [4, 2],
    [1, 5],
  ];
  expect(
    treeFromPath(
      [
        [3, 0, 2],
        [0, 1],
      ],
      4,
    ),
  ).toEqual(tree);
  expect(treeFromPath(["einsum_path", [3, 0, 2], [0, 1]], 4)).toEqual(tree);
});

test("one operand has one step", () => {
  expect(treeFromPath([], 1)).toEqual([[0]]);
  expect(treeFromPath([[0]], 1)).toEqual([[0]]);
});

test("100,000 operands convert both ways", () => {
  const path = Array.from({ length: 99_999 }, () => [0, 1]);
  expect(pathFromTree(treeFromPath(path, 100_000), 100_000)).toEqual(path);
});

test.each([
  [undefined, /list of steps/],
  [[0, 1], /Step 0 .* list of positions/],
  [[[]], /list of positions/],
  [[[0, 0]], /twice/],
  [[[0, -1]], /position -1/],
  [
    [
      [0, 1],
      [0, 2],
    ],
    /Step 1 .* position 2.* 2 operands/,
  ],
  [[[0, 1.5]], /1\.5 where a whole number/],
  [[[0, "1"]], /"1" where a whole number/],
  [[[0, 1]], /incomplete.* 2 operands of 3/],
  [[], /incomplete/],
])("%j is refused", (path, message) => {
  expect(() => treeFromPath(path, 3)).toThrow(
    expect.objectContaining({ code: "path", message: expect.stringMatching(message) }),
  );
});
