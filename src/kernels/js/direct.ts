import type { Floats } from "../../core/dtype.js";
import type { Loops } from "../../program/loops.js";
import { blockWalk, OUTPUT_BLOCK } from "./walk.js";

/** Adds `sign` times a step's sum of products to `out`. Entry i of the result is at `out[i * spacing]`. */
export type FloatKernel = (a: Floats, b: Floats, out: Floats, sign: number) => void;

let sums: Float64Array | undefined;

/** One dot product for each result element, summed in double precision. For steps with little reuse. */
export function directKernel(loops: Loops, spacing: number): FloatKernel {
  const walk = blockWalk(loops);
  return (a, b, out, sign) => {
    const partial = (sums ??= new Float64Array(OUTPUT_BLOCK));
    walk(({ start, count, terms, isFirst, isLast, keptA, keptB, summedA, summedB }) => {
      for (let i = 0; i < count; i++) {
        const atA = keptA[i];
        const atB = keptB[i];
        let sum = 0;
        for (let k = 0; k < terms; k++) sum += a[atA + summedA[k]] * b[atB + summedB[k]];
        if (!isFirst) sum += partial[i];
        if (isLast) out[(start + i) * spacing] += sign * sum;
        else partial[i] = sum;
      }
    });
  };
}
