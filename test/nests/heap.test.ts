import fc from "fast-check";
import { expect, test } from "vitest";
import { Heap } from "../../src/nests/heap.js";

test("ranges in use never overlap, and releasing them all empties the heap", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.boolean(), fc.integer({ min: 1, max: 500 })), { size: "large" }), (moves) => {
      const heap = new Heap();
      const live = [];
      for (const [releases, number] of moves) {
        if (releases && live.length > 0) {
          heap.release(...live.splice(number % live.length, 1)[0]);
          continue;
        }
        const start = heap.take(number);
        expect(live.filter(([other, bytes]) => start < other + bytes && other < start + number)).toEqual([]);
        expect(heap.top).toBeGreaterThanOrEqual(start + number);
        live.push([start, number]);
      }
      for (const range of live) heap.release(...range);
      expect(heap.top).toBe(0);
    }),
  );
});
