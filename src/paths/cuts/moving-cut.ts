import { ON_SIDE_0, ON_SIDE_1, type Hypergraph } from "./hypergraph.js";

/** A cut whose vertices move one at a time, with the gain of each move kept up to date (Fiduccia and Mattheyses, 1982). */
export class MovingCut {
  /** By vertex, how much lighter the cut would be if it changed sides. */
  readonly gains: Float64Array;
  /** Of the edges that have an end on each side. */
  weight = 0;
  readonly #graph: Hypergraph;
  readonly #incident: readonly (readonly number[])[];
  readonly #sides: Uint8Array;
  /** How many ends each edge has on each side, anchors included, at `2 * edge + side`. */
  readonly #ends: Int32Array;

  /** `incident` lists each vertex's edges. Moves change `sides` in place. */
  constructor(graph: Hypergraph, incident: readonly (readonly number[])[], sides: Uint8Array) {
    const { edges, weights, anchors } = graph;
    const gains = new Float64Array(sides.length);
    const ends = new Int32Array(2 * edges.length);
    for (let edge = 0; edge < edges.length; edge++) {
      ends[2 * edge] = anchors[edge] & ON_SIDE_0 ? 1 : 0;
      ends[2 * edge + 1] = anchors[edge] & ON_SIDE_1 ? 1 : 0;
      for (const vertex of edges[edge]) ends[2 * edge + sides[vertex]]++;
      if (ends[2 * edge] > 0 && ends[2 * edge + 1] > 0) this.weight += weights[edge];
      for (const vertex of edges[edge]) {
        const isCut = ends[2 * edge + 1 - sides[vertex]] > 0;
        const wouldBeCut = ends[2 * edge + sides[vertex]] > 1;
        gains[vertex] += weights[edge] * (+isCut - +wouldBeCut);
      }
    }
    this.gains = gains;
    this.#graph = graph;
    this.#incident = incident;
    this.#sides = sides;
    this.#ends = ends;
  }

  /** Whether one of a vertex's edges is cut. */
  isOnBorder(vertex: number): boolean {
    const across = 1 - this.#sides[vertex];
    for (const edge of this.#incident[vertex]) if (this.#ends[2 * edge + across] > 0) return true;
    return false;
  }

  /** Takes a vertex to the other side. `onChange` hears of each change to another vertex's gain. */
  move(vertex: number, onChange?: (other: number) => void): void {
    const { edges, weights } = this.#graph;
    const { gains } = this;
    const sides = this.#sides;
    const ends = this.#ends;
    const from = sides[vertex];
    for (const edge of this.#incident[vertex]) {
      const behind = --ends[2 * edge + from];
      const ahead = ++ends[2 * edge + 1 - from];
      // An end left behind gains if the edge has just been cut, and gains if it is now the last on its side.
      const changeBehind = +(ahead === 1) + +(behind === 1);
      // An end ahead loses if it was alone on its side, and loses if the edge is no longer cut.
      const changeAhead = 0 - +(ahead === 2) - +(behind === 0);
      if (changeBehind === 0 && changeAhead === 0) continue;
      for (const other of edges[edge]) {
        const change = sides[other] === from ? changeBehind : changeAhead;
        if (other === vertex || change === 0) continue;
        gains[other] += change * weights[edge];
        onChange?.(other);
      }
    }
    this.weight -= gains[vertex];
    gains[vertex] *= -1;
    sides[vertex] = 1 - from;
  }
}
