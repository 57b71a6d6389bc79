// Chooses the kernel for a nest of loops, and the order of its tables, from what a target says that each would cost.
import { Lru } from "../core/lru.js";
import { turnsOf } from "../program/loops.js";
import type { Algebra } from "./algebra.js";
import { reach, type Nest } from "./nest.js";
import type { Arrangement, Kernel, Target } from "./target.js";

/** Lattices, chains and circuits repeat a few shapes many times. */
const recent = /* @__PURE__ */ new WeakMap<Target, Lru<string, Arrangement>>();

/** The cheapest way to run a nest, with the kernel `only` if that is given. */
export function arrange<Own extends Arrangement>(
  nest: Nest,
  algebra: Algebra,
  target: Target<Own>,
  only?: Kernel,
): Own {
  let key = `${algebra.kind} ${algebra.dtype} ${nest.a.stored} ${nest.b ? nest.b.stored : "-"} ${nest.out.accumulates} ${only}`;
  for (const { size, a, b, out } of nest.loops) key += `,${size} ${a} ${b} ${out}`;
  if (!recent.has(target)) recent.set(target, new Lru(512));
  const known = recent.get(target)!;
  let arrangement = known.get(key);
  if (!arrangement) {
    const offers = target.offers(nest, algebra, only ?? (needsProduct(nest) ? "product" : undefined));
    known.set(key, (arrangement = offers.reduce((best, offer) => (offer.cycles < best.cycles ? offer : best))));
  }
  return arrangement as Own;
}

/** The other kernels take only short sums, and with this much reuse their partial sums would outgrow the arguments. */
function needsProduct({ loops, b }: Nest): boolean {
  const [turns, larger] = [turnsOf(loops), Math.max(reach(loops, "a"), reach(loops, "b"))];
  return b !== undefined && turns > 128 * reach(loops, "out") && turns > 2 ** 20 + 16 * larger;
}
