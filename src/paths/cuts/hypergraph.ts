import type { Problem } from "../problem.js";

/** The bits of an anchor: the sides on which an edge also has an end that is fixed. */
export const ON_SIDE_0 = 1;
export const ON_SIDE_1 = 2;

/** Weighted vertices, and weighted edges that each join any number of them. */
export interface Hypergraph {
  readonly masses: readonly number[];
  readonly edges: readonly (readonly number[])[];
  readonly weights: readonly number[];
  /** By edge. */
  readonly anchors: readonly number[];
}

/** Side 1 is to have `target` mass, give or take `slack`. */
export interface Balance {
  readonly target: number;
  readonly slack: number;
}

export interface Bisection {
  /** The side, 0 or 1, of each vertex. */
  readonly sides: Uint8Array;
  readonly weight: number;
}

/** On which sides a label is fixed by what lies outside a set of terms, given how many in the set have it. */
export type AnchorRule = (label: number, usesInside: number) => number;

/** The hypergraph of some terms, whose edges are their labels. A cut's weight is the log2 of its labels' sizes. */
export function hypergraphOf({ terms, sizes }: Problem, part: readonly number[], anchorOf: AnchorRule): Hypergraph {
  const holders = new Map<number, number[]>();
  part.forEach((term, vertex) => {
    for (const label of terms[term].labels) {
      if (holders.has(label)) holders.get(label)!.push(vertex);
      else holders.set(label, [vertex]);
    }
  });
  const labels = [...holders.keys()];
  const edges = [...holders.values()];
  return {
    masses: part.map(() => 1),
    edges,
    weights: labels.map((label) => Math.log2(sizes[label])),
    anchors: labels.map((label, edge) => anchorOf(label, edges[edge].length)),
  };
}

export function edgesByVertex({ masses, edges }: Hypergraph): number[][] {
  const incident = masses.map((): number[] => []);
  for (let edge = 0; edge < edges.length; edge++) for (const vertex of edges[edge]) incident[vertex].push(edge);
  return incident;
}
