// Views where the rest of a call is not in this thread's memory.
import { join } from "node:path";
import { expect, test } from "vitest";
import { contract, contractAsync, contractPath, tensor } from "../../src/index.js";
import { createNpy, openNpy, readNpy, writeNpy } from "../../src/io/index.js";
import { scratchDirectory } from "../io/support.js";
import { expectSameTensor } from "../support/compare.js";
import { naiveEinsum } from "../support/naive.js";
import { filled } from "../support/problems.js";
import { combined, narrowed, scattered } from "./support.js";

const [A, B] = [filled([60, 50], "float32"), filled([50, 40], "float32", 1)];
const VIEW = scattered(narrowed(B, "bfloat16"), 3);
const PRODUCT = naiveEinsum("ij,jk->ik", [A, B]);

test.each(["auto", "wasm"])("on %s, a view meets a file as an operand or as out", async (backend) => {
  const [a, b, c] = ["a", "b", "c"].map((name) => join(scratchDirectory(), `${name}.npy`));
  await Promise.all([writeNpy(a, A), writeNpy(b, VIEW)]);
  expectSameTensor(await readNpy(b), B);
  for (const maxMemoryBytes of [undefined, 20_000]) {
    await contractAsync("ij,jk->ik", A, VIEW, { backend, maxMemoryBytes, out: createNpy(c) });
    expectSameTensor(await readNpy(c), PRODUCT);
    const out = scattered(PRODUCT, 4);
    await contractAsync("ij,jk->ik", await openNpy(a), VIEW, { backend, maxMemoryBytes, out, accumulate: true });
    expectSameTensor(out, scattered(combined(PRODUCT, PRODUCT), 4));
  }
});

test("a plan that is made from views and stored runs on them", () => {
  const optimize = JSON.stringify(contractPath("ij,jk->ik", [A, VIEW], { maxIntermediateSize: 500 }));
  expectSameTensor(contract("ij,jk->ik", A, VIEW, { optimize }), PRODUCT);
});

test("a runner is given plain arrays, and its failure leaves out as it was", async () => {
  let given;
  const run = (work) => {
    given = work;
    throw new Error("No workers.");
  };
  const out = scattered(PRODUCT, 4);
  const options = { runner: { kind: "einpath.runner", run }, maxIntermediateSize: 500, out, accumulate: true };
  await expect(contractAsync("ij,jk->ik", A, VIEW, options)).rejects.toThrow("No workers.");
  expect([given.program.stored, given.program.written]).toEqual([undefined, undefined]);
  expectSameTensor(given.operands[1], B);
  expectSameTensor(tensor(out), PRODUCT);
});

test("calls that wait may add to one out at the same time", async () => {
  const [x, out] = [filled([400, 400], "float32"), filled([400, 400], "float32", 0, { density: 0 })];
  await Promise.all([0, 1, 2].map(() => contractAsync("ij,jk->ik", x, x, { out, accumulate: true })));
  expectSameTensor(out, contract("ij,jk,->ik", x, x, 3, { dtype: "float32" }));
});
