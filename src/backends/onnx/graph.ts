import { elementCount, sameList } from "../../core/dense.js";
import { ARRAY_TYPES, type Data } from "../../core/dtype.js";

/** The element types of our graphs. ONNX Runtime has no complex arithmetic. */
export type ElementType = "float32" | "float64" | "int32" | "int64" | "bool";

/** A value in a graph. */
export interface Edge {
  readonly name: string;
  readonly type: ElementType;
  /** An input has none until it is first viewed: it is declared with those, which saves a Reshape. */
  dims: readonly number[] | undefined;
  /** Known when the session opens, so it is computed once. */
  readonly constant: boolean;
}

type Attributes = Readonly<Record<string, number | readonly number[]>>;

export interface GraphNode {
  readonly op: string;
  readonly inputs: readonly Edge[];
  readonly output: Edge;
  readonly attributes: Attributes;
}

export interface Initializer {
  readonly edge: Edge;
  readonly data: Data;
  /** Handed to ONNX Runtime beside the model, whose own size is limited to 2 GB. */
  readonly external: boolean;
}

export function countOf(edge: Edge): number {
  return elementCount(edge.dims!);
}

export function bytesIn(edge: Edge): number {
  return countOf(edge) * ARRAY_TYPES[edge.type].BYTES_PER_ELEMENT;
}

/** What a session is opened on. Every shape in it is static. */
export interface Model {
  readonly inputs: readonly Edge[];
  readonly initializers: readonly Initializer[];
  readonly nodes: readonly GraphNode[];
  readonly outputs: readonly Edge[];
}

/** An ONNX graph under construction. If it has constants, `foldConstants` makes the model of it. */
export class OnnxGraph implements Model {
  readonly constants = new Map<Edge, Data>();
  readonly inputs: Edge[] = [];
  readonly initializers: Initializer[] = [];
  readonly nodes: GraphNode[] = [];
  readonly outputs: Edge[] = [];
  readonly #lists = new Map<string, Edge>();
  #edgeCount = 0;

  input(type: ElementType): Edge {
    const edge = this.#edge(type, undefined, false);
    this.inputs.push(edge);
    return edge;
  }

  /** A caller's constant, which is not copied. */
  constant(type: ElementType, data: Data): Edge {
    const edge = this.#edge(type, undefined, true);
    this.constants.set(edge, data);
    return edge;
  }

  literal(type: ElementType, dims: readonly number[], values: readonly number[]): Edge {
    const edge = this.#edge(type, dims, true);
    const data = type === "int64" ? BigInt64Array.from(values, BigInt) : new ARRAY_TYPES[type](values);
    this.initializers.push({ edge, data, external: false });
    return edge;
  }

  /** A shape or a list of axes. Equal lists share one initializer. */
  list(values: readonly number[]): Edge {
    const key = values.join();
    if (!this.#lists.has(key)) this.#lists.set(key, this.literal("int64", [values.length], values));
    return this.#lists.get(key)!;
  }

  /** Adds a node whose result has `dims`. */
  apply(
    op: string,
    inputs: readonly Edge[],
    dims: readonly number[],
    attributes: Attributes = {},
    type: ElementType = inputs[0].type,
  ): Edge {
    const constant = inputs.every((input) => input.constant);
    const output = this.#edge(type, dims, constant);
    this.nodes.push({ op, inputs, output, attributes });
    return output;
  }

  /** A constant result is copied on every run, so that each caller owns its own. */
  output(edge: Edge): void {
    const output = edge.constant ? this.#edge(edge.type, edge.dims, false) : edge;
    if (edge.constant) this.nodes.push({ op: "Identity", inputs: [edge], output, attributes: {} });
    this.outputs.push(output);
  }

  /** The same memory with other dims. */
  view(edge: Edge, dims: readonly number[]): Edge {
    edge.dims ??= dims;
    return sameList(edge.dims, dims) ? edge : this.apply("Reshape", [edge, this.list(dims)], dims);
  }

  #edge(type: ElementType, dims: readonly number[] | undefined, constant: boolean): Edge {
    return { name: `v${this.#edgeCount++}`, type, dims, constant };
  }
}
