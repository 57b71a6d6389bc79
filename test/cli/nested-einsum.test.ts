import { expect, test } from "vitest";
import { treeFromNested } from "../../src/cli/nested-einsum.js";
import { einpath, folderOf } from "./support.js";

const leaf = (tensorindex) => ({ isleaf: true, tensorindex });
const node = (...args) => ({ isleaf: false, args });
const eins = (ixs, iy, ...args) => ({ ...node(...args), eins: { ixs, iy } });

/** As writejson gives it. Left to right is the dear order here. */
const chain = {
  "label-type": "Char",
  inputs: [["i", "j"], ["j", "k"], ["k"]],
  output: ["i"],
  tree: eins(
    [["k"], ["i", "k"]],
    ["i"],
    leaf(3),
    eins(
      [
        ["i", "j"],
        ["j", "k"],
      ],
      ["i", "k"],
      leaf(1),
      leaf(2),
    ),
  ),
};

const planOf = async (json, ...flags) => {
  const at = await folderOf({ "tree.json": JSON.stringify(json) });
  const { stdout, stderr } = await einpath("plan", at("tree.json"), "--json", ...flags);
  return stdout ? JSON.parse(stdout) : stderr;
};

test("run takes the sizes from the arrays, and follows the tree", async () => {
  // Each order of this product rounds differently.
  const outer = (tree) => JSON.stringify({ "label-type": "Int64", inputs: [[1], [2], [3]], output: [1, 2, 3], tree });
  const at = await folderOf({
    "a.npy": [0.1],
    "b.npy": [0.2],
    "c.npy": [0.3, 0],
    "left.json": outer(node(node(leaf(1), leaf(2)), leaf(3))),
    "right.json": outer(node(leaf(1), node(leaf(2), leaf(3)))),
    "none.json": outer(undefined),
  });
  const run = async (subject, ...flags) => {
    const { stdout } = await einpath("run", subject, ...["a.npy", "b.npy", "c.npy"].map(at), "--json", ...flags);
    return JSON.parse(stdout).data;
  };
  for (const [name, product] of [
    ["left.json", 0.1 * 0.2 * 0.3],
    ["right.json", 0.1 * (0.2 * 0.3)],
  ]) {
    expect(await run(at(name))).toEqual([product, 0]);
    expect(await run("i,j,k->ijk", "--plan", at(name))).toEqual([product, 0]);
  }
  expect(await run(at("none.json"))).toEqual([expect.closeTo(0.006, 12), 0]);
});

test("plan takes the sizes from --shapes, and keeps the order and the slices unless asked to search", async () => {
  const shapes = ["--shapes", "2x3,3x5,5"];
  expect(await planOf(chain, ...shapes)).toMatchObject({ cost: 40, slicedLabels: [] });
  expect(await planOf({ ...chain, slices: ["k"] }, ...shapes)).toMatchObject({ cost: 40, slicedLabels: ["k"] });
  expect(await planOf(chain, ...shapes, "--optimize", "optimal")).toMatchObject({ cost: 21 });
  expect(await planOf(chain)).toContain("or else --shapes");
});

test.each([
  ["a number from 1 to 3 belongs", { tree: node(leaf(0), leaf(1), leaf(2)) }],
  ['"tensorindex" 2 twice', { tree: node(leaf(1), leaf(2), leaf(2)) }],
  ['leaves out 1 input, the first with the "tensorindex" 2', { tree: node(leaf(1), leaf(3)) }],
  ['no "args": null', { tree: node(leaf(1), null) }],
  ['"slices" must list labels', { slices: ["z"] }],
])("a bad tree: %s", async (phrase, change) => {
  expect(await planOf({ ...chain, ...change }, "--shapes", "2x3,3x5,5")).toContain(phrase);
});

test("a node may have any number of arguments, and a tree any depth", () => {
  expect(treeFromNested(leaf(1), 1)).toEqual([[0]]);
  expect(treeFromNested(node(leaf(3), node(leaf(1)), leaf(2)), 3)).toEqual([[0], [2, 3], [4, 1]]);
  const deep = Array.from({ length: 50_000 }, (_, at) => leaf(at + 1)).reduce((left, right) => node(left, right));
  expect(treeFromNested(deep, 50_000).at(-1)).toEqual([99_997, 49_999]);
});
