// A matrix as single entries along either axis, for the kernels that take nothing else.
import { partsOf, type Data, type DType } from "../../../core/dtype.js";
import { forEachEntry, hasSoundPointers, storedIn, type Pattern } from "../../../core/sparse.js";
import { byColumns, changed, type WorkList } from "../../../kernels/sparse/rounds.js";
import { resultArray } from "../memory.js";

export interface Entries {
  readonly pattern: Pattern;
  readonly data: Data;
}

/** In compressed rows of 1×1 blocks; with `axis` 1, those of its transpose. Only the values are copied at each call. */
export function entriesAlong({ pattern, data }: Entries, axis: number, dtype: DType): Entries {
  const [height, width] = pattern.blockShape;
  if (height * width > 1) return entriesAlong(reordered(unblocked(pattern), data, dtype), axis, dtype);
  return axis === 0 ? { pattern, data } : reordered(byColumns(pattern), data, dtype);
}

function reordered(pattern: WorkList, values: Data, dtype: DType): Entries {
  const { blocks } = pattern;
  const parts = partsOf(dtype);
  const data = resultArray(dtype, blocks.length * parts);
  if (parts === 1) for (let at = 0; at < blocks.length; at++) data[at] = values[blocks[at]];
  else for (let at = 0; at < data.length; at++) data[at] = values[2 * blocks[Math.floor(at / 2)] + (at % 2)];
  return { pattern, data };
}

const unblockedLists = /* @__PURE__ */ new WeakMap<Pattern, WorkList>();

/** It is built once for a pattern. */
function unblocked(pattern: Pattern): WorkList {
  let list = unblockedLists.get(pattern);
  if (list) return list;
  if (!hasSoundPointers(pattern)) throw changed();
  const { shape } = pattern;
  const rowPointers = new Int32Array(shape[0] + 1);
  const [columnIndices, blocks] = [0, 1].map(() => new Int32Array(storedIn(pattern)));
  let count = 0;
  for (let row = 0; row < shape[0]; rowPointers[++row] = count) {
    forEachEntry(
      pattern,
      (_, column, entry) => ((columnIndices[count] = column), (blocks[count++] = entry)),
      row,
      row + 1,
    );
  }
  list = { shape, blockShape: [1, 1], rowPointers, columnIndices, blocks };
  unblockedLists.set(pattern, list);
  return list;
}
