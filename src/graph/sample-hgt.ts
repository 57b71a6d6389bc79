import { checkOptions, must, type Checks } from "../api/options.js";
import { describe, EinpathError } from "../core/errors.js";
import { seededRandom, type Random } from "../core/random.js";
import { sparseOf } from "../operands/sparse/construct.js";
import { indexAt, listOf, type Indices } from "../operands/sparse/indices.js";
import { SparseMatrix } from "../operands/sparse/matrix.js";
import { drawByBudget, uniformSubset } from "./draw.js";
import { byType, nodeAt, readGraph, typeNamed, type Edges, type Graph, type NodeType, type Relation } from "./graph.js";

export interface HgtOptions {
  readonly relations: readonly Relation[];
  /** For each node type, the distinct nodes to start from. */
  readonly seeds: Readonly<Record<string, Indices>>;
  /** For each node type, how many nodes to draw at each hop. A type or a hop that is left out draws none. */
  readonly samplesPerHop: Readonly<Record<string, Indices>>;
  /** The same seed gives the same sample. Default: 0. */
  readonly seed?: number;
  /** How many nodes each type has. Without it, the ids of a type that is never a target cannot be checked. */
  readonly nodeCounts?: Readonly<Record<string, number>>;
  /** The most in-neighbours, in one relation, to whose budgets a node adds. Default: 520. */
  readonly maxNeighbours?: number;
}

/** Every edge of a relation between two sampled nodes, in order of target. */
export interface SampledRelation extends Pick<Relation, "source" | "name" | "target"> {
  /** Each edge's source, as a position in the sample's nodes of that type. */
  readonly rows: Int32Array;
  /** Each edge's target, likewise. */
  readonly columns: Int32Array;
  /** Each edge's position in the relation's `rowIndices`. */
  readonly edgeIds: Int32Array;
  /** Targets × sources, in float32. Entry k is edge k, and is 1. */
  readonly adjacency: SparseMatrix;
}

export interface Sample {
  /** For each node type, its seeds and then the nodes of each hop. */
  readonly nodes: Record<string, Int32Array>;
  /** In the order given. */
  readonly relations: SampledRelation[];
}

/** What has been sampled of one node type. */
interface Frontier {
  /** The position of each sampled node. */
  readonly positions: Map<number, number>;
  readonly budgets: Map<number, number>;
  /** Sampled, but yet to add to any budget. */
  fresh: number[];
  counts: number[];
}

function optionChecks(): Checks {
  const later = (): void => {};
  return {
    relations: later,
    seeds: later,
    samplesPerHop: later,
    nodeCounts: later,
    seed: must("an integer", Number.isSafeInteger),
    maxNeighbours: must(
      "a whole number, 1 or more",
      (value: number) => value === Infinity || (Number.isInteger(value) && value > 0),
    ),
  };
}

/**
 * Draws a mini-batch by the budget method of the Heterogeneous Graph Transformer (Hu, Dong, Wang and Sun, 2020).
 * Its cost grows with the in-degrees of the sampled nodes, and not with the graph.
 *
 * @example
 * sampleHgt({ relations, seeds: { paper: [0, 5] }, samplesPerHop: { paper: [64, 64], author: [32, 32] }, seed: 1 });
 */
export function sampleHgt(options: HgtOptions): Sample {
  const { seed = 0, maxNeighbours = 520, ...given } = checkOptions<HgtOptions>(options, optionChecks(), "sampleHgt");
  const graph = readGraph(given.relations, given.nodeCounts);
  refuseUnusedCounts(graph, options);
  const frontiers = new Map<NodeType, Frontier>();
  for (const type of graph.types.values())
    frontiers.set(type, { positions: new Map(), budgets: new Map(), fresh: [], counts: [] });

  for (const [name, nodes] of byType(given.seeds, "seeds")) {
    const type = typeNamed(graph, name, "seeds");
    const { positions, fresh } = frontiers.get(type)!;
    const list = listOf(nodes, `seeds.${name}`);
    for (let at = 0; at < list.length; at++) {
      const node = nodeAt(list, at, type, `seeds.${name}`);
      if (positions.has(node)) {
        throw new EinpathError(
          "operand",
          `The seed ${node} of type ${describe(name)} is repeated, at ${positions.get(node)} and ${at}.`,
        );
      }
      positions.set(node, fresh.push(node) - 1);
    }
  }
  for (const [name, counts] of byType(given.samplesPerHop, "samplesPerHop")) {
    const subject = `samplesPerHop.${name}`;
    const frontier = frontiers.get(typeNamed(graph, name, "samplesPerHop"))!;
    const list = listOf(counts, subject);
    frontier.counts = Array.from(list, (count, hop) =>
      count === Infinity ? count : indexAt(list, hop, Infinity, subject, "a count is 0 or more"),
    );
  }

  const random = seededRandom(seed);
  const hops = [...frontiers.values()].reduce((most, { counts }) => Math.max(most, counts.length), 0);
  for (let hop = 0; hop < hops; hop++) {
    // Every budget is complete before any type draws, so the order of the types favours none.
    for (const [type, { fresh }] of frontiers) {
      for (const edges of type.incoming) addBudgets(edges, fresh, frontiers.get(edges.source)!, maxNeighbours, random);
    }
    for (const frontier of frontiers.values()) {
      const { positions, budgets, counts } = frontier;
      frontier.fresh = drawByBudget(budgets, counts[hop] ?? 0, random);
      for (const node of frontier.fresh) {
        positions.set(node, positions.size);
        budgets.delete(node);
      }
    }
  }

  return {
    nodes: Object.fromEntries(
      [...frontiers].map(([{ name }, { positions }]) => [name, Int32Array.from(positions.keys())]),
    ),
    relations: graph.relations.map((edges) =>
      induce(edges, frontiers.get(edges.source)!, frontiers.get(edges.target)!),
    ),
  };
}

/** A misspelt type in `nodeCounts` would leave the real one's ids unchecked. */
function refuseUnusedCounts(graph: Graph, { seeds, nodeCounts = {} }: HgtOptions): void {
  const used = new Set(byType(seeds, "seeds").map(([name]) => name));
  for (const { source, target } of graph.relations) used.add(source.name).add(target.name);
  const types = new Map([...graph.types].filter(([name]) => used.has(name)));
  for (const [name] of byType(nodeCounts, "nodeCounts")) typeNamed({ ...graph, types }, name, "nodeCounts");
}

function addBudgets(edges: Edges, targets: readonly number[], sources: Frontier, most: number, random: Random): void {
  const { positions, budgets } = sources;
  for (const target of targets) {
    const [from, to] = edges.into(target);
    const share = 1 / Math.min(to - from, most);
    const add = (offset: number): void => {
      const node = edges.sourceOf(from + offset);
      if (!positions.has(node)) budgets.set(node, (budgets.get(node) ?? 0) + share);
    };
    if (to - from > most) uniformSubset(to - from, most, random).forEach(add);
    else for (let offset = 0; offset < to - from; offset++) add(offset);
  }
}

function induce(edges: Edges, { positions: sources }: Frontier, { positions: targets }: Frontier): SampledRelation {
  const [rows, columns, edgeIds]: number[][] = [[], [], []];
  const rowPointers = new Int32Array(targets.size + 1);
  for (const [target, column] of targets) {
    const [from, to] = edges.into(target);
    for (let edge = from; edge < to; edge++) {
      const row = sources.get(edges.sourceOf(edge));
      if (row === undefined) continue;
      rows.push(row);
      columns.push(column);
      edgeIds.push(edge);
    }
    rowPointers[column + 1] = rows.length;
  }
  const shape = Object.freeze([targets.size, sources.size] as const);
  const pattern = { shape, blockShape: [1, 1] as const, rowPointers, columnIndices: new Int32Array(rows) };
  const { source, name, target } = edges.relation;
  return {
    source,
    name,
    target,
    rows: new Int32Array(rows),
    columns: new Int32Array(columns),
    edgeIds: new Int32Array(edgeIds),
    adjacency: new SparseMatrix(sparseOf(pattern, new Float32Array(rows.length).fill(1))),
  };
}
