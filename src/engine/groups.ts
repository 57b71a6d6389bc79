// An operand's entries, divided by their indices on the output's labels. Under log-sum-exp, a constant added to a group
// adds to its results and changes no derivative, and the group's derivatives sum to the cotangent of those results.
import { stridesOf, type Stored } from "../core/dense.js";
import type { Floats } from "../core/dtype.js";
import { shapeOf, sizeOf, type Network } from "../core/network.js";
import { forEachEntry, isSparse } from "../core/sparse.js";
import { blockWalk } from "../kernels/js/walk.js";
import { loopsOf } from "../program/loops.js";

/** Hears that `first + offsets[k]`, for each k below `count`, is a row-major position of a member of `group`. */
type Visit = (group: number, first: number, offsets: ArrayLike<number>, count: number) => void;

export interface EntryGroups {
  readonly count: number;
  /** Leaves out the entries off a diagonal, which take no part. */
  entries(visit: Visit): void;
  /** The elements of the contraction's result. */
  results(visit: Visit): void;
}

export function groupsOf(operand: Stored, labels: readonly number[], { output, sizes }: Network): EntryGroups {
  const kept = output.filter((label) => labels.includes(label));
  const along = (axes: readonly number[], visit: Visit): void => {
    if (sizeOf(axes, sizes) === 0) return;
    blockWalk(loopsOf(axes, [], kept, sizes))(({ start, count, terms, keptA, summedA }) => {
      for (let i = 0; i < count; i++) visit(start + i, keptA[i], summedA, terms);
    });
  };
  const entries = (visit: Visit): void => {
    if (!isSparse(operand)) return along(labels, visit);
    const strides = stridesOf(shapeOf(kept, sizes));
    const [perRow, perColumn] = labels.map((label) => strides[kept.indexOf(label)] ?? 0);
    const itself = new Int32Array(1);
    forEachEntry(operand.pattern, (row, column, entry) => {
      if (labels[0] !== labels[1]) visit(row * perRow + column * perColumn, entry, itself, 1);
      else if (row === column) visit(row * perRow, entry, itself, 1);
    });
  };
  return { count: sizeOf(kept, sizes), entries, results: (visit) => along(output, visit) };
}

/** Each group's largest entry, or 0 if it has none above −∞. */
export function maximaOf(entries: Floats, groups: EntryGroups): Float64Array {
  const maxima = new Float64Array(groups.count).fill(-Infinity);
  groups.entries((group, first, offsets, count) => {
    let most = maxima[group];
    for (let k = 0; k < count; k++) if (entries[first + offsets[k]] > most) most = entries[first + offsets[k]];
    maxima[group] = most;
  });
  return maxima.map((most) => (most === -Infinity ? 0 : most));
}
