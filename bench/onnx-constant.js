// What a large constant costs on "onnx-cpu": peak memory as a multiple of its size, and the time of a call.
// Each case runs in a process of its own, and checks its result.
//
//   node bench/onnx-constant.js [--mib 200]
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { contractExpression } from "einpath";

const options = { mib: { type: "string", default: "200" }, case: { type: "string" } };
const { values: flags } = parseArgs({ options });

const [ROWS, SIDE] = [8, 64];
/** The constant is operand 1, and `o` is its long axis. */
const CASES = { "as it lies": "rij,ijo->ro", permuted: "rij,ioj->ro", "a batch": "rij,ijo->rio" };

async function measure(equation) {
  const sizes = { r: ROWS, i: SIDE, j: SIDE, o: Math.round((flags.mib * 2 ** 20) / 4 / SIDE ** 2) };
  const [input, constant] = equation.split(/,|->/, 2).map((term) => {
    const shape = [...term].map((label) => sizes[label]);
    return { data: new Float32Array(shape.reduce((a, b) => a * b)).fill(1), shape };
  });
  const settings = { backend: "onnx-cpu", constants: { 1: constant } };
  const expression = contractExpression(equation, [input.shape, constant.shape], settings);
  const times = [];
  for (let call = 0; call < 4; call++) {
    const start = performance.now();
    const { data, shape } = await expression.async(input);
    times.push(Math.round(performance.now() - start));
    const expected = shape.length === 2 ? SIDE ** 2 : SIDE;
    if (data[0] !== expected || data.at(-1) !== expected) throw new Error(`Wrong value for ${equation}.`);
  }
  const peak = (process.resourceUsage().maxRSS * 1024) / constant.data.byteLength;
  return { "peak / size": Number(peak.toFixed(1)), "first call, ms": times[0], "later, ms": Math.min(...times) };
}

if (flags.case) console.log(JSON.stringify(await measure(CASES[flags.case])));
else {
  const run = (name) =>
    JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--mib", flags.mib, "--case", name]));
  console.table(Object.fromEntries(Object.keys(CASES).map((name) => [name, run(name)])));
}
