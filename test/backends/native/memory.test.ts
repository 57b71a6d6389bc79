import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { returnArena, takeArena } from "../../../src/backends/native/memory.js";

const LARGE = 2 ** 25;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.runAllTimers().useRealTimers());

/** The size of the arena that a call gets, half a second before the next. */
function call(bytes) {
  const arena = takeArena(bytes);
  returnArena(arena, bytes);
  vi.advanceTimersByTime(500);
  return arena.byteLength;
}

test.each([
  ["stays while calls need most of it", LARGE - 64, LARGE],
  ["is let go although small calls go on", 64, 64],
])("a large arena %s", (_, bytes, last) => {
  call(LARGE);
  const sizes = Array.from({ length: 10 }, () => call(bytes));
  expect([sizes[0], sizes.at(-1)]).toEqual([LARGE, last]);
});
