import { seededRandom } from "../core/random.js";
import { join, joinPrice, stepPrice, type CostedTerm } from "./cost.js";
import type { Bounds } from "./optimal.js";
import { usesOf, type Order, type Problem } from "./problem.js";

/** Labels compared, about a second's worth, after which the best order so far is the answer. */
const MOST_WORK = 3e7;

/** A partial order is dropped when it costs this many times the cheapest seen with as many steps. */
const CUTOFF = 4;

/**
 * Depth-first branch and bound that tries, at each step, the `width` pairs that free the most memory.
 * Outer products are tried only when nothing else is left.
 */
export function branch(problem: Problem, width: number, bounds: Bounds): Order | undefined {
  const { terms, sizes, prices } = problem;
  // The budget would run out before the first order was whole.
  if (terms.length ** 3 > 2 * MOST_WORK) return undefined;
  const uses = usesOf(problem);
  const keeps = (label: number): boolean => uses[label] > 2;
  const nodes: CostedTerm[] = [...terms];
  const steps: number[] = [];
  const cheapestAtDepth = terms.map(() => Infinity);
  // The same groups of terms are reached by many orders. A group's key adds up random numbers of its terms.
  const random = seededRandom(0);
  const groupKeys = terms.map(() => random());
  const scramble = (node: number): number => Math.floor(((groupKeys[node] ** 2 * 12345) % 1) * 2 ** 40);
  const reached = new Map<number, { price: number; largest: number }>();
  let best: Order | undefined;
  let { price: bestPrice, size: bestSize } = bounds;
  let work = 0;
  let nextPoll = 0;
  const discounted = terms.some((term) => term.constant || term.privateSize * term.density < 1);
  const leastStep = discounted ? 0 : stepPrice(prices, 1, 2, 1, false);

  const descend = (live: readonly number[], price: number, largest: number): void => {
    if (live.length === 1) {
      [best, bestPrice] = [[...steps], price];
      if (prices.sizeFirst) bestSize = largest;
      return;
    }
    const key = live.reduce((sum, node) => sum + scramble(node), 0);
    const earlier = reached.get(key);
    if (earlier && earlier.price <= price && (!prices.sizeFirst || earlier.largest <= largest)) return;
    reached.set(key, { price, largest });

    const pairs: { a: number; b: number; result: CostedTerm; growth: number }[] = [];
    for (let outer = 0; pairs.length === 0; outer++) {
      for (let i = 1; i < live.length; i++) {
        for (let j = 0; j < i; j++) {
          const a = nodes[live[j]];
          const b = nodes[live[i]];
          work += 1 + a.labels.length + b.labels.length;
          if (!outer && !intersects(a.labels, b.labels)) continue;
          const result = join(a, b, sizes, keeps);
          pairs.push({ a: live[j], b: live[i], result, growth: result.size - a.size - b.size });
          work += 30;
        }
      }
    }
    if (work > nextPoll) {
      nextPoll = work + 2e4;
      if (bounds.stop?.(work / MOST_WORK)) work = Infinity;
    }
    pairs.sort((p, q) => p.growth - q.growth || p.result.multiplyAdds - q.result.multiplyAdds);

    let tried = 0;
    for (const { a, b, result } of pairs) {
      if (tried === width || work > MOST_WORK) return;
      const total = price + joinPrice(prices, nodes[a], nodes[b], result.multiplyAdds, result.size, bestSize);
      const peak = Math.max(largest, result.size);
      if (peak > bestSize) continue;
      if (!(prices.sizeFirst && peak < bestSize)) {
        if (total + (live.length - 2) * leastStep >= bestPrice * (1 - 2e-9)) continue;
        if (total > CUTOFF * cheapestAtDepth[live.length - 1]) continue;
        cheapestAtDepth[live.length - 1] = Math.min(cheapestAtDepth[live.length - 1], total);
      }
      tried++;
      const shared = nodes[a].labels.filter((label) => nodes[b].labels.includes(label));
      for (const label of shared) uses[label]--;
      steps.push(a, b);
      groupKeys[nodes.length] = groupKeys[a] + groupKeys[b];
      descend([...live.filter((node) => node !== a && node !== b), nodes.push(result) - 1], total, peak);
      nodes.pop();
      steps.length -= 2;
      for (const label of shared) uses[label]++;
    }
  };
  descend([...terms.keys()], 0, 1);
  return best;
}

function intersects(a: readonly number[], b: readonly number[]): boolean {
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) return true;
    if (a[i] < b[j]) i++;
    else j++;
  }
  return false;
}
