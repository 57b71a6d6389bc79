// Runs a user's program in a process of its own, on the built package.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect } from "vitest";

export const root = fileURLToPath(new URL("../../../", import.meta.url));

/** What Node prints, parsed. The process must end by itself, and Node must give no warning. */
export async function printedBy(args, { cwd = root, variables = {} } = {}) {
  const env = { ...process.env, NODE_PATH: "", ...variables };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd, env, timeout: 170_000 });
  expect(stderr).not.toMatch(/\(node:\d+\)/);
  return JSON.parse(stdout);
}

/**
 * The source of a program that prints the native backend's status, whether a large product is right, and which of
 * "native" and "wasm" give the default's bits. Theirs differ, as only one has fused multiply-adds.
 */
export const PROBE = `
  const filled = (value) => ({ data: Float64Array.from({ length: 300 * 300 }, value), shape: [300, 300] });
  const [ones, sines] = [filled(() => 1), filled((_, at) => Math.sin(at))];
  const bits = (backend) => contract("ij,jk->ik", sines, sines, { backend }).data.join();
  const main = async () => {
    const { reason, detail } = (await listBackends()).find(({ name }) => name === "native");
    const products = [contract("ij,jk->ik", ones, ones), await contractAsync("ij,jk->ik", ones, ones)];
    const isRight = products.every(({ data }) => data.every((sum) => sum === 300));
    const ranOn = (reason ? ["wasm"] : ["native", "wasm"]).filter((name) => bits(name) === bits("auto")).join();
    console.log(JSON.stringify({ reason, detail, isRight, ranOn }));
  };
  main();`;
export const IMPORTS = `import { contract, contractAsync, listBackends } from "einpath";`;
export const REQUIRES = `const { contract, contractAsync, listBackends } = require("einpath");`;

export const ON_NATIVE = { detail: expect.stringMatching(/^(avx2|avx512|neon)$/), isRight: true, ranOn: "native" };
export const onWasm = (reason) => ({ reason: expect.stringContaining(reason), isRight: true, ranOn: "wasm" });
