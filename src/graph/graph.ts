// A typed graph as the sampler reads it. Nothing here may take time that grows with the graph, so its arrays are
// neither copied nor checked whole: each pointer and index is checked when it is read.
import { suggestion } from "../core/choices.js";
import { counted, describe, EinpathError } from "../core/errors.js";
import { indexAt, listOf, MAX_INDEX, operandRefusal, type Indices } from "../operands/sparse/indices.js";

/** The edges from nodes of one type to nodes of another, in compressed columns: a column for each target. */
export interface Relation {
  readonly source: string;
  readonly name: string;
  readonly target: string;
  /** The edges into target t have the ids from `columnPointers[t]` up to `columnPointers[t + 1]`. */
  readonly columnPointers: Indices;
  /** The source of each edge. */
  readonly rowIndices: Indices;
}

export interface NodeType {
  readonly name: string;
  /** Unknown for a type that is never a target, unless the caller gives it. */
  count?: number;
  readonly incoming: Edges[];
}

export interface Edges {
  readonly relation: Relation;
  readonly source: NodeType;
  readonly target: NodeType;
  /** The range of the ids of the edges into a node. */
  into(node: number): [from: number, to: number];
  sourceOf(edge: number): number;
}

export interface Graph {
  readonly types: ReadonlyMap<string, NodeType>;
  readonly relations: readonly Edges[];
}

/** The entries of an object or a Map that has a key for each node type. */
export function byType(given: unknown, subject: string): [string, unknown][] {
  if (given instanceof Map) return [...given];
  if (typeof given === "object" && given !== null && !Array.isArray(given) && !ArrayBuffer.isView(given)) {
    return Object.entries(given).filter(([, value]) => value !== undefined);
  }
  throw new EinpathError(
    "option",
    `${subject} must be an object with a key for each node type. Got ${describe(given)}.`,
  );
}

export function typeNamed({ types }: Graph, name: string, subject: string): NodeType {
  const type = types.get(name);
  if (type) return type;
  const names = [...types.keys()];
  throw new EinpathError(
    "option",
    `${subject} has the unknown node type ${describe(name)}.${suggestion(name, names)} The types are ${describe(names)}.`,
  );
}

/** Entry `at` of a list of nodes of one type. */
export function nodeAt(list: ArrayLike<unknown>, at: number, type: NodeType, subject: string): number {
  const node = list[at];
  if (typeof node === "number" && node === node >>> 0 && node < (type.count ?? MAX_INDEX)) return node;
  const range =
    type.count === undefined
      ? "ids run from 0 to 2^31 - 2"
      : `the type ${describe(type.name)} has ${counted(type.count, "node")}`;
  return indexAt(list, at, type.count ?? MAX_INDEX, subject, range);
}

export function readGraph(relations: unknown, nodeCounts: unknown = {}): Graph {
  if (!Array.isArray(relations)) throw operandRefusal(`relations must be a list. Got ${describe(relations)}.`);
  const types = new Map<string, NodeType>();
  const typeOf = (name: string): NodeType => types.get(name) ?? types.set(name, { name, incoming: [] }).get(name)!;
  for (const [name, count] of byType(nodeCounts, "nodeCounts")) {
    if (!Number.isInteger(count) || (count as number) < 0 || (count as number) > MAX_INDEX) {
      throw new EinpathError("option", `nodeCounts.${name} must be a whole number below 2^31. Got ${describe(count)}.`);
    }
    typeOf(name).count = count as number;
  }
  const seen = new Set<string>();
  const read = Array.from(relations, (relation: Relation, index) => {
    const names = (["source", "name", "target"] as const).map((key) => {
      if (typeof relation?.[key] === "string") return relation[key];
      throw operandRefusal(`relations[${index}].${key} must be a string. Got ${describe(relation?.[key])}.`);
    });
    const subject = `The relation ${describe(names[1])} from ${describe(names[0])} to ${describe(names[2])}`;
    if (seen.size === seen.add(JSON.stringify(names)).size) throw operandRefusal(`${subject} is listed twice.`);
    return readEdges(relation, typeOf(relation.source), typeOf(relation.target), subject);
  });
  return { types, relations: read };
}

function readEdges(relation: Relation, source: NodeType, target: NodeType, subject: string): Edges {
  const [ofPointers, ofIndices] = [`${subject}: columnPointers`, `${subject}: rowIndices`];
  const pointers = listOf(relation.columnPointers, ofPointers);
  const indices = listOf(relation.rowIndices, ofIndices);
  const count = (target.count ??= Math.max(0, pointers.length - 1));
  if (pointers.length !== count + 1) {
    throw operandRefusal(
      `${ofPointers} has ${counted(pointers.length, "entry", "entries")}, but the type ${describe(target.name)} has ` +
        `${counted(count, "node")}, which needs ${count + 1}.`,
    );
  }
  const range = `rowIndices has ${counted(indices.length, "entry", "entries")}`;
  const pointerAt = (at: number): number => indexAt(pointers, at, indices.length + 1, ofPointers, range);
  if (pointerAt(0) !== 0 || pointerAt(count) !== indices.length) {
    throw operandRefusal(
      `${ofPointers} runs from ${pointerAt(0)} to ${pointerAt(count)}, but ${range}, numbered from 0.`,
    );
  }
  const edges: Edges = {
    relation,
    source,
    target,
    into(node) {
      const [from, to] = [pointerAt(node), pointerAt(node + 1)];
      if (to < from)
        throw operandRefusal(`${ofPointers}[${node + 1}] is ${to}, which is less than the ${from} before it.`);
      return [from, to];
    },
    sourceOf: (edge) => nodeAt(indices, edge, source, ofIndices),
  };
  target.incoming.push(edges);
  return edges;
}
