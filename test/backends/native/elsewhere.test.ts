// Threads and workers that run chunks use the addon. Their bits show it: WebAssembly has no fused multiply-add.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loopOfWork } from "../../../src/chunks/batches.js";
import { runOnThreads } from "../../../src/chunks/threads.js";
import { contractAsync } from "../../../src/index.js";
import { bullmqRunner } from "../../../src/runners/bullmq/index.js";
import { skipsRedis, startRedis } from "../../runners/cluster.js";
import { hasNative } from "../../support/backends.js";
import { root } from "./child.js";
import { inexact } from "./direct.js";

async function expectNativeBits(runner) {
  const operands = [0, 1, 2].map((seed) => inexact([24, 24, 24], "float64", seed));
  const run = async (options) =>
    (await contractAsync("abx,bcy,cxy->ay", ...operands, { maxIntermediateSize: 24 ** 3, ...options })).data;
  const native = await run({ backend: "native" });
  expect(await run({ backend: "wasm" })).not.toEqual(native);
  expect(await run({ runner })).toEqual(native);
}

describe.runIf(hasNative)("native kernels run the chunks of", () => {
  test("chunk threads", async () => {
    let runs = 0;
    const run = (work, signal) => (runs++, runOnThreads(work, loopOfWork(work), 0, 2, { signal }));
    await expectNativeBits({ kind: "einpath.runner", run });
    expect(runs).toBe(1);
  });

  test.skipIf(skipsRedis)("einpath worker", async () => {
    const { url } = await startRedis();
    const worker = spawn(process.execPath, [join(root, "dist/cli.js"), "worker", "--redis", url]);
    onTestFinished(() => void worker.kill("SIGKILL"));
    let log = "";
    worker.stderr.on("data", (text) => (log += text));
    await expectNativeBits(bullmqRunner({ url }));
    expect(log).toContain("Joined run");
  });
});
