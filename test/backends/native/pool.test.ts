import { readdirSync, readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { FINISHED, PAUSED } from "../../../src/kernels/native/abi.js";
import { programOf } from "../../support/programs.js";
import { bytesOf, callOf, inexact } from "./direct.js";
import { compile, kernels, MODEST, REAL } from "./programs.js";

const LOG_SUM_EXP = { name: "log-sum-exp", add: "logAddExp", mul: "add" };

describe.runIf(kernels)("the pool", () => {
  // This comes first, while the process has no pool yet.
  test.runIf(process.platform === "linux")("starts the threads that are asked for, once, and they sleep", async () => {
    const operands = [0, 1].map((seed) => inexact([301, 301], "float64", seed));
    const { code, arrays } = callOf(programOf("ij,jk->ik", operands), operands);
    const read = (id, name) => readFileSync(`/proc/self/task/${id}/${name}`, "latin1");
    const pool = () => readdirSync("/proc/self/task").filter((id) => read(id, "comm") === "einpath\n");
    kernels.addon.run(code, arrays, 1);
    expect(pool()).toEqual([]);
    for (let call = 0; call < 3; call++) kernels.addon.run(code, arrays, 3);
    await vi.waitFor(() => expect(pool()).toHaveLength(2), 60_000);

    // A thread that spins is never in the state S, and one that polls adds to its count of switches.
    const states = () => pool().map((id) => read(id, "status").match(/^State:.*|^voluntary_ctxt.*/gm));
    await vi.waitFor(async () => {
      const before = states();
      await setTimeout(100);
      expect(states()).toEqual(before);
      for (const [state] of before) expect(state).toMatch(/sleeping/);
    }, 60_000);
  });

  describe.each([
    ["float32", undefined],
    ["complex128", undefined],
    ["float64", LOG_SUM_EXP],
  ])("changes no bit of %s with the semiring %j", (dtype, semiring) => {
    test.each([
      ["ij,jk->ik", [131, 257], [257, 151]],
      ["ji,kj->ki", [3001, 23], [29, 3001]],
      ["bij,bjk->kib", [401, 9, 11], [401, 11, 7]],
      ["ij,j->i", [523, 601], [601]],
      ["ij,i->j", [5003, 61], [5003]],
      ["i,i->", [300007], [300007]],
      ["abc->b", [67, 71, 73]],
      // These are fused.
      ["i,ij,ij->j", [4001], [4001, 67], [4001, 67]],
      ["bi,ir,ro->bo", [20011, 2], [2, 17], [17, 2]],
    ])("in %s, on any threads and in any pieces", async (equation, ...shapes) => {
      const operands = shapes.map((shape, seed) => inexact(shape, dtype, seed));
      const program = programOf(equation, operands, semiring);
      for (const target of [REAL, MODEST]) {
        const { code, arrays, result } = callOf(program, operands, target);
        expect(kernels.addon.run(code, arrays, 1)).toBe(FINISHED);
        const expected = bytesOf(result.slice());
        const expectSame = (data) => expect(bytesOf(data).equals(expected)).toBe(true);

        for (const threads of [2, 3, 13]) {
          result.fill(NaN);
          expect(kernels.addon.run(code, arrays, threads)).toBe(FINISHED);
          expectSame(result);
        }
        result.fill(NaN);
        // The time for a piece grows, so that even the slowest machine gets on.
        for (const progress = Float64Array.of(0, 0, 5); ; progress[2]++) {
          if (kernels.addon.run(code, arrays, 1 + (progress[2] % 4), progress) !== PAUSED) break;
        }
        expectSame(result);
        expectSame((await compile(program, target, true).run(operands, {}))[0].data);
      }
    });
  });
});
