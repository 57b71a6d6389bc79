import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { inTurns } from "../../../src/backends/native/turns.js";

// The clock moves only when a run says so.
let now = 0;
beforeEach(() => void vi.spyOn(performance, "now").mockImplementation(() => now));
afterEach(async () => {
  await new Promise(setImmediate);
  vi.restoreAllMocks();
});

/** A run of some pieces, each of which takes all the time that there is. */
const greedy = (log, name, pieces, signal?) =>
  inTurns((milliseconds) => {
    now += milliseconds + 1;
    log.push(name);
    return --pieces === 0;
  }, signal);

test("100 runs take turns in order, and the event loop turns after each piece", async () => {
  const log = [];
  const names = Array.from({ length: 100 }, (_, name) => name);
  let isDone = false;
  const tick = () => isDone || (log.push("loop"), setImmediate(tick));
  setImmediate(tick);
  await Promise.all(names.map((name) => greedy(log, name, 3)));
  isDone = true;
  expect(log.filter((entry) => entry !== "loop").toSorted((x, y) => x - y)).toEqual(names.flatMap((n) => [n, n, n]));
  expect(new Set(log.slice(0, 202))).toEqual(new Set([...names, "loop"]));
  expect(log.filter((entry, at) => at % 2 === 1 && entry !== "loop")).toEqual([]);
});

test("a stream of runs that each use up a turn does not starve a long one", async () => {
  const log = [];
  const long = greedy(log, "long", 5);
  for (let call = 0; call < 20; call++) await greedy(log, "short", 1);
  await long;
  expect(log.lastIndexOf("long")).toBeLessThan(12);
});

test("a run that waits behind others hears of its signal in the next turn", async () => {
  const [log, controller] = [[], new AbortController()];
  const others = Array.from({ length: 10 }, (_, name) => greedy(log, name, 2));
  const last = greedy(log, "last", 2, controller.signal);
  controller.abort("enough");
  await expect(last).rejects.toBe("enough");
  expect(log.length).toBeLessThanOrEqual(2);
  await Promise.all(others);
});

test("short runs need no promise until the turn's time is up", async () => {
  const short = () => inTurns(() => (now += 2) > 0);
  const results = [short(), short(), short(), short()];
  expect(results).toEqual([undefined, undefined, undefined, expect.any(Promise)]);
  await results[3];
});
