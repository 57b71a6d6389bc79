import type { Data } from "../../core/dtype.js";

/** Whether `x` displaces `best`. As in NumPy, NaN beats every number, and nothing beats NaN. */
export function beats(x: number | bigint, best: number | bigint, wantsLeast: boolean): boolean {
  return !(wantsLeast ? x >= best : x <= best) && best === best;
}

/** Of `data` as [outer, length, inner], puts in `found` the first best index along the middle axis, as [outer, inner]. */
export function findExtremes(data: Data, length: number, inner: number, wantsLeast: boolean, found: Int32Array): void {
  found.fill(0);
  for (let start = 0, row = 0; start < data.length; start += length * inner, row += inner) {
    if (inner === 1) {
      let best = data[start];
      for (let index = 1; index < length; index++) {
        if (!beats(data[start + index], best, wantsLeast)) continue;
        best = data[start + index];
        found[row] = index;
      }
      continue;
    }
    for (let index = 1, at = start + inner; index < length; index++) {
      for (let i = 0; i < inner; i++, at++) {
        if (beats(data[at], data[start + found[row + i] * inner + i], wantsLeast)) found[row + i] = index;
      }
    }
  }
}
