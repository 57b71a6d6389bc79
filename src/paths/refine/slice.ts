import { sizeOf, type Network } from "../../core/network.js";
import { nodeLabels, type Tree } from "../../plan/tree.js";
import { expired, type Watch } from "../watch.js";

/** Labels visited before the search stops trying exchanges, and starts to fix many labels at a time. */
const CAREFUL_WORK = 2e6;

/**
 * Labels to fix so that no step of this tree makes more than `limit` elements, at a low total cost.
 * It starts from the labels in `start`, and drops those that are not needed.
 */
export function slicesFor(
  network: Network,
  tree: Tree,
  limit: number,
  start: readonly number[],
  watch: Watch,
): number[] {
  const { sizes, densities } = network;
  const labels = nodeLabels(network, tree);
  const oversized = labels.slice(network.inputs.length).filter((result) => sizeOf(result, sizes) > limit);
  if (oversized.length === 0) return [];
  const steps = tree.map((step) => [...new Set(step.flatMap((node) => labels[node]))]);
  const log2Densities = tree.map((step) =>
    Math.log2(step.reduce((all, node) => all * (densities?.[node] ?? 1), 1) || 1),
  );
  const log2Sizes = sizes.map((size) => Math.log2(size || 1));
  const totalRank = steps.reduce((sum, step) => sum + step.length, sizes.length);
  const resultsWith = sizes.map((): number[] => []);
  oversized.forEach((result, index) => result.forEach((label) => resultsWith[label].push(index)));
  const candidates = [...sizes.keys()].filter((label) => resultsWith[label].length > 0 && sizes[label] > 1);
  let work = 0;

  /** Each result's size in a slice; log2 of the total cost; log2 of what fixing one more label multiplies it by. */
  const measure = (sliced: ReadonlySet<number>): { resultSizes: number[]; log2Cost: number; overheads: number[] } => {
    work += totalRank;
    const weights = [...log2Sizes];
    const lengths = [...sizes];
    let log2Slices = 0;
    for (const label of sliced) {
      log2Slices += weights[label];
      weights[label] = 0;
      lengths[label] = 1;
    }
    const costs = steps.map((step, index) => step.reduce((sum, label) => sum + weights[label], log2Densities[index]));
    const dearest = costs.reduce((most, cost) => Math.max(most, cost));
    const shares = new Float64Array(sizes.length);
    let total = 0;
    steps.forEach((step, index) => {
      const cost = 2 ** (costs[index] - dearest);
      total += cost;
      for (const label of step) shares[label] += cost;
    });
    return {
      resultSizes: oversized.map((result) => result.reduce((size, label) => size * lengths[label], 1)),
      log2Cost: log2Slices + dearest + Math.log2(total),
      // The last term makes fewer slices win a tie.
      overheads: sizes.map(
        (size, label) => Math.log2(size - ((size - 1) * shares[label]) / total) + log2Sizes[label] / 1024,
      ),
    };
  };

  /** Adds labels until the limit is met, `avoided` only if nothing else helps, then drops the spare ones. */
  const complete = (sliced: Set<number>, avoided: number): { sliced: Set<number>; log2Cost: number } => {
    for (let batch = 1; ; batch *= work > CAREFUL_WORK / (expired(watch) ? 8 : 1) ? 2 : 1) {
      const { resultSizes, overheads } = measure(sliced);
      const excess = resultSizes.map((size) => (size > limit ? Math.log2(size / limit) + 1e-9 : 0));
      const merits = candidates
        .filter((label) => !sliced.has(label))
        .map((label) => {
          const gain = resultsWith[label].reduce((sum, result) => sum + Math.min(excess[result], log2Sizes[label]), 0);
          return { label, merit: (gain / overheads[label]) * (label === avoided ? 1e-12 : 1) };
        })
        .filter(({ merit }) => merit > 0);
      if (merits.length > 0) {
        for (const { label } of merits.sort((a, b) => b.merit - a.merit).slice(0, batch)) sliced.add(label);
        continue;
      }
      for (const label of [...sliced].sort((a, b) => overheads[b] - overheads[a])) {
        if (resultsWith[label].some((result) => resultSizes[result] * sizes[label] > limit)) continue;
        for (const result of resultsWith[label]) resultSizes[result] *= sizes[label];
        sliced.delete(label);
      }
      return { sliced, log2Cost: measure(sliced).log2Cost + sliced.size * 1e-9 };
    }
  };

  let best = complete(new Set(start.filter((label) => sizes[label] > 1)), -1);
  for (let improved = true; improved;) {
    improved = false;
    for (const label of best.sliced) {
      if (work > CAREFUL_WORK || expired(watch)) break;
      const other = complete(new Set([...best.sliced].filter((kept) => kept !== label)), label);
      if (other.log2Cost < best.log2Cost - 1e-10) [best, improved] = [other, true];
    }
  }
  return [...best.sliced].sort((a, b) => a - b);
}
