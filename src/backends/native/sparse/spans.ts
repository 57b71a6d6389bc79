// Cuts a matrix into short tasks. The cuts come from binary searches, so no call reads every pointer in JavaScript.
import type { Pattern } from "../../../core/sparse.js";
import { changed } from "../../../kernels/sparse/rounds.js";

/** Estimates for one tile of lanes, in cycles. */
export interface SpanCosts {
  readonly row: number;
  readonly block: number;
}

/**
 * Lists of spans, each as the four words that sparse-abi.ts describes. A span is whole rows of about `cycles` in all.
 * A row of more than `longRow` blocks is cut at each multiple of that, and list k has its part k. So the spans of one
 * list never share a row, and the order of a row's sums does not depend on `cycles`.
 */
export function spansOf(pattern: Pattern, costs: SpanCosts, cycles: number, longRow: number): number[][] {
  const { rowPointers, columnIndices, shape, blockShape } = pattern;
  const rows = shape[0] / blockShape[0];
  const lists: number[][] = [[]];
  let from = 0;
  for (let row = 0; row < rows;) {
    let [end, most] = [row + 1, rows];
    while (end < most) {
      const middle = Math.ceil((end + most) / 2);
      const blocks = rowPointers[middle] - from;
      if (blocks <= longRow && blocks * costs.block + (middle - row) * costs.row <= cycles) end = middle;
      else most = middle - 1;
    }
    const to = rowPointers[end];
    if (!(to >= from && to <= columnIndices.length)) throw changed();
    for (let part = 0; part === 0 || from < to; part++) {
      (lists[part] ??= []).push(row, end, from, (from = Math.min(to, from + longRow)));
    }
    row = end;
  }
  if (rowPointers[0] !== 0 || from !== columnIndices.length) throw changed();
  return lists;
}

/** The two words of each range of at most `most` that cover `count`. */
export function rangesOf(count: number, most: number): number[] {
  const words: number[] = [];
  for (let first = 0; first < count; first += most) words.push(first, Math.min(count, first + most));
  return words;
}
