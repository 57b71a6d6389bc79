import fc from "fast-check";
import { expect, test } from "vitest";
import { edgesByVertex } from "../../src/paths/cuts/hypergraph.js";
import { MovingCut } from "../../src/paths/cuts/moving-cut.js";
import { TicketHeap } from "../../src/paths/heap.js";

const COUNT = 6;
const item = fc.nat(COUNT - 1);

test("a ticket heap gives the item with the least of the latest keys, and the earliest offer among equals", () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(item, fc.option(fc.nat(3))), { size: "medium" }), (changes) => {
      const [heap, keys] = [new TicketHeap(COUNT), new Map()];
      for (const [item, key] of changes) {
        keys.delete(item);
        if (key === null) heap.remove(item);
        else heap.offer(item, keys.set(item, key).get(item));
        expect(heap.peek()).toBe([...keys].sort((a, b) => a[1] - b[1])[0]?.[0] ?? -1);
      }
    }),
  );
});

test("after any moves, a cut's weight and gains are those of a fresh count", () => {
  const edge = fc.record({ ends: fc.uniqueArray(item, { minLength: 1 }), weight: fc.nat(9), anchor: fc.nat(3) });
  fc.assert(
    fc.property(fc.array(edge), fc.array(item), fc.array(item), (edges, start, moves) => {
      const weightOf = (sides) =>
        edges.reduce((sum, { ends, weight, anchor }) => {
          const touched = ends.reduce((bits, vertex) => bits | (1 << sides[vertex]), anchor);
          return touched === 3 ? sum + weight : sum;
        }, 0);
      const [ends, weights, anchors] = ["ends", "weight", "anchor"].map((key) => edges.map((edge) => edge[key]));
      const graph = { masses: Array(COUNT).fill(1), edges: ends, weights, anchors };
      const sides = new Uint8Array(COUNT).map((_, vertex) => +start.includes(vertex));
      const cut = new MovingCut(graph, edgesByVertex(graph), sides);
      for (const vertex of moves) cut.move(vertex);
      const gainOf = (vertex) => weightOf(sides) - weightOf(sides.with(vertex, 1 - sides[vertex]));
      expect(cut.weight).toBe(weightOf(sides));
      expect([...cut.gains].map((gain) => gain + 0)).toEqual([...sides.keys()].map(gainOf));
    }),
  );
});
