import { coreCount } from "#platform/threads";
import type { Dense } from "../../core/dense.js";
import type { Data, DType } from "../../core/dtype.js";
import { EinpathError, messageOf } from "../../core/errors.js";
import type { BuiltinSemiring } from "../../core/semiring.js";
import { labelsOf, type Program } from "../../program/program.js";
import type { Executable } from "../backend.js";
import { gainsFromThreads } from "./cost.js";
import type { Device } from "./devices.js";
import { bytesIn, type OnnxGraph } from "./graph.js";
import { lowerForOnnx } from "./lower.js";
import { openSession } from "./runtime.js";
import { closeSession, withSession, type Blueprint } from "./sessions.js";

let constantSets = 0;

/** A program as a session, opened on the first run. `findDevice` rejects if there is none to run on. */
export function onnxExecutable(
  program: Program,
  constants: ReadonlyMap<number, Dense> | undefined,
  findDevice: () => Promise<Device>,
): Executable<Dense> {
  const { dtype, outputs, sizes } = program;
  const shapes = outputs.map((value) => labelsOf(program, value).map((label) => sizes[label]));
  // Equal programs share a session, unless it holds constants.
  const identity = constants?.size ? `constants ${constantSets++}` : describeProgram(program);
  const keys = new Map<number, string>();
  let running = 0;
  let disposed = false;
  const closeIfIdle = (): void => {
    if (disposed && running === 0) keys.forEach(closeSession);
  };

  return {
    async run(inputs, { threads = Infinity, signal }) {
      running++;
      try {
        const device = await findDevice();
        signal?.throwIfAborted();
        const limit = Math.min(threads, coreCount());
        if (!keys.has(limit)) keys.set(limit, `${device.provider} ${limit} ${identity}`);
        const results = await withSession(
          keys.get(limit)!,
          () => blueprintOf(lowerForOnnx(program, device, constants), device, limit),
          (session) => session.run(inputs.map((input) => input.data)),
        ).catch((cause) => {
          throw new EinpathError("backend", `ONNX Runtime failed on ${device.provider}: ${messageOf(cause)}`, {
            cause,
          });
        });
        // A run cannot be interrupted, so a signal is heard only before and after it.
        signal?.throwIfAborted();
        return results.map((data, at) => ({ data: resultData(data, dtype), shape: shapes[at], dtype }));
      } finally {
        running--;
        closeIfIdle();
      }
    },
    dispose() {
      disposed = true;
      closeIfIdle();
    },
  };
}

export function resultData(data: Data, dtype: DType): Data {
  return dtype === "bool" ? new Uint8Array(data as Float32Array) : data;
}

function describeProgram({ dtype, semiring, sizes, inputs, steps, outputs }: Program): string {
  const stepLists = steps.map(({ args, labels }) => [args, labels]);
  return JSON.stringify([dtype, (semiring as BuiltinSemiring).add, sizes, inputs, stepLists, outputs]);
}

function blueprintOf(graph: OnnxGraph, device: Device, threadLimit: number): Blueprint {
  const threads = device.provider === "cpu" && gainsFromThreads(graph) ? threadLimit : 1;
  return { threads, bytes: heldBytes(graph), open: () => openSession(graph, device, threads) };
}

/** About what a session keeps between runs: its constants, its nodes, and an arena of twice its largest node. */
function heldBytes({ constants, initializers, nodes }: OnnxGraph): number {
  const arrays = [...constants.values(), ...initializers.map(({ data }) => data)];
  const constant = arrays.reduce((total, data) => total + data.byteLength, 0);
  const largest = nodes.reduce((most, { op, output }) => Math.max(most, op === "Reshape" ? 0 : bytesIn(output)), 0);
  return 2 * constant + 4096 * nodes.length + 2 * largest;
}
