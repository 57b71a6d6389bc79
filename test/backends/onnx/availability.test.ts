// What a new process sees, with and without the optional package.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import { afterAll, expect, test } from "vitest";

const folder = mkdtempSync(join(tmpdir(), "einpath-"));
afterAll(() => rmSync(folder, { recursive: true }));

const PRELUDE = `
  import { onnxBackend, onnxUnavailable } from "../../../src/backends/onnx/index.js";
  const program = { dtype: "float32", semiring: { add: "add", mul: "multiply" }, sizes: [2], names: ["i"],
    inputs: [[0]], steps: [{ args: [0], labels: [] }], outputs: [1] };
  const sumOn = (name) => onnxBackend(name).compile(program).run([{ data: Float32Array.of(1, 2) }], {})
    .then(([{ data }]) => data[0], (error) => error.code + ": " + error.message);
`;

/** The value of an expression in a process of its own, which must end by itself. */
function evaluate(expression, { installed = true, env = {} } = {}) {
  const home = mkdtempSync(join(folder, "app-"));
  if (installed) {
    mkdirSync(join(home, "node_modules"));
    const source = dirname(createRequire(import.meta.url).resolve("onnxruntime-node/package.json"));
    symlinkSync(source, join(home, "node_modules", "onnxruntime-node"), "junction");
  }
  const outfile = join(home, "main.mjs");
  const stdin = { contents: `${PRELUDE} console.log(JSON.stringify(${expression}));`, resolveDir: import.meta.dirname };
  buildSync({ stdin, outfile, platform: "node", bundle: true, format: "esm" });
  const { stdout, stderr, status } = spawnSync(process.execPath, [outfile], {
    encoding: "utf8",
    env: { ...process.env, ...env },
    timeout: 60_000,
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

test("without the package, the reason is the install command", () => {
  const [reason, failure] = evaluate(`[await onnxUnavailable("onnx-cuda"), await sumOn("onnx")]`, { installed: false });
  expect(reason).toContain("npm install onnxruntime-node");
  expect(failure).toMatch(/^backend: The "onnx" backend cannot run: .*npm install onnxruntime-node/);
});

test('with no GPU, "onnx" runs in silence and "onnx-cuda" says why it cannot', () => {
  const calls = `[await sumOn("onnx"), await sumOn("onnx-cuda"), await onnxUnavailable("onnx") ?? "available"]`;
  const [automatic, named, reason] = evaluate(calls, { env: { CUDA_VISIBLE_DEVICES: "" } });
  expect([automatic, reason]).toEqual([3, "available"]);
  expect(named).toMatch(/^backend: The "onnx-cuda" backend cannot run: ONNX Runtime could not start its cuda provider/);
});

test("telemetry is switched off before the runtime starts, unless the user has chosen", () => {
  // Loading the package starts nothing; only a session does.
  const setting = `(await onnxUnavailable("onnx-cpu"), process.env.ORT_DISABLE_TELEMETRY)`;
  expect(evaluate(setting, { env: { ORT_DISABLE_TELEMETRY: undefined } })).toBe("1");
  expect(evaluate(setting, { installed: false, env: { ORT_DISABLE_TELEMETRY: "0" } })).toBe("0");
});
