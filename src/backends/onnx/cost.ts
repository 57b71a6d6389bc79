// Estimated seconds of ONNX Runtime's CPU kernels, fitted on two AVX2 cores. Only ratios matter: they choose
// between layouts. Nothing here reads a clock, so a program always gets the same graph.
import { elementCount } from "../../core/dense.js";
import { ARRAY_TYPES } from "../../core/dtype.js";
import { bytesIn, countOf, type ElementType, type GraphNode, type Model } from "./graph.js";

const NS = 1e-9;
const NODE_SECONDS = 1000 * NS;
/** Of a sleeping thread. */
const WAKE_SECONDS = 25_000 * NS;
/** Packing reads a few entries of each row, which is slow once rows lie pages apart. */
const LONG_ROW = 1024;
/** No kernel reads faster than memory delivers. */
const READ_SECONDS_PER_BYTE = 0.05 * NS;

/** `batch` products of an `m` × `k` and a `k` × `n` matrix, either of which may be stored transposed. */
interface MatMulShape {
  readonly batch: number;
  readonly m: number;
  readonly k: number;
  readonly n: number;
  readonly transA: boolean;
  readonly transB: boolean;
  /** The right operand is a constant, which the session packs once. */
  readonly prepacked: boolean;
}

function bytesOf(type: ElementType): number {
  return ARRAY_TYPES[type].BYTES_PER_ELEMENT;
}

export function matMulSeconds(type: ElementType, shape: MatMulShape): number {
  const { batch, m, k, n } = shape;
  if (type === "float32") return batch * (130 + singleNanoseconds(shape)) * NS;
  if (type === "float64") return batch * (180 + doubleNanoseconds(shape)) * NS;
  return batch * (100 + 0.4 * m * k * n + m * k + k * n + m * n) * NS;
}

/** MLAS packs the right operand in panels 16 wide, copies a transposed left one, and has kernels for vectors. */
function singleNanoseconds({ m, k, n, transA, transB, prepacked }: MatMulShape): number {
  if (m === 1) return 0.13 * k * n + (transB ? n : 2 * k);
  if (n === 1) return 0.13 * m * k + (transA ? 2 * k : m);
  const width = roundUp(n, 16);
  const packing = prepacked ? 0 : k * width * (!transB && n >= LONG_ROW ? 0.3 : 0.17);
  return 0.018 * m * k * width + packing + m * k * (transA ? 0.6 : 0.05) + m * n * 0.12 + m * 3;
}

/** In double precision there are no vector kernels, and the products of a batch run one after another. */
function doubleNanoseconds({ m, k, n, transA, transB }: MatMulShape): number {
  const width = roundUp(n, 8);
  const oneThread = m * k * n < 65536 || m * n === 1 ? 1.8 : 1;
  const packing = k * width * (!transB && n >= LONG_ROW && k > 16 ? 0.9 : 0.27);
  return (
    oneThread * (0.036 * m * k * width + packing + m * k * (transA ? (m >= LONG_ROW ? 1 : 0.5) : 0.1) + m * n * 0.2 + m)
  );
}

/** One Transpose node, with neighbouring axes merged. It runs on one thread, and is quick only if one axis moves. */
export function transposeSeconds(type: ElementType, dims: readonly number[], perm: readonly number[]): number {
  const count = elementCount(dims);
  const last = dims.length - 1;
  const block = perm[last] === last ? dims[last] : 1;
  const blockBytes = block * bytesOf(type);
  const swaps = swapsNeighbours(perm);
  const perBlock = swaps && blockBytes <= 8 ? blockBytes / 6 : block === 1 ? 6 : swaps ? 10 : 13;
  return NODE_SECONDS + (count / block) * perBlock * NS + streamSeconds(type, count);
}

export function swapsNeighbours(perm: readonly number[]): boolean {
  return perm.filter((axis, position) => axis !== position).length === 2 && perm.every((axis, at) => axis - at <= 1);
}

/** An element-wise node, which pays for each run of `span` elements that it handles at once. */
export function broadcastSeconds(type: ElementType, count: number, span: number): number {
  return streamSeconds(type, count) + (count / span) * 14 * NS;
}

/** Reading and writing `count` elements in order. */
export function streamSeconds(type: ElementType, count: number): number {
  return count * bytesOf(type) * 0.1 * NS;
}

function nodeSeconds(node: GraphNode): number {
  if (node.output.constant) return 0;
  if (node.op === "Reshape") return NODE_SECONDS;
  const read =
    node.op === "Gather" || node.op === "Slice" ? 0 : node.inputs.reduce((bytes, input) => bytes + bytesIn(input), 0);
  return NODE_SECONDS + Math.max(kernelSeconds(node), read * READ_SECONDS_PER_BYTE);
}

export function gainsFromThreads({ nodes }: Model): boolean {
  return nodes.some((node) => nodeSeconds(node) >= WAKE_SECONDS);
}

/** Threads that spin between nodes need no waking, but are in the way on a busy machine. Only many short nodes gain. */
export function gainsFromSpinning({ nodes }: Model): boolean {
  const times = nodes.map(nodeSeconds);
  const wakings = times.filter((seconds) => seconds >= WAKE_SECONDS).length - 1;
  return wakings * WAKE_SECONDS > 0.03 * times.reduce((total, seconds) => total + seconds, 0);
}

function kernelSeconds(node: GraphNode): number {
  const { op, inputs, output, attributes } = node;
  const [first, second] = inputs;
  const dims = output.dims!;
  const count = countOf(output);
  if (op === "Transpose") return transposeSeconds(first.type, first.dims!, attributes.perm as number[]);
  if (op.startsWith("Reduce")) return countOf(first) * (dims.at(-1) === 1 ? 0.7 : 2.5) * NS + count * 10 * NS;
  if (op === "Gather") return broadcastSeconds(first.type, count, 1.5 * dims.at(-1)!);
  if (op === "Exp" || op === "Log") return count * 3 * NS;
  if (!op.endsWith("MatMul")) return broadcastSeconds(first.type, count, spanOf(node));
  const [m, n] = dims.slice(-2);
  const [transA, transB] = [attributes.transA === 1, attributes.transB === 1];
  const k = first.dims!.at(transA ? -2 : -1)!;
  const prepacked = second.constant && second.dims!.length === 2;
  return matMulSeconds(first.type, { batch: count / (m * n), m, k, n, transA, transB, prepacked });
}

/** How many neighbouring elements a copying or element-wise node handles at once. */
function spanOf({ op, inputs, output }: GraphNode): number {
  const count = countOf(output);
  if (op === "Slice" || op === "Pad" || op === "Concat")
    return countOf(op === "Slice" ? output : inputs[0]) / output.dims![0];
  return inputs.every((input) => countOf(input) === count || countOf(input) === 1) ? count : output.dims!.at(-1)!;
}

function roundUp(size: number, multiple: number): number {
  return Math.ceil(size / multiple) * multiple;
}
