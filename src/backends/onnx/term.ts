import type { Device } from "./devices.js";
import type { Edge, OnnxGraph } from "./graph.js";

/** What every part of the lowering works on. */
export interface Lowering {
  readonly graph: OnnxGraph;
  readonly device: Device;
  /** The program's label sizes, followed by those of labels that the lowering makes up. */
  readonly sizes: number[];
}

/** A graph value with its labels in memory order. Size-1 labels are left out, and the edge may have any dims. */
export interface OnnxTerm {
  readonly edge: Edge;
  readonly labels: readonly number[];
}

export function newLabel({ sizes }: Lowering, size: number): number {
  return sizes.push(size) - 1;
}

export function elementsIn({ sizes }: Lowering, labels: readonly number[]): number {
  return labels.reduce((count, label) => count * sizes[label], 1);
}

export function among(labels: readonly number[], others: readonly number[]): number[] {
  return labels.filter((label) => others.includes(label));
}

export function without(labels: readonly number[], others: readonly number[]): number[] {
  return labels.filter((label) => !others.includes(label));
}

/** Splits labels wherever `kindOf` changes. */
export function runsOf(labels: readonly number[], kindOf: (label: number) => unknown): number[][] {
  const runs: number[][] = [];
  labels.forEach((label, axis) => {
    if (axis === 0 || kindOf(label) !== kindOf(labels[axis - 1])) runs.push([]);
    runs.at(-1)!.push(label);
  });
  return runs;
}

/** A term as three axes: the labels before `start`, those from there up to `end`, and the rest. */
export function around(lowering: Lowering, { edge, labels }: OnnxTerm, start: number, end: number): Edge {
  const groups = [labels.slice(0, start), labels.slice(start, end), labels.slice(end)];
  return lowering.graph.view(
    edge,
    groups.map((group) => elementsIn(lowering, group)),
  );
}

/** Takes every diagonal, reading only the entries on it. A repeated label keeps its first place. */
export function takeDiagonals(lowering: Lowering, term: OnnxTerm): OnnxTerm {
  const { graph, sizes } = lowering;
  for (let axis = 1; axis < term.labels.length; axis++) {
    const { labels } = term;
    const first = labels.indexOf(labels[axis]);
    if (first === axis) continue;
    const size = sizes[labels[axis]];
    const between = elementsIn(lowering, labels.slice(first + 1, axis));
    const source = around(lowering, term, first, axis + 1);
    const [outer, length, inner] = source.dims!;
    // The graph adds up the offsets itself, as there may be as many as the result has entries. WebGPU adds no int64.
    const multiples = (dims: number[], step: number): Edge => {
      const values = Array.from({ length: dims[0] * dims[1] }, (_, at) => at * step);
      return graph.literal(length < 2 ** 31 ? "int32" : "int64", dims, values);
    };
    const starts = multiples([size, 1], between * size + 1);
    const offsets = between > 1 ? graph.apply("Add", [starts, multiples([1, between], size)], [size, between]) : starts;
    const edge = graph.apply("Gather", [source, offsets], [outer, size, between, inner], { axis: 1 });
    term = { edge, labels: [...labels.slice(0, axis), ...labels.slice(axis + 1)] };
    axis--;
  }
  return term;
}

/** Lengthens the middle of three axes with zeros. */
export function padMiddle(graph: OnnxGraph, edge: Edge, length: number): Edge {
  const [outer, middle, inner] = edge.dims!;
  return graph.apply("Pad", [edge, graph.list([0, 0, 0, 0, length - middle, 0])], [outer, length, inner]);
}

/** The largest divisor of `size` from `least` to `most`. */
export function divisorBetween(size: number, least: number, most: number): number | undefined {
  for (let divisor = Math.floor(most); divisor >= least; divisor--) if (size % divisor === 0) return divisor;
  return undefined;
}
