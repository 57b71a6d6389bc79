import { sameList } from "../../core/dense.js";
import { swapsNeighbours, transposeSeconds } from "./cost.js";
import type { ElementType } from "./graph.js";
import { elementsIn, without, type Lowering, type OnnxTerm } from "./term.js";

/** One Transpose node, with labels that stay neighbours merged into one axis. */
interface Pass {
  /** The labels of each axis of the result. */
  readonly runs: number[][];
  readonly dims: number[];
  readonly perm: number[];
}

/** Lays a term out in `order`. */
export function permute(lowering: Lowering, term: OnnxTerm, order: readonly number[]): OnnxTerm {
  const { graph } = lowering;
  let { edge } = term;
  for (const { dims, perm } of passesOf(lowering, edge.type, term.labels, order)) {
    const permuted = perm.map((axis) => dims[axis]);
    edge = graph.apply("Transpose", [graph.view(edge, dims)], permuted, { perm });
  }
  return { edge, labels: order };
}

export function permuteSeconds(
  lowering: Lowering,
  type: ElementType,
  from: readonly number[],
  to: readonly number[],
): number {
  return secondsOf(type, passesOf(lowering, type, from, to));
}

function passesOf(lowering: Lowering, type: ElementType, from: readonly number[], to: readonly number[]): Pass[] {
  if (sameList(from, to)) return [];
  const direct = passOf(lowering, from, to);
  const { provider, maxRank } = lowering.device;
  const via = (middle: number[]): Pass[] => [passOf(lowering, from, middle), ...passesOf(lowering, type, middle, to)];

  if (direct.runs.length > maxRank) {
    // Bringing r runs to the front leaves at most r + 1 gaps between them, and merges them for the next pass.
    const front = direct.runs.slice(0, Math.floor((maxRank - 1) / 2)).flat();
    return via([...front, ...without(from, front)]);
  }
  if (provider !== "cpu" || swapsNeighbours(direct.perm) || from.at(-1) === to.at(-1)) return [direct];

  // The CPU's general kernel moves one element at a time. Once the last axis is in place, it moves whole rows.
  const last = direct.runs.at(-1)!;
  const twice = via([...without(from, last), ...last]);
  return secondsOf(type, twice) < secondsOf(type, [direct]) ? twice : [direct];
}

function passOf(lowering: Lowering, from: readonly number[], to: readonly number[]): Pass {
  const runs: number[][] = [];
  const starts: number[] = [];
  let previous = NaN;
  for (const label of to) {
    const axis = from.indexOf(label);
    if (axis !== previous + 1) {
      runs.push([]);
      starts.push(axis);
    }
    runs.at(-1)!.push(label);
    previous = axis;
  }
  const sorted = [...starts].sort((a, b) => a - b);
  const perm = starts.map((start) => sorted.indexOf(start));
  const dims = sorted.map((start) => elementsIn(lowering, runs[starts.indexOf(start)]));
  return { runs, dims, perm };
}

function secondsOf(type: ElementType, passes: readonly Pass[]): number {
  return passes.reduce((seconds, { dims, perm }) => seconds + transposeSeconds(type, dims, perm), 0);
}
