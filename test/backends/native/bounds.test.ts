// Whatever its code says, the addon stays inside its buffers. Guard bytes show stray writes, and AddressSanitizer
// shows stray reads too.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { FINISHED, OUT_OF_BOUNDS, PAUSED } from "../../../src/kernels/native/abi.js";
import { resultType } from "../../support/naive.js";
import { filled, matrixProblems, pairwiseProblems } from "../../support/problems.js";
import { chains, programOf } from "../../support/programs.js";
import { bytesOf, callOf } from "./direct.js";
import { kernels, MODEST, whimsical } from "./programs.js";

const numRuns = Number(process.env.EINPATH_RUNS ?? 25);
/** A fused job is large, and very slow under the sanitizers. So with fewer runs, it gets one change in this many. */
const THINNING = Math.ceil((25 / numRuns) ** 3);
const GUARD = Buffer.alloc(1024, 0xa5);

const SEMIRINGS = [
  { name: "sum-product", add: "add", mul: "multiply" },
  { name: "max-plus", add: "max", mul: "add" },
  { name: "log-sum-exp", add: "logAddExp", mul: "add" },
];

const smallCalls = fc
  .tuple(
    fc.oneof(
      pairwiseProblems({ maxWork: 2 ** 12 }),
      matrixProblems({ maxWork: 2 ** 13 }),
      matrixProblems({ maxWork: 2 ** 13, dtypes: ["float32"] }),
      chains("float64", 1, 3),
    ),
    fc.nat(),
  )
  .map(([{ equation, operands }, seed]) => {
    const dtype = resultType(operands.map((operand) => operand.dtype));
    const semiring = SEMIRINGS[dtype.startsWith("float") ? seed % 3 : 0];
    const program = { ...programOf(equation, operands, semiring), dtype, stored: operands };
    return { equation, inputs: operands.length, ...callOf(program, operands, whimsical(seed)) };
  });

const FUSED = [
  ["i,ij,ij->j", [1009], [1009, 67], [1009, 67]],
  ["ab,bsc,asd->cd", [16, 2], [2, 2, 2003], [16, 2, 2]],
];
function fusedCall([equation, ...shapes]) {
  const operands = shapes.map((shape) => filled(shape, "float64"));
  const call = callOf(programOf(equation, operands), operands, MODEST);
  return { equation, inputs: operands.length, thinning: THINNING, ...call };
}

/** Runs any code on copies of the arrays: first between guards, and then in allocations that end where they do. */
function runner(arrays) {
  const fenced = arrays.map((array) => Buffer.concat([GUARD, bytesOf(array), GUARD]));
  const guarded = fenced.map((whole) => whole.subarray(GUARD.length, -GUARD.length));
  const guards = fenced.flatMap((whole) => [whole.subarray(0, GUARD.length), whole.subarray(-GUARD.length)]);
  const bare = arrays.map((array) => array.slice());
  return (code, [word, tasks] = [0, 0]) => {
    // One piece of a millisecond, as changed code may ask for any amount of work.
    const outcome = kernels.addon.run(code, guarded, 2, Float64Array.of(word, tasks, 1000));
    if (outcome !== FINISHED && outcome !== PAUSED && outcome !== OUT_OF_BOUNDS) throw new Error(`It gave ${outcome}.`);
    if (!guards.every((guard) => guard.equals(GUARD))) throw new Error(`A guard was overwritten by [${code}].`);
    kernels.addon.run(code, bare, 1, Float64Array.of(word, tasks, 1000));
    return outcome;
  };
}

const near = (word) => [0, 1, 2, 3, 5, -1, word - 1, word + 1, word + 0.5, 2 * word, -word];
const FAR = [64, 4097, 2 ** 31, 2 ** 32 + 1, 2 ** 53, -(2 ** 53), 2 ** 63, Infinity, NaN];

/** A huge size is refused unless its loop's strides are all 0, which no single change can bring about as well. */
function changeEachWord({ code, arrays, thinning = 1 }) {
  const run = runner(arrays);
  expect(run(code)).not.toBe(OUT_OF_BOUNDS);
  let trials = 0;
  const sometimes = (...args) => trials++ % thinning === 0 && run(...args);
  code.forEach((word, at) => {
    for (const value of new Set([...near(word), ...FAR])) sometimes(code.with(at, value));
  });
  // The first word and the first job's length are read before any pause.
  for (const at of [0, 2]) expect(run(code.with(at, NaN))).toBe(OUT_OF_BOUNDS);
  for (let length = 0; length < code.length; length++) sometimes(code.slice(0, length));
  for (const value of [...near(code.length), ...FAR]) for (const other of [0, value]) sometimes(code, [other, value]);
}

function shortenEachArray({ code, arrays, inputs }) {
  arrays.forEach((array, at) => {
    for (const bytes of [0, array.byteLength >> 1, array.byteLength - 1]) {
      const shortened = arrays.with(at, new Uint8Array(bytes));
      runner(shortened)(code);
      // An arena has room to spare.
      if (at <= inputs) expect(kernels.addon.run(code, shortened, 2)).toBe(OUT_OF_BOUNDS);
    }
    expect(kernels.addon.run(code, arrays.slice(0, at), 2)).toBe(OUT_OF_BOUNDS);
  });
}

describe.runIf(kernels)("the addon", () => {
  test.each([changeEachWord, shortenEachArray])("stays in bounds: %o", (check) => {
    fc.assert(fc.property(fc.noShrink(smallCalls), check), { numRuns: 2 * numRuns });
    for (const problem of FUSED) check(fusedCall(problem));
  });

  test("stays in bounds when several words change at once", () => {
    const calls = fc.oneof({ arbitrary: smallCalls, weight: 20 }, fc.constantFrom(...FUSED).map(fusedCall));
    const outcomes = new Set();
    fc.assert(
      fc.property(fc.noShrink(calls), fc.nat(), ({ code, arrays, thinning = 1 }, state) => {
        const below = (count) => ((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) >>> 8) % count;
        const run = runner(arrays);
        // A change that is accepted is kept for a while, which leads to code that no single change could.
        for (let trial = 0, kept = code; trial < (60 * numRuns) / thinning; trial++) {
          const at = below(code.length);
          const choices = near(code[below(4) ? at : below(code.length)]).filter((value) => Math.abs(value) < 9000);
          const changed = (trial % 60 ? kept : code).with(at, choices[below(choices.length)]);
          const outcome = run(changed);
          outcomes.add(outcome);
          kept = outcome === FINISHED ? changed : code;
        }
      }),
      { numRuns: 2 * numRuns },
    );
    expect([...outcomes]).toEqual(expect.arrayContaining([FINISHED, OUT_OF_BOUNDS]));
  });

  test("refuses arguments of the wrong kind", () => {
    const { code, arrays } = fusedCall(FUSED[0]);
    const good = [code, arrays, 2, Float64Array.of(0, 0, 1000)];
    const unaligned = new Uint8Array(code.byteLength + 1).subarray(1);
    for (const bad of [undefined, null, NaN, -1, "1", {}, [], new ArrayBuffer(64), unaligned]) {
      for (const at of [0, 1, 3]) expect(kernels.addon.run(...good.with(at, bad))).toBe(OUT_OF_BOUNDS);
      if (bad !== unaligned) expect(kernels.addon.run(code, arrays.with(1, bad), 2)).toBe(OUT_OF_BOUNDS);
      expect(kernels.addon.use(bad)).toBeUndefined();
    }
    for (const threads of [0, NaN, 2 ** 32]) expect(kernels.addon.run(code, arrays, threads)).toBe(OUT_OF_BOUNDS);
    expect(kernels.addon.run()).toBe(OUT_OF_BOUNDS);
    expect(kernels.addon.run(code, arrays, 2)).toBe(FINISHED);
  });
});
