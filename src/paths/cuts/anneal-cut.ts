import type { Random } from "../../core/random.js";
import { expired, type Watch } from "../watch.js";
import { edgesByVertex, type Balance, type Hypergraph } from "./hypergraph.js";
import { MovingCut } from "./moving-cut.js";

/** Temperatures, in units of the root of a vertex's summed squared weights. */
const HOT = 0.27;
const COLD = 0.1;

/**
 * Moves single vertices across a cut, by simulated annealing. On graphs with no geometry, where coarsening
 * has nothing to find, this cuts several percent less than the multilevel search, and each edge is a factor.
 */
export function annealCut(
  graph: Hypergraph,
  balance: Balance,
  start: Uint8Array,
  sweeps: number,
  random: Random,
  watch: Watch,
): Uint8Array {
  const sides = start.slice();
  const count = sides.length;
  // The gains are kept up to date, so a refused move costs one comparison.
  const cut = new MovingCut(graph, edgesByVertex(graph), sides);
  const { gains } = cut;
  const { edges, weights } = graph;
  const squares = edges.reduce(
    (sum, edge, index) => sum + (edge.length * weights[index] ** 2) / Math.max(edge.length - 1, 1),
    0,
  );
  const unit = Math.sqrt(squares / count);
  const draws = Float64Array.from({ length: 1024 }, () => -Math.log(1 - random()));
  const stiffness = unit / 64;
  const fine = (surplus: number): number => stiffness * Math.max(0, Math.abs(surplus) - balance.slack) ** 2;
  let surplus = sides.reduce((sum, side) => sum + side, -balance.target);
  const fines = Float64Array.of(fine(surplus + 1) - fine(surplus), fine(surplus - 1) - fine(surplus));
  let noise = (random() * 2 ** 32) | 1;

  for (let sweep = 0; sweep < sweeps && (sweep % 32 > 0 || !expired(watch)); sweep++) {
    const temperature = unit * (HOT + ((COLD - HOT) * sweep) / sweeps);
    for (let vertex = 0; vertex < count; vertex++) {
      noise = (Math.imul(noise, 1664525) + 1013904223) | 0;
      const from = sides[vertex];
      if (fines[from] - gains[vertex] >= temperature * draws[noise >>> 22]) continue;
      cut.move(vertex);
      surplus += 1 - 2 * from;
      fines[0] = fine(surplus + 1) - fine(surplus);
      fines[1] = fine(surplus - 1) - fine(surplus);
    }
  }
  return sides;
}
