import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { assess } from "../../src/paths/candidate.js";
import { dp } from "../../src/paths/dp.js";
import { problemOf } from "../../src/paths/problem.js";
import { OBJECTIVES } from "../../src/paths/request.js";
import { findSchedule } from "../../src/paths/search.js";
import { hasSharedData, readSharedLines } from "../support/shared-data.js";
import { allTrees, chain, cubic, lattice, networkOf, networks, parse, recount } from "./support.js";

const count = (network, optimize, options = {}) =>
  recount(network, findSchedule(network, { optimize, seed: 0, ...options }), options.constants);

function least(network, objective, constants) {
  let best = Infinity;
  for (const tree of allTrees(network.inputs.length))
    best = Math.min(best, recount(network, { tree }, constants)[objective]);
  return best;
}

/** The textbook recurrence for a product of matrices. */
function bestChainCost(sizes) {
  const best = sizes.map(() => sizes.map(() => 0));
  for (let span = 2; span < sizes.length; span++) {
    for (let i = 0, j = span; j < sizes.length; i++, j++) {
      best[i][j] = Infinity;
      for (let k = i + 1; k < j; k++)
        best[i][j] = Math.min(best[i][j], best[i][k] + best[k][j] + sizes[i] * sizes[k] * sizes[j]);
    }
  }
  return best[0].at(-1);
}

describe("optimal", () => {
  test.each(OBJECTIVES)("equals brute force for %s", (minimize) => {
    fc.assert(
      fc.property(networks({ maxOperands: 5 }), (network) => {
        expect(count(network, "optimal", { minimize })[minimize]).toBe(least(network, minimize));
      }),
      { numRuns: 30 },
    );
  });

  test.each(["combo", "limit"])("equals brute force for %s with any factor", (kind) => {
    fc.assert(
      fc.property(networks({ maxOperands: 4 }), fc.constantFrom(0, 0.5, 2, 5, 256), (network, factor) => {
        const priceOf = (schedule) => recount(network, schedule, [], factor)[kind];
        const found = findSchedule(network, { optimize: "optimal", seed: 0, minimize: `${kind}-${factor}` });
        expect(priceOf(found)).toBe(Math.min(...[...allTrees(network.inputs.length)].map((tree) => priceOf({ tree }))));
      }),
    );
  });

  test("equals brute force with empty axes", () => {
    fc.assert(
      fc.property(networks({ maxOperands: 4, sizes: [0, 1, 2, 3, 4, 5, 6] }), (network) => {
        expect(count(network, "optimal").flops).toBe(least(network, "flops"));
      }),
    );
  });

  test("equals brute force with constant and sparse operands", () => {
    const four = (item) => fc.array(item, { minLength: 4, maxLength: 4 });
    const traits = [four(fc.boolean()), four(fc.constantFrom(1, 1, 0.5, 1 / 64))];
    fc.assert(
      fc.property(networks({ maxOperands: 4 }), ...traits, (dense, constants, densities) => {
        const network = { ...dense, densities };
        expect(count(network, "optimal", { constants }).flops).toBe(least(network, "flops", constants));
      }),
    );
  });

  test("finds an outer product where that is cheapest", () => {
    const network = parse("i,j,ijk->k", [[2], [2], [2, 2, 100]]);
    expect(findSchedule(network, { optimize: "optimal", seed: 0 }).tree[0]).toEqual([0, 1]);
  });

  test("does not build an absurd constant to save a little", () => {
    const network = parse("ij,jk,ik->", [
      [1e5, 2],
      [2, 1e5],
      [1e5, 1e5],
    ]);
    expect(count(network, "optimal", { constants: [true, true, false] }).size).toBe(2e5);
  });

  test("takes any number of scalars", () => {
    expect(count(networkOf(new Array(200).fill([]), [], []), "optimal").flops).toBe(199);
  });
});

test.each([
  ["optimal", 15],
  ["dp", 60],
])("%s orders a chain of %i matrices as the textbook does", (optimize, length) => {
  const sizes = Array.from({ length: length + 1 }, (_, i) => 10 + ((i * i * 37) % 91));
  expect(count({ ...chain(length), sizes }, optimize).flops).toBe(bestChainCost(sizes));
});

test("dp alone matches optimal on a lattice, by cost and by size", () => {
  const network = lattice(3, 4, 3);
  const problem = problemOf(network, { optimize: "dp", seed: 0 });
  const found = (bySize) => assess(problem, dp(problem, { price: Infinity, size: Infinity }, bySize));
  expect(found(false).price).toBe(count(network, "optimal").flops);
  expect(found(true).largest).toBe(count(network, "optimal", { minimize: "size" }).size);
});

test.each(["optimal", "dp"])("%s refuses a search that would not finish, unless it has a time limit", (optimize) => {
  const network = cubic(400);
  expect(() => count(network, optimize)).toThrow(
    expect.objectContaining({ code: "limit", message: expect.stringMatching(/would not finish.*"auto-hq"/) }),
  );
  expect(count(network, optimize, { timeLimitMs: 20 }).flops).toBeLessThanOrEqual(count(network, "greedy").flops);
});

describe.skipIf(!hasSharedData)("opt_einsum's small networks", () => {
  const each = (check) => {
    for (const known of readSharedLines("conformance/small-paths.jsonl"))
      check(parse(known.equation, known.shapes), known);
  };

  test.each(["optimal", "dp", "auto", "auto-hq"])("%s is never dearer than its best", (optimize) => {
    each((network, { bestCost }) => expect(count(network, optimize).flops).toBeLessThanOrEqual(bestCost));
  });

  test("wider branching is cheaper on the whole", () => {
    const [all, two, one, greedy] = ["branch-all", "branch-2", "branch-1", "greedy"].map((optimize) => {
      let sum = 0;
      each((network, { bestCost }) => (sum += Math.log2(count(network, optimize).flops / bestCost) / 150));
      return sum;
    });
    expect(all).toBeLessThan(Math.min(two, 0.05));
    expect(two).toBeLessThan(one);
    expect(one).toBeLessThanOrEqual(greedy);
  });
});
