import type { Network } from "../core/network.js";
import { costsOf } from "../plan/costs.js";
import { Plan } from "../plan/plan.js";
import { openPlan } from "../plan/stored.js";
import { nodeLabels, type Tree } from "../plan/tree.js";

/** What a picture shows. Every count is a log2, so that one past 1e308 can be drawn; zero is -Infinity. */
export interface Subject {
  readonly network: Network;
  readonly tree: Tree;
  readonly sliced: ReadonlySet<number>;
  /** Whether every label is one character, so that a term needs no spaces. */
  readonly isCompact: boolean;
  /** For each node, operands first: its labels, sliced ones included, and its elements within a slice. */
  readonly labels: readonly (readonly number[])[];
  readonly sizes: readonly number[];
  /** For each step, within a slice: its multiply-adds, and the elements of step results alive while it runs. */
  readonly costs: readonly number[];
  readonly live: readonly number[];
  /** Multiply-adds over all slices. */
  readonly cost: number;
  readonly slices: number;
  readonly largest: number;
}

export function readPlan(given: unknown): Subject {
  const plan = given instanceof Plan ? given : undefined;
  const { network, schedule } = openPlan(plan?.toJSON() ?? given);
  const { inputs } = network;
  const { steps, cost, slices, largest } = costsOf(network, schedule);
  const sliced = new Set(schedule.sliced);
  const labels = [...inputs, ...nodeLabels(network, schedule.tree).slice(inputs.length)];
  const sizes = labels.map((term) =>
    term.reduce((sum, label) => sum + (sliced.has(label) ? 0 : Math.log2(network.sizes[label])), 0),
  );
  return {
    network,
    tree: schedule.tree,
    sliced,
    isCompact: network.names.every((name) => typeof name === "string" && /^.$/su.test(name)),
    labels,
    sizes,
    // Only the plan itself knows what a sparse operand saves. Its stored form has the shapes alone.
    costs: steps.map((step, at) => Math.min(step.cost.log2, Math.log2(plan?.steps[at]?.cost ?? Infinity))),
    live: liveSizes(schedule.tree, sizes.slice(inputs.length), inputs.length),
    cost: plan?.log2Cost ?? cost.log2,
    slices: slices.log2,
    largest: largest.log2,
  };
}

/** log2(2^a + 2^b). */
export function addLogs(a: number, b: number): number {
  const top = Math.max(a, b);
  return top === -Infinity ? top : top + Math.log2(1 + 2 ** -Math.abs(a - b));
}

/** The position of the first largest value from `first` to `last`. */
export function peakOf(values: readonly number[], first: number = 0, last: number = values.length - 1): number {
  let peak = first;
  for (let at = first; at <= last; at++) if (values[at] > values[peak] + 1e-9) peak = at;
  return peak;
}

/** Kept as a tree of partial sums, since subtracting a huge result from a running total would leave only noise. */
function liveSizes(tree: Tree, results: readonly number[], operandCount: number): number[] {
  const sums = new Float64Array(2 * tree.length).fill(-Infinity);
  const set = (step: number, size: number): void => {
    let at = tree.length + step;
    sums[at] = size;
    while ((at >>= 1) > 0) sums[at] = addLogs(sums[2 * at], sums[2 * at + 1]);
  };
  return tree.map((args, step) => {
    set(step, results[step]);
    const live = sums[1];
    for (const node of args) if (node >= operandCount) set(node - operandCount, -Infinity);
    return live;
  });
}
