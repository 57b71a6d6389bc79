// What a caller sees of the native backend, within one process.
import { setImmediate } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { contract, contractAsync, EinpathError } from "../../../src/index.js";
import { hasNative } from "../../support/backends.js";

const ones = (size, buffer = new ArrayBuffer(8 * size ** 2)) => ({
  data: new Float64Array(buffer).fill(1),
  shape: [size, size],
});
/** On one thread, a product of this size takes any processor many pieces. */
const LONG = 1500;
const square = (operand, options = {}) =>
  contractAsync("ij,jk->ik", operand, operand, { backend: "native", threads: 1, ...options });

describe.runIf(hasNative)("on native kernels", () => {
  test.each([2, 30, 300])("a result of size %d owns an ordinary buffer, which can be transferred", async (size) => {
    for (const { data } of [contract("ij,jk->ik", ones(size), ones(size)), await square(ones(size))]) {
      expect([data.constructor, data.buffer.constructor]).toEqual([Float64Array, ArrayBuffer]);
      expect([data.byteOffset, data.buffer.byteLength]).toEqual([0, 8 * size ** 2]);
      const moved = structuredClone(data, { transfer: [data.buffer] });
      expect([data.length, new Set(moved)]).toEqual([0, new Set([size])]);
    }
  });

  const bytes = 8 * LONG ** 2;
  test.each([
    ["transferred", {}, (buffer) => structuredClone(buffer, { transfer: [buffer] })],
    ["shrunk to nothing", { maxByteLength: bytes }, (buffer) => buffer.resize(0)],
    ["shrunk by one element", { maxByteLength: bytes }, (buffer) => buffer.resize(bytes - 8)],
  ])("an operand's buffer that is %s in mid-run gives an error, and the next call works", async (_, options, spoil) => {
    // One array follows its buffer's length, and the other has a length of its own.
    for (const length of [undefined, LONG ** 2]) {
      const buffer = new ArrayBuffer(bytes, options);
      const running = square({ ...ones(LONG, buffer), data: new Float64Array(buffer, 0, length) }).catch((e) => e);
      await setImmediate();
      spoil(buffer);
      const error = await running;
      expect(error).toBeInstanceOf(EinpathError);
      expect(error).toMatchObject({ code: "operand", message: expect.stringContaining("transferred or resized") });
    }
    expect((await square(ones(2))).toArray().flat()).toEqual([2, 2, 2, 2]);
  });

  test.each([1, 100])("a timer is served during %d long calls, and its signal stops them", async (count) => {
    const [operand, controller] = [ones(LONG), new AbortController()];
    const calls = Array.from({ length: count }, () => square(operand, { signal: controller.signal }));
    setTimeout(() => controller.abort("enough"), 1);
    expect(await Promise.allSettled(calls)).toEqual(Array(count).fill({ status: "rejected", reason: "enough" }));
  });

  test("100 calls that overlap a far longer one all finish before it, each with its own result", async () => {
    const controller = new AbortController();
    const long = square(ones(4000), { signal: controller.signal });
    const calls = Array.from({ length: 100 }, (_, call) => {
      const operand = ones(60);
      operand.data.fill(call);
      return contractAsync("ij,jk,kl->il", operand, ones(60), ones(60), { backend: "native" });
    });
    const results = await Promise.all(calls);
    expect(results.map(({ data }) => [...new Set(data)])).toEqual(results.map((_, call) => [3600 * call]));
    controller.abort("enough");
    await expect(long).rejects.toBe("enough");
  });
});
