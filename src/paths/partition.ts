import type { Random } from "../core/random.js";
import { bisect } from "./cuts/bisect.js";
import { hypergraphOf, ON_SIDE_0, ON_SIDE_1, type AnchorRule } from "./cuts/hypergraph.js";
import { usesOf, type Order, type Problem } from "./problem.js";
import { expired, type Watch } from "./watch.js";

/** A part this small is cut anywhere: refinement puts it right for less than a search would cost. */
const TINY = 8;

/**
 * Contracts each side of a light cut and then joins them, with the imbalance drawn anew (Gray and Kourtis, 2021).
 *
 * A part with at most `lineShare` of the terms is instead lined up, so that every cut of the line is light, and
 * taken in one term at a time. Each half is cut again with what lies before and after it held in place (Dunlop
 * and Kernighan, 1985). The best trees of hard networks have a few long stems, which annealing finds from lines
 * far more often than from a balanced tree.
 */
export function partition(problem: Problem, lineShare: number, attempts: number, random: Random, watch: Watch): Order {
  const { terms, sizes } = problem;
  const uses = usesOf(problem);
  // The whole problem is cut `attempts` times, and its parts in proportion to their size.
  const split = (part: readonly number[], share: number, slack: number, anchorOf: AnchorRule): number[][] => {
    const { length } = part;
    if (length > TINY && !expired(watch)) {
      const balance = { target: share * length, slack: slack * length };
      const graph = hypergraphOf(problem, part, anchorOf);
      const { sides } = bisect(graph, balance, (attempts * length) / terms.length, random, watch);
      const halves = [0, 1].map((side) => part.filter((_, vertex) => sides[vertex] === side));
      if (halves.every((half) => half.length > 0)) return halves;
    }
    return [part.slice(0, length >> 1), part.slice(length >> 1)];
  };
  const order: number[] = [];
  const join = (a: number, b: number): number => {
    order.push(a, b);
    return terms.length + order.length / 2 - 1;
  };

  // By label, how many terms that are already in the line have it.
  const usesBefore = new Int32Array(sizes.length);
  const lineSlack = 0.01 * 12 ** random();
  const inLine: AnchorRule = (label, inside) => {
    const isUsedBefore = usesBefore[label] > 0;
    const isUsedAfter = usesBefore[label] + inside < uses[label];
    return (isUsedBefore ? ON_SIDE_0 : 0) | (isUsedAfter ? ON_SIDE_1 : 0);
  };
  const lineUp = (part: readonly number[]): number[] => {
    if (part.length > 1) return split(part, 0.5, lineSlack, inLine).flatMap(lineUp);
    for (const label of terms[part[0]].labels) usesBefore[label]++;
    return [part[0]];
  };

  const slack = 0.03 + 0.15 * random();
  // With the labels that leave a part all on one side, the other side has a small result.
  const anchor = random() < 0.3 ? ON_SIDE_0 : 0;
  const inTree: AnchorRule = (label, inside) => (inside < uses[label] ? anchor : 0);
  const contract = (part: readonly number[]): number => {
    if (part.length <= Math.max(1, lineShare * terms.length)) {
      for (const term of part) for (const label of terms[term].labels) usesBefore[label] = 0;
      return lineUp(part).reduce(join);
    }
    const [a, b] = split(part, 0.25 + 0.25 * random(), slack, inTree);
    return join(contract(a), contract(b));
  };
  contract([...terms.keys()]);
  return order;
}
