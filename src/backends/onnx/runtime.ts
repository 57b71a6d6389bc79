// Opens and runs ONNX Runtime sessions, and finds out which devices work.
import { importOnnxRuntime, type OnnxRuntime, type SessionOptions } from "#platform/onnx";
import type { Data } from "../../core/dtype.js";
import { messageOf } from "../../core/errors.js";
import { gainsFromSpinning } from "./cost.js";
import { CPU, type Device } from "./devices.js";
import { encodeModel } from "./encode.js";
import { Graph } from "./graph.js";

/** A graph that is ready to run. */
export interface Session {
  /** Reads the inputs in place, some time after the call. The results are new arrays. */
  run(inputs: readonly Data[]): Promise<Data[]>;
  release(): Promise<void>;
}

const FATAL = 4;

let loading: Promise<OnnxRuntime> | undefined;
const probes = new Map<Device, Promise<string | undefined>>();

function loadRuntime(): Promise<OnnxRuntime> {
  return (loading ??= importOnnxRuntime().then((ort) => {
    // Failures reach the caller as errors, so the runtime need not print them too. A level that was chosen stays.
    if (ort.env.logLevel === "warning") ort.env.logLevel = "fatal";
    return ort;
  }));
}

export async function openSession(graph: Graph, device: Device, threads: number): Promise<Session> {
  const { InferenceSession, Tensor } = await loadRuntime();
  const session = await InferenceSession.create(encodeModel(graph), sessionOptions(graph, device, threads));
  // Only these are kept, so that an idle session does not hold the graph or a caller's constants.
  const { inputs, outputs } = graph;
  return {
    async run(arrays) {
      const feeds = inputs.map(({ name, type, dims }, at) => [name, new Tensor(type, readable(arrays[at]), dims)]);
      const results = await session.run(Object.fromEntries(feeds));
      return outputs.map(({ name }) => results[name].data as Data);
    },
    release: () => session.release(),
  };
}

export function sessionOptions(graph: Graph, device: Device, threads: number): SessionOptions {
  const constants = graph.initializers.filter(({ external }) => external);
  return {
    executionProviders: [device.provider],
    // "basic" lays constants out once. Higher levels fuse nodes into ones that give wrong values.
    graphOptimizationLevel: constants.length > 0 ? "basic" : "disabled",
    intraOpNumThreads: threads,
    // With this on, the second run would take a second copy of the intermediates' memory.
    enableMemPattern: false,
    logSeverityLevel: FATAL,
    externalData: constants.map(({ edge, data }) => ({ path: edge.name, data: asBytes(readable(data)) })),
    extra: {
      session: {
        // Left alone, each pool thread burns a core for 50 ms after every run.
        force_spinning_stop: "1",
        intra_op: { allow_spinning: threads > 1 && gainsFromSpinning(graph) ? "1" : "0" },
        ...(device === CPU ? {} : { disable_cpu_ep_fallback: "1" }),
      },
      // It would join Transposes that were split to stay within a device's limits, or to run faster.
      optimization: { disable_specified_optimizers: "TransposeOptimizer" },
    },
  };
}

/** Why a device cannot be used, if it cannot. Each device is tried once. */
export function deviceUnavailable(device: Device): Promise<string | undefined> {
  if (!probes.has(device))
    probes.set(
      device,
      probe(device).then(() => undefined, messageOf),
    );
  return probes.get(device)!;
}

/** The runtime lists the providers that it was built with, working or not, so only a product tells. */
async function probe(device: Device): Promise<void> {
  await loadRuntime();
  if (device === CPU) return;
  const isRight = await squaresRight(device).catch((cause) => {
    // A failed assertion starts with the C++ source location.
    const reason = messageOf(cause)
      .replace(/^.* was false\. /, "")
      .trim();
    throw new Error(`ONNX Runtime could not start its ${device.provider} provider: ${reason}`);
  });
  if (!isRight) throw new Error(`ONNX Runtime's ${device.provider} provider got a 2 × 2 product wrong.`);
}

async function squaresRight(device: Device): Promise<boolean> {
  const graph = new Graph();
  const matrix = graph.view(graph.input("float32"), [2, 2]);
  graph.outputs.push(graph.apply("MatMul", [matrix, matrix], [2, 2]));
  const session = await openSession(graph, device, 1);
  const [square] = await session.run([Float32Array.of(1, 2, 3, 4)]).finally(session.release);
  return square.join() === "7,10,15,22";
}

/** Bool goes in as float32, since ONNX has no bool products. On Node 20 the runtime refuses shared memory. */
function readable(data: Data): Data {
  if (data.BYTES_PER_ELEMENT === 1) return new Float32Array(data as Uint8Array);
  return Object.prototype.toString.call(data.buffer) === "[object SharedArrayBuffer]" ? data.slice() : data;
}

function asBytes(data: Data): Uint8Array {
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}
