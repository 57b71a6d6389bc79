import { joinPrice, stepPrice, type CostedTerm } from "./cost.js";
import { log2SizeOf, type Order, type Problem } from "./problem.js";

/** Time grows as 3^n and memory as 2^n. */
export const MOST_OPTIMAL_TERMS = 20;

/** Sizes here are quotients, which are inexact past 2^53. */
export const ROUNDING = 1 + 1e-13;

export interface Bounds {
  /** Only an order that is cheaper than this is wanted. */
  readonly price: number;
  /** The most elements in a step's result, the last aside. */
  readonly size: number;
  /** Asked now and then, with the share of the work that is done. True ends the search without a result. */
  readonly stop?: (share: number) => boolean;
}

/** By subset of terms: the product of the labels that it sums, and the size of its result. */
interface Subsets {
  readonly summed: Float64Array;
  readonly size: Float64Array;
  /** The power to which every size was raised to keep the products finite. */
  readonly power: number;
}

function measureSubsets({ terms, output, sizes }: Problem): Subsets {
  const holders = new Map<number, number>();
  terms.forEach(({ labels }, term) => {
    for (const label of labels) holders.set(label, (holders.get(label) ?? 0) | (1 << term));
  });
  const power = Math.min(1, 1000 / log2SizeOf(holders.keys(), sizes));
  const all = (1 << terms.length) - 1;
  const confined = new Float64Array(all + 1).fill(1);
  const summed = confined.slice();
  const kept = new Set(output);
  for (const [label, subset] of holders) {
    const size = power === 1 ? sizes[label] : sizes[label] ** power;
    confined[subset] *= size;
    if (!kept.has(label)) summed[subset] *= size;
  }
  // Each subset gathers the products of its own subsets.
  for (let bit = 1; bit <= all; bit <<= 1) {
    for (let subset = bit; subset <= all; subset = (subset + 1) | bit) {
      confined[subset] *= confined[subset ^ bit];
      summed[subset] *= summed[subset ^ bit];
    }
  }
  const size = new Float64Array(all + 1);
  for (let subset = 1; subset <= all; subset++) size[subset] = confined[all] / confined[all ^ subset] / summed[subset];
  return { summed, size, power };
}

/** The least that the largest step result can be. */
export function leastLargestSize(problem: Problem, stop?: Bounds["stop"]): number {
  const { size: largest, power } = measureSubsets(problem);
  const all = largest.length - 1;
  for (let subset = 1; subset <= all; subset++) {
    if ((subset & 1023) === 0 && stop?.(0)) return Infinity;
    const rest = subset & (subset - 1);
    let least = Infinity;
    for (let part = rest; part > 0 && least > largest[subset]; part = (part - 1) & rest) {
      least = Math.min(least, Math.max(largest[part], largest[subset ^ part]));
    }
    largest[subset] = rest === 0 ? 1 : Math.max(largest[subset], least);
  }
  return largest[all] ** (1 / power);
}

/** The cheapest of all orders within the bounds, outer products included, by dynamic programming over subsets. */
export function optimal(problem: Problem, bounds: Bounds): Order | undefined {
  const { terms, prices } = problem;
  const { summed, size, power } = measureSubsets(problem);
  const sizeLimit = bounds.size ** power * ROUNDING;
  const all = size.length - 1;
  const best = new Float64Array(all + 1).fill(Infinity);
  const splits = new Int32Array(all + 1);
  let constants = 0;
  // Operands whose step does not cost just the product of its labels.
  let unusual = 0;
  terms.forEach((term, index) => {
    best[1 << index] = 0;
    constants |= +term.constant << index;
    unusual |= +(term.privateSize * term.density !== 1) << index;
  });
  const isUnusual = (subset: number): boolean => (subset & unusual) !== 0 && (subset & (subset - 1)) === 0;
  const termOf = (subset: number): CostedTerm =>
    subset & (subset - 1)
      ? {
          labels: [],
          size: size[subset],
          privateSize: 1,
          density: 1,
          constant: !(subset & ~constants),
          multiplyAdds: 0,
        }
      : terms[31 - Math.clz32(subset)];
  const discounted = terms.some((term) => term.privateSize * term.density < 1);

  for (let subset = 3; subset <= all; subset++) {
    if ((subset & 1023) === 0 && bounds.stop?.(subset / all)) return undefined;
    const rest = subset & (subset - 1);
    const written = size[subset];
    if (rest === 0 || (written > sizeLimit && subset < all)) continue;
    const constant = !(subset & ~constants);
    // A step takes at least one multiply-add for each element that it writes.
    const floor = stepPrice(prices, discounted ? 0 : written, 0, written, constant);
    const touched = written * summed[subset];
    let least = bounds.price;
    if (floor >= least) continue;
    for (let a = rest; a > 0; a = (a - 1) & rest) {
      const b = subset ^ a;
      const before = best[a] + best[b];
      if (before + floor >= least) continue;
      const multiplyAdds = touched / (summed[a] * summed[b]);
      const price =
        before +
        (isUnusual(a) || isUnusual(b)
          ? joinPrice(prices, termOf(a), termOf(b), multiplyAdds, written, sizeLimit)
          : stepPrice(prices, multiplyAdds, size[a] + size[b], written, constant));
      if (price < least) {
        best[subset] = least = price;
        splits[subset] = a;
      }
    }
  }
  if (best[all] === Infinity) return undefined;

  const order: number[] = [];
  const emit = (subset: number): number =>
    splits[subset] === 0
      ? 31 - Math.clz32(subset)
      : terms.length - 1 + order.push(emit(subset ^ splits[subset]), emit(splits[subset])) / 2;
  emit(all);
  return order;
}
