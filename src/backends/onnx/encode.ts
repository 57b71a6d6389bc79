// Writes a graph as a ModelProto. Field numbers are those of onnx/onnx.proto.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import type { Edge, ElementType, GraphNode, Initializer, Model } from "./graph.js";

/** TensorProto.DataType. */
const TYPE_CODES: Readonly<Record<ElementType, number>> = {
  float32: 1,
  int32: 6,
  int64: 7,
  bool: 9,
  float64: 11,
};

const IR_VERSION = 8;
// Later opsets load too, but WebGPU lacks some of their kernels.
const OPSET = 18;
const MICROSOFT_DOMAIN = "com.microsoft";
const ATTRIBUTE_INT = 2;
const ATTRIBUTE_INTS = 7;
const LOCATION_EXTERNAL = 1;

class Writer extends BinaryWriter {
  integer(field: number, value: number): this {
    this.tag(field, WireType.Varint);
    return value >= 0 && value < 2 ** 32 ? this.uint32(value) : this.int64(value);
  }

  text(field: number, value: string): this {
    return this.tag(field, WireType.LengthDelimited).string(value);
  }

  message(field: number, write: () => void): this {
    this.tag(field, WireType.LengthDelimited).fork();
    write();
    return this.join();
  }
}

export function encodeModel(graph: Model): Uint8Array {
  const out = new Writer();
  out.integer(1, IR_VERSION);
  out.message(8, () => out.text(1, "").integer(2, OPSET));
  out.message(8, () => out.text(1, MICROSOFT_DOMAIN).integer(2, 1));
  out.message(7, () => {
    for (const node of graph.nodes) out.message(1, () => writeNode(out, node));
    out.text(2, "einpath");
    for (const initializer of graph.initializers) out.message(5, () => writeInitializer(out, initializer));
    for (const edge of graph.inputs) out.message(11, () => writeValueInfo(out, edge));
    for (const edge of graph.outputs) out.message(12, () => writeValueInfo(out, edge));
  });
  return out.finish();
}

function writeNode(out: Writer, { op, inputs, output, attributes }: GraphNode): void {
  for (const input of inputs) out.text(1, input.name);
  out.text(2, output.name).text(4, op);
  for (const [name, value] of Object.entries(attributes)) {
    out.message(5, () => {
      out.text(1, name);
      if (typeof value === "number") return out.integer(3, value).integer(20, ATTRIBUTE_INT);
      for (const item of value) out.integer(8, item);
      out.integer(20, ATTRIBUTE_INTS);
    });
  }
  if (op === "FusedMatMul") out.text(7, MICROSOFT_DOMAIN);
}

function writeInitializer(out: Writer, { edge, data, external }: Initializer): void {
  for (const size of edge.dims!) out.integer(1, size);
  out.integer(2, TYPE_CODES[edge.type]).text(8, edge.name);
  if (external) out.message(13, () => out.text(1, "location").text(2, edge.name)).integer(14, LOCATION_EXTERNAL);
  else out.tag(9, WireType.LengthDelimited).bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
}

function writeValueInfo(out: Writer, { name, type, dims }: Edge): void {
  const writeShape = (): void => dims!.forEach((size) => out.message(1, () => out.integer(1, size)));
  out.text(1, name).message(2, () => out.message(1, () => out.integer(1, TYPE_CODES[type]).message(2, writeShape)));
}
