// Where the jobs of a sparse program put what they compute.
import { elementCount, filled, sameList, type Dense, type Shape } from "../../core/dense.js";
import type { MaybePromise } from "../../core/drive.js";
import { allocate, partsOf, type Data } from "../../core/dtype.js";
import { isSumProduct } from "../../core/semiring.js";
import type { Box } from "../../core/source.js";
import { arithmeticOf } from "../../kernels/js/arithmetic.js";
import type { Algebra } from "../../kernels/sparse/plain.js";
import { boxMover, scatter, type Move } from "../boxes.js";
import type { Part } from "../restrict.js";

export type Write = (box: Box, data: Data) => MaybePromise<void>;

export interface Collector {
  /** Takes one job's share. `isLast` says that no later job adds to this box, and `mask` where its entries belong. */
  add(data: Data, box: Box, isLast: boolean, mask?: Part): MaybePromise<void>;
  result(): Dense;
}

function adder({ semiring, dtype }: Algebra): Move {
  if (isSumProduct(semiring) && dtype.startsWith("float")) {
    return (whole, at, part, position, length) => {
      for (let i = 0; i < length; i++) (whole as Float64Array)[at + i] += part[position + i] as number;
    };
  }
  const arithmetic = arithmeticOf(semiring, dtype);
  return (whole, at, part, position, length) => {
    for (let i = 0; i < length; i++) whole[at + i] = arithmetic.add(whole[at + i], part[position + i]) as number;
  };
}

/** For a result whose boxes are finished one after another, into `out` or a new array. */
export function byRegions(shape: Shape, algebra: Algebra, out?: Dense | Write): Collector {
  const { dtype } = algebra;
  const [add, mover] = [adder(algebra), boxMover(dtype)];
  let whole = typeof out === "object" ? out.data : undefined;
  let sums: Data | undefined;
  return {
    add(data, box, isLast) {
      if (sums) add(sums, 0, data, 0, data.length);
      else if (!isLast) sums = data instanceof Float32Array ? new Float64Array(data) : data;
      if (!isLast) return;
      if (sums) (data as Float64Array).set(sums as Float64Array);
      sums = undefined;
      if (typeof out === "function") return out(box, data);
      if (!whole && sameList(box.shape, shape)) whole = data;
      else mover((whole ??= allocate(dtype, elementCount(shape))), shape, box, data, scatter);
    },
    result: () => ({ data: whole!, shape, dtype }),
  };
}

/** For a result that jobs add to in any order. A masked one's shape is the number of its entries. */
export function inAnyOrder(shape: Shape, algebra: Algebra, out?: Dense): Collector {
  const { dtype, zero } = algebra;
  const [add, mover, parts] = [adder(algebra), boxMover(dtype), partsOf(dtype)];
  let whole = out;
  // Only real dtypes have a zero other than 0.
  (out?.data as Float64Array | undefined)?.fill((dtype === "int64" ? BigInt(zero) : zero) as number);
  return {
    add(data, box, _, mask) {
      if (!whole && data.length === parts * elementCount(shape) && !mask?.origin) {
        whole = { data, shape, dtype };
        return;
      }
      whole ??= filled(shape, dtype, zero);
      if (!mask) mover(whole.data, shape, box, data, add);
      else if (typeof mask.origin === "number") add(whole.data, mask.origin * parts, data, 0, data.length);
      else mask.origin.forEach((entry, at) => add(whole!.data, entry * parts, data, at * parts, parts));
    },
    result: () => whole ?? filled(shape, dtype, zero),
  };
}
