import type { DType } from "../core/dtype.js";
import { sizeOf, type Network } from "../core/network.js";
import type { Semiring } from "../core/semiring.js";
import { largestResult, nodeLabels, sizesInSlice, type Schedule } from "../plan/tree.js";
import type { Program, Step } from "./program.js";

/**
 * The one lowering: a step for each step of the tree. Where a pair's step sums a label that only one
 * operand has, that sum is done first, which is faster and rounds less, unless its result would be larger
 * than any intermediate that the plan reports.
 */
export function lower(network: Network, { tree, sliced }: Schedule, dtype: DType, semiring: Semiring): Program {
  const { inputs, sizes, names } = network;
  const labels = nodeLabels(network, tree);
  const sliceSizes = sizesInSlice(network, sliced);
  const largest = largestResult(network, { tree, sliced }, labels);

  const steps: Step[] = [];
  const emit = (step: Step): number => inputs.length + steps.push(step) - 1;
  const valueOf = inputs.map((_, operand) => operand);

  const summedFirst = (node: number, other: number, result: readonly number[]): number => {
    if (node >= inputs.length || (network.densities?.[node] ?? 1) < 1) return valueOf[node];
    const needed = new Set([...labels[other], ...result]);
    const kept = labels[node].filter((label) => needed.has(label));
    const size = sizeOf(kept, sliceSizes);
    return size < sizeOf(labels[node], sliceSizes) && size <= largest ? emit({ args: [node], labels: kept }) : node;
  };
  tree.forEach(([a, b], index) => {
    const result = labels[inputs.length + index];
    const args: Step["args"] = b === undefined ? [valueOf[a]] : [summedFirst(a, b, result), summedFirst(b, a, result)];
    valueOf.push(emit({ args, labels: result }));
  });
  return { dtype, semiring, sizes, names, inputs, steps, outputs: [valueOf[valueOf.length - 1]] };
}
