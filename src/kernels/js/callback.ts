import type { Loops } from "../../program/loops.js";
import { blockWalk } from "./walk.js";

export interface ScalarOperations<T> {
  add(a: T, b: T): T;
  mul(a: T, b: T): T;
  /** Sees each finished sum before it is stored. */
  finish?(sum: T): T;
}

/** Fills `out`. Without `b`, the terms are the entries of `a` alone. */
type CallbackKernel<T> = (a: ArrayLike<T>, b: ArrayLike<T> | undefined, out: { [index: number]: T }) => void;

/** Any arithmetic on any kind of value. A sum starts from its first term, so it needs no zero. */
export function callbackKernel<T>(loops: Loops, arithmetic: ScalarOperations<T>): CallbackKernel<T> {
  let idle: ReturnType<typeof blockWalk> | undefined;
  return (a, b, out) => {
    // A caller's operation may run this very step, which must not refill the tables that are in use.
    const walk = idle ?? blockWalk(loops);
    idle = undefined;
    const partial: T[] = [];
    walk(({ start, count, terms, isFirst, isLast, keptA, keptB, summedA, summedB }) => {
      for (let i = 0; i < count; i++) {
        let sum = partial[i];
        for (let k = 0; k < terms; k++) {
          const x = a[keptA[i] + summedA[k]];
          const term = b ? arithmetic.mul(x, b[keptB[i] + summedB[k]]) : x;
          sum = isFirst && k === 0 ? term : arithmetic.add(sum, term);
        }
        if (isLast) out[start + i] = arithmetic.finish ? arithmetic.finish(sum) : sum;
        else partial[i] = sum;
      }
    });
    idle = walk;
  };
}
