// Takes the work on constants out of a graph. ONNX Runtime's own folding holds many copies of a constant at once,
// and gives up on a result above 1 GiB, which is then computed again on every run.
import type { Data } from "../../core/dtype.js";
import type { Device } from "./devices.js";
import { bytesIn, type Edge, type Initializer, type Model, type OnnxGraph } from "./graph.js";

/** A model in which no node reads constants alone. Its last inputs are `bound`, on every run. */
export interface Folded {
  readonly model: Model;
  readonly bound: readonly Data[];
}

/** Below this size, a copy in the session costs less than handing a constant over on every run. */
const SMALL_BYTES = 2 ** 20;
/** ONNX Runtime refuses an initializer of 2 GiB. Packing one on the CPU holds two more copies for a moment. */
const LARGEST_BYTES = { packed: 2 ** 30, onDevice: 2 ** 31 - 1 };

/** `evaluate` runs a model once, on the CPU. */
export async function layOutConstants(
  graph: OnnxGraph,
  device: Device,
  evaluate: (model: Model, inputs: readonly Data[]) => Promise<Data[]>,
): Promise<Folded> {
  const { constants } = graph;
  if (constants.size === 0) return { model: graph, bound: [] };
  const fixed = graph.nodes.filter(({ output }) => output.constant);
  const nodes = graph.nodes.filter(({ output }) => !output.constant);
  const read = new Set(nodes.flatMap(({ inputs }) => inputs));
  const literals = graph.initializers.filter(({ edge }) => read.has(edge));
  for (const { edge } of literals) read.delete(edge);
  const wanted = [...read].filter(({ constant }) => constant);

  // A view has its source's data, so a constant that needs no more than that is never copied.
  const views = new Map(fixed.flatMap(({ op, inputs, output }) => (op === "Reshape" ? [[output, inputs[0]]] : [])));
  const sourceOf = (edge: Edge): Edge => (views.has(edge) ? sourceOf(views.get(edge)!) : edge);
  const known = new Map([...constants, ...graph.initializers.map(({ edge, data }) => [edge, data] as const)]);
  const outputs = [...new Set(wanted.map(sourceOf))].filter((edge) => !known.has(edge));
  if (outputs.length > 0) {
    const needed = new Set(outputs);
    for (const { inputs, output } of fixed.toReversed()) if (needed.has(output)) inputs.forEach(needed.add, needed);
    const inputs = [...constants.keys()].filter((edge) => needed.has(edge));
    const results = await evaluate(
      {
        inputs,
        initializers: graph.initializers.filter(({ edge }) => needed.has(edge)),
        nodes: fixed.filter(({ output }) => needed.has(output)),
        outputs,
      },
      inputs.map((edge) => constants.get(edge)!),
    );
    outputs.forEach((edge, at) => known.set(edge, results[at]));
  }

  // The CPU packs the right operand of a float32 product. It gains nothing from owning any other large constant.
  const packed = new Set(nodes.flatMap(({ op, inputs }) => (op.endsWith("MatMul") ? [inputs[1]] : [])));
  const limitOf = (edge: Edge): number => {
    if (device.provider !== "cpu") return LARGEST_BYTES.onDevice;
    return packed.has(edge) && edge.type === "float32" && edge.dims!.length === 2 ? LARGEST_BYTES.packed : SMALL_BYTES;
  };
  const all = wanted.map((edge): Initializer => ({ edge, data: known.get(sourceOf(edge))!, external: true }));
  const owned = all.filter(({ edge }) => bytesIn(edge) <= limitOf(edge));
  const lent = all.filter(({ edge }) => bytesIn(edge) > limitOf(edge));
  const inputs = [...graph.inputs, ...lent.map(({ edge }) => edge)];
  return {
    model: { inputs, initializers: [...literals, ...owned], nodes, outputs: graph.outputs },
    bound: lent.map(({ data }) => data),
  };
}
