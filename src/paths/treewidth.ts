import type { Random } from "../core/random.js";
import { joinSmallestFirst } from "./greedy.js";
import { TicketHeap } from "./heap.js";
import { LiveGraph } from "./live-graph.js";
import { holdersOf, type Order, type Problem } from "./problem.js";
import { expired, type Watch } from "./watch.js";

/**
 * An order in which to sum labels, from the graph that links labels on the same term. Each time it takes the
 * label that would add the fewest links (min-fill), or make the smallest term (min-degree), or a blend with noise.
 */
function eliminationOrder({ terms, sizes, output }: Problem, mostWork: number, random: Random, watch: Watch): number[] {
  const weights = sizes.map(Math.log2);
  const links = sizes.map(() => new Set<number>());
  // By label, the weight of its neighbours, and of the pairs of them that are not linked.
  const degrees = new Float64Array(sizes.length);
  const fills = new Float64Array(sizes.length);
  const changed = new Set(sizes.keys());
  let work = 0;

  const link = (a: number, b: number): void => {
    const [fewer, more] = links[a].size < links[b].size ? [links[a], links[b]] : [links[b], links[a]];
    let common = 0;
    for (const other of fewer) {
      if (!more.has(other)) continue;
      common += weights[other];
      fills[other] -= weights[a] * weights[b];
      changed.add(other);
    }
    work += fewer.size;
    fills[a] += weights[b] * (degrees[a] - common);
    fills[b] += weights[a] * (degrees[b] - common);
    degrees[a] += weights[b];
    degrees[b] += weights[a];
    links[a].add(b);
    links[b].add(a);
  };
  const connect = (labels: readonly number[]): void => {
    for (let i = 1; i < labels.length && work < mostWork; work += i++) {
      for (let j = 0; j < i; j++) if (!links[labels[i]].has(labels[j])) link(labels[i], labels[j]);
    }
  };
  for (const { labels } of terms) connect(labels);

  const fillShare = [1, 1, 0, random()][Math.floor(4 * random())];
  const noise = 0.3 * random() ** 3;
  const jitters = sizes.map(() => random());
  const waiting = new TicketHeap(sizes.length);
  // The labels that are summed already, or never will be.
  const isSettled = new Uint8Array(sizes.length);
  for (const label of output) isSettled[label] = 1;
  const sequence: number[] = [];
  for (;;) {
    for (const label of changed) {
      if (isSettled[label]) continue;
      const key = fillShare * Math.sqrt(2 * Math.max(fills[label], 0)) + (1.001 - fillShare) * degrees[label];
      waiting.offer(label, key * (1 + (noise + 1e-5) * jitters[label]));
    }
    changed.clear();
    const label = waiting.peek();
    if (label < 0) return sequence;
    sequence.push(label);
    waiting.remove(label);
    isSettled[label] = 1;
    if (work >= mostWork || expired(watch)) continue;
    connect([...links[label]]);
    for (const other of links[label]) {
      links[other].delete(label);
      degrees[other] -= weights[label];
      fills[other] -= weights[label] * (degrees[other] - degrees[label] + weights[other]);
      changed.add(other);
    }
  }
}

/** Bucket elimination (Dechter, 1999): for each label in turn, joins the terms that have it. */
function eliminate(problem: Problem, sequence: readonly number[]): Order {
  const graph = new LiveGraph(problem);
  const holders = holdersOf(problem);
  const absorbedBy = new Int32Array(graph.alive.length);
  const current = (term: number): number => {
    let live = term;
    while (!graph.alive[live]) live = absorbedBy[live];
    for (let next; term !== live; term = next) [next, absorbedBy[term]] = [absorbedBy[term], live];
    return live;
  };
  for (const label of sequence) {
    const bucket = [...new Set(holders[label].map(current))];
    const result = joinSmallestFirst(graph, bucket);
    for (const term of bucket) absorbedBy[term] = result;
  }
  joinSmallestFirst(graph, graph.liveTerms());
  return graph.order;
}

/** After `mostWork` visits to neighbours, the labels that are left go in the order of their keys as they stand. */
export function treewidth(problem: Problem, mostWork: number, random: Random, watch: Watch): Order {
  return eliminate(problem, eliminationOrder(problem, mostWork, random, watch));
}
