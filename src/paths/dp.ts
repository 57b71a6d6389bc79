import { join, joinPrice, stepPrice, type CostedTerm } from "./cost.js";
import { greedy } from "./greedy.js";
import { ROUNDING, type Bounds } from "./optimal.js";
import { after, holdersOf, type Order, type Problem } from "./problem.js";

/** Comparisons of two subsets, a few seconds' worth, after which the search gives up. */
const MOST_WORK = 3e8;
/** What building a subset costs, in comparisons. */
const JOIN_WORK = 100;

/** A connected set of terms, and the best way found to contract it. */
interface Subset {
  /** Bit sets of its terms and of their neighbours. */
  readonly members: readonly number[];
  readonly around: readonly number[];
  readonly result: CostedTerm;
  readonly value: number;
  readonly parts: readonly [Subset, Subset] | number;
}

/** Groups of terms that summed labels connect. */
function componentsOf(neighboursOf: (term: number) => number[], termCount: number): number[][] {
  const seen = new Set<number>();
  const components: number[][] = [];
  for (let start = 0; start < termCount; start++) {
    if (seen.has(start)) continue;
    const component = [start];
    seen.add(start);
    for (const term of component) {
      for (const other of neighboursOf(term)) if (seen.size < seen.add(other).size) component.push(other);
    }
    components.push(component);
  }
  return components;
}

/**
 * The best order that joins only terms with a summed label in common, by breadth-first search over connected
 * subsets under a cost cap (Pfeifer, Haegeman and Verstraete, 2014). Separate components are joined greedily.
 * With `bySize` it minimises the largest result instead of the price.
 */
export function dp(problem: Problem, bounds: Bounds, bySize: boolean): Order | undefined | "too long" {
  const { terms, sizes, prices } = problem;
  const holders = holdersOf(problem);
  const output = new Set(problem.output);
  const walked = new Set(output);
  const unwalked = (label: number): boolean => walked.size < walked.add(label).size;
  const components = componentsOf(
    (term) => terms[term].labels.filter(unwalked).flatMap((label) => holders[label]),
    terms.length,
  );
  const discounted = terms.some((term) => term.constant || term.privateSize * term.density < 1);
  const positions = new Int32Array(terms.length);
  const order: number[] = [];
  const emit = ({ parts }: Subset): number =>
    typeof parts === "number" ? parts : terms.length - 1 + order.push(emit(parts[0]), emit(parts[1])) / 2;
  let work = 0;
  let nextPoll = 0;

  for (const component of components) {
    // Even a chain has this many pairs of subsets.
    if (component.length ** 4 / 16 > MOST_WORK) return "too long";
    component.forEach((term, position) => (positions[term] = position));
    const words = Math.ceil(component.length / 30);
    const bitsOf = (list: readonly number[]): number[] => {
      const bits = new Array<number>(words).fill(0);
      for (const term of list) bits[(positions[term] / 30) | 0] |= 1 << (positions[term] % 30);
      return bits;
    };
    const singles = component.map((term): Subset => {
      const around = bitsOf(terms[term].labels.flatMap((label) => (output.has(label) ? [] : holders[label])));
      return { members: bitsOf([term]), around, result: terms[term], value: 0, parts: term };
    });
    const levels = [[], singles];

    for (let count = 2; count <= component.length; count++) {
      const found = new Map<string, Subset>();
      const consider = (a: Subset, b: Subset): void => {
        const members = a.members.map((word, i) => word | b.members[i]);
        const outside = (term: number): boolean =>
          !(members[(positions[term] / 30) | 0] & (1 << (positions[term] % 30)));
        const result = join(a.result, b.result, sizes, (label) => output.has(label) || holders[label].some(outside));
        const { multiplyAdds, size } = result;
        work += JOIN_WORK;
        if (size > bounds.size * ROUNDING) return;
        const value = bySize
          ? Math.max(a.value, b.value, size)
          : a.value + b.value + joinPrice(prices, a.result, b.result, multiplyAdds, size, bounds.size);
        const still = count < component.length && !discounted ? stepPrice(prices, size, size, 0, false) : 0;
        if (!bySize && value + still > bounds.price) return;
        const key = members.join();
        work += JOIN_WORK;
        if (value >= (found.get(key)?.value ?? Infinity)) return;
        const around = a.around.map((word, i) => word | b.around[i]);
        found.set(key, { members, around, result, value, parts: [a, b] });
        work += 4 * JOIN_WORK;
      };
      for (let smaller = 1; 2 * smaller <= count; smaller++) {
        const others = levels[count - smaller];
        for (const [index, a] of levels[smaller].entries()) {
          for (let i = 2 * smaller === count ? index + 1 : 0; i < others.length; i++, work++) {
            if (work > nextPoll) {
              if (work > MOST_WORK) return "too long";
              if (bounds.stop?.(count / component.length)) return undefined;
              nextPoll = work + 1e5;
            }
            const { members } = others[i];
            let touching = 0;
            let word = 0;
            for (; word < words && !(a.members[word] & members[word]); word++)
              touching |= a.around[word] & members[word];
            if (word === words && touching) consider(a, others[i]);
          }
        }
      }
      levels.push([...found.values()]);
    }
    const [whole] = levels[component.length];
    if (whole === undefined) return undefined;
    emit(whole);
  }
  const rest = after(problem, order);
  return rest.complete(greedy(rest.problem));
}
