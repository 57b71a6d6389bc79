// The order of each product that a sum's planning considers, and about how long it takes.
import { settle, type MaybePromise, type Task } from "../../core/drive.js";
import { sizeOf, type Network } from "../../core/network.js";
import { labelUnions, nodeLabels, type Schedule, type Tree } from "../../plan/tree.js";
import { ELEMENTS_PER_SECOND } from "../../program/cost.js";
import { networkOf, type Product } from "./terms.js";

export interface SumOrder {
  readonly tree: Tree;
  readonly seconds: number;
  /** Elements in its largest dense array, factors and result included. */
  readonly largest: number;
}

export type OrderOf = (product: Product) => Task<SumOrder>;

/** Starting one contraction. */
const CALL_SECONDS = 5e-6;

/** Products of one form are searched once, and so have the same tree, which lets their equal subtrees meet. */
export function orders(
  search: (network: Network) => MaybePromise<Schedule>,
  densities: ReadonlyMap<number, number>,
  speed: number,
): OrderOf {
  const known = new Map<string, SumOrder>();
  return function* (product) {
    const network = networkOf(product, densities);
    const { inputs, output, sizes } = network;
    const key = `${inputs.join(";")}>${output.toSorted()} ${sizes} ${network.densities}`;
    if (!known.has(key)) {
      const tree: Tree = inputs.length > 2 ? (yield* settle(search(network))).tree : [inputs[1] ? [0, 1] : [0]];
      known.set(key, priced(network, tree, speed));
    }
    return known.get(key)!;
  };
}

function priced(network: Network, tree: Tree, speed: number): SumOrder {
  const { inputs, sizes, densities } = network;
  const [labels, unionOf] = [nodeLabels(network, tree), labelUnions(network)];
  const densityOf = (node: number): number => densities?.[node] ?? 1;
  const elements = labels.map((own, node) => sizeOf(own, sizes) * densityOf(node));
  let seconds = CALL_SECONDS;
  tree.forEach(([a, b], index) => {
    const products = b === undefined ? 0 : sizeOf(unionOf(labels[a], labels[b]), sizes) * densityOf(a) * densityOf(b);
    const moved = elements[a] + (b === undefined ? 0 : elements[b]) + elements[inputs.length + index];
    seconds += products / speed + moved / ELEMENTS_PER_SECOND;
  });
  return { tree, seconds, largest: elements.reduce((most, count) => Math.max(most, count)) };
}
