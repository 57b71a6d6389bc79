// What only a process of its own shows: its end, its worker threads and its memory.
import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { hasNative } from "../../support/backends.js";
import { printedBy } from "./child.js";

const PRELUDE = `const { contract, contractAsync, EinpathError } = require("einpath");
  const { Worker, parentPort, workerData } = require("node:worker_threads");
  const { once } = require("node:events");
  const native = { backend: "native" };
  const ones = (size) => ({ data: new Float32Array(size * size).fill(1), shape: [size, size] });
  const square = (run, size) => run("ij,jk->ik", ones(size), ones(size), native);
  const isRight = ({ data, shape }) => data.every((sum) => sum === shape[0]);`;

/** Runs an async function's body. In it, `start(name, data)` starts a worker thread on one of `workers`. */
function resultOf(body, workers = {}) {
  const sources = Object.entries(workers).map(([name, code]) => [name, `${PRELUDE} (async () => { ${code} })()`]);
  const code = `${PRELUDE}
    const sources = new Map(${JSON.stringify(sources)});
    const start = (name, workerData) => new Worker(sources.get(name), { eval: true, workerData });
    (async () => { ${body} })().then((result) => console.log(JSON.stringify(result)));`;
  return printedBy(["--eval", code]);
}

const WORKERS = {
  // Its results are transferred.
  finite: `const results = [];
    for (let call = 0; call < 6; call++) results.push(await square(call % 2 ? contract : contractAsync, workerData));
    parentPort.postMessage(results.map(({ data, shape }) => ({ data, shape })), results.map(({ data }) => data.buffer));`,
  endless: `const operand = ones(600);
    for (let call = 0; ; call++) {
      await (workerData ? contract : contractAsync)("ij,jk->ik", operand, operand, native);
      if (call === 0) parentPort.postMessage("running");
    }`,
};

describe.runIf(hasNative)("a process", () => {
  test("ends by itself, with a pool and a large arena", async () => {
    const body = `const large = ones(2200);
      const thin = { data: new Float32Array(2200 * 4).fill(1), shape: [2200, 4] };
      await contractAsync("ij,ji,jk->ik", large, large, thin, { ...native, optimize: false });
      return [isRight(square(contract, 500)), process.getActiveResourcesInfo().includes("Timeout")];`;
    expect(await resultOf(body)).toEqual([true, false]);
  });

  test("has many worker threads that contract at once", async () => {
    const body = `const replies = [200, 211, 222, 233, 244, 255].map((size) => once(start("finite", size), "message"));
      let isDone = false, isMainRight = true;
      const all = Promise.all(replies).finally(() => (isDone = true));
      while (!isDone) {
        isMainRight &&= isRight(square(contract, 200));
        await new Promise((resolve) => setTimeout(resolve, 2));
      }
      return [isMainRight, (await all).flat(2).filter(isRight).length];`;
    expect(await resultOf(body, WORKERS)).toEqual([true, 36]);
  });

  test("outlives workers that are terminated in mid-run, the one that first loaded the addon among them", async () => {
    const body = `for (const kinds of [[true], [false], [true, false]]) {
        const workers = kinds.map((isSynchronous) => start("endless", isSynchronous));
        await Promise.all(workers.map((worker) => once(worker, "message")));
        await Promise.all(workers.map((worker) => worker.terminate()));
      }
      const [results] = await once(start("finite", 300), "message");
      return [...results, square(contract, 500), await square(contractAsync, 500)].every(isRight);`;
    expect(await resultOf(body, WORKERS)).toBe(true);
  });

  test("can exit while a worker is in mid-run", async () => {
    const body = `await once(start("endless", true), "message");
      process.stdout.write("true", () => process.exit());
      await new Promise(() => {});`;
    expect(await resultOf(body, WORKERS)).toBe(true);
  });

  test("that fakes its timers for one call can still make others", async () => {
    const body = `const timers = require("node:timers");
      const real = timers.setImmediate;
      const install = (setImmediate) => {
        timers.setImmediate = setImmediate;
        require("node:module").syncBuiltinESMExports();
      };
      install(() => {});
      const faked = await square(contractAsync, 64);
      install(real);
      await new Promise((resolve) => setTimeout(resolve, 20));
      return [faked, await square(contractAsync, 300)].map(isRight);`;
    expect(await resultOf(body)).toEqual([true, true]);
  });

  const canLimit = !spawnSync("prlimit", ["--version"]).error || process.env.EINPATH_REQUIRE_ALL === "1";
  test.runIf(canLimit)("that is short of memory gets errors, does without threads, and recovers", async () => {
    const body = `const limit = (bytes) => child_process.execFileSync("prlimit", ["--pid=" + process.pid, "--data=" + bytes + ":"]);
      const withRoom = (bytes, call) => {
        limit(1024 * /VmData:\\s*(\\d+)/.exec(fs.readFileSync("/proc/self/status", "latin1"))[1] + bytes);
        try {
          return call();
        } catch (error) {
          return error instanceof EinpathError && error.code + ": " + error.message;
        } finally {
          limit("unlimited");
        }
      };
      const long = new Float32Array(7000);
      // This loads the addon, but does not run it.
      try { contract("i->j", [1], native); } catch {}
      const first = withRoom(11e6, () => square(contract, 2));
      square(contract, 2);
      const alone = withRoom(11e6, () => isRight(square(contract, 300)));
      // V8 answers a failed allocation with a full collection, which itself needs room.
      const large = withRoom(1e8, () => contract("i,j->ij", long, long, native));
      return [first, large, alone, isRight(square(contract, 300))];`;
    expect(await resultOf(body)).toEqual([
      expect.stringMatching(/^limit: .* cannot allocate its working memory/),
      expect.stringMatching(/^limit: .*allocate/),
      true,
      true,
    ]);
  });
});
