// What only a real process shows: signals, pipes and a terminal.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import manifest from "../../package.json";
import { readNpy } from "../../src/io/index.js";
import { skipsRedis, startRedis, until } from "../runners/cluster.js";
import { folderOf } from "./support.js";

// From here the bundle finds the dependencies.
const cache = fileURLToPath(new URL("../../node_modules/.cache/", import.meta.url));
mkdirSync(cache, { recursive: true });
const directory = mkdtempSync(join(cache, "einpath-"));
const program = join(directory, "cli.mjs");
beforeAll(() =>
  build({
    entryPoints: [fileURLToPath(new URL("../../src/cli.ts", import.meta.url))],
    external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    outfile: program,
    bundle: true,
    platform: "node",
    format: "esm",
  }),
);
afterAll(() => rmSync(directory, { recursive: true }));

function start(args, nodeFlags = [], variables = {}) {
  const child = spawn(process.execPath, [...nodeFlags, program, ...args], {
    env: { ...process.env, TERM: "xterm", ...variables },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  let stderr = "";
  child.stderr.on("data", (piece) => (stderr += piece));
  return { child, stderr: () => stderr, code: once(child, "close").then(([code]) => code) };
}

const ones = (...shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)).fill(1), shape });

/** Every pair of five labels: about 10^12 multiply-adds, in slices. */
function longRun(at) {
  const equation = "ab,ac,ad,ae,bc,bd,be,cd,ce,de->";
  return ["run", equation, ...Array(10).fill(at("a.npy")), ..."--max-size 65536 --backend js --threads 1".split(" ")];
}

test("--version is the package's", async () => {
  expect(await text(start(["--version"]).child.stdout)).toBe(`${manifest.version}\n`);
});

test("a closed pipe ends it quietly", async () => {
  const at = await folderOf({ "a.npy": ones(10 ** 6) });
  const { child, stderr, code } = start(["run", "i", at("a.npy"), "--json"]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect([await code, stderr()]).toEqual([0, ""]);
});

test.skipIf(process.platform === "win32").each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
])("%s leaves the old output, and nothing else", async (signal, expected) => {
  const at = await folderOf({ "a.npy": ones(256, 256), "out.npy": [7] });
  const { child, stderr, code } = start([...longRun(at), "-o", at("out.npy")]);
  await vi.waitUntil(() => readdirSync(at(".")).length === 3, 20_000);
  child.kill(signal);
  expect([await code, stderr()]).toEqual([expected, "Cancelled.\n"]);
  expect(readdirSync(at(".")).sort()).toEqual(["a.npy", "out.npy"]);
  expect((await readNpy(at("out.npy"))).toArray()).toEqual([7]);
});

test("a terminal gets a bar with the time remaining", async () => {
  const at = await folderOf({ "a.npy": ones(256, 256), "tty.cjs": "process.stderr.isTTY = true;" });
  const { stderr } = start(longRun(at), ["--require", at("tty.cjs")]);
  await vi.waitFor(() => expect(stderr()).toMatch(/Running \[[=-]+\] \d+% \| [\d.]+ (s|min|h|days) left/), 20_000);
});

test.skipIf(skipsRedis)("run waits for a worker, which runs the slices and stops on a signal", async () => {
  const [{ url }, at] = [await startRedis(), await folderOf({ "a.npy": ones(6, 6) })];
  const args = ["run", "ij,jk,ki->", ...Array(3).fill(at("a.npy")), "--max-size", "6", "--redis"];
  const run = start(args, [], { EINPATH_REDIS_URL: url });
  const printed = text(run.child.stdout);
  await until(() => run.stderr().includes("Waiting for a worker"));
  const worker = start(["worker", "--redis", url, "--threads", "1"], [], { EINPATH_REDIS_URL: "the flag comes first" });
  expect([await printed, await run.code]).toEqual(["Tensor float32 [] 216\n", 0]);
  worker.child.kill("SIGTERM");
  expect(await worker.code).toBe(0);
  expect(worker.stderr()).toContain("Joined run");
});
