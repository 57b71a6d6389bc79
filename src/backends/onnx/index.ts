import type { Dense } from "../../core/dense.js";
import { partsOf } from "../../core/dtype.js";
import { EinpathError } from "../../core/errors.js";
import type { Program } from "../../program/program.js";
import type { Backend, Traits } from "../backend.js";
import { CPU, CUDA, WEBGPU, type Device } from "./devices.js";
import { onnxExecutable } from "./executable.js";
import { deviceUnavailable, installedCpu } from "./runtime.js";
import { refusalOf } from "./support.js";

export type OnnxName = "onnx" | "onnx-cpu" | "onnx-cuda" | "onnx-webgpu";

/** The device that each backend cannot do without. */
const DEVICES: Readonly<Record<OnnxName, Device>> = {
  onnx: CPU,
  "onnx-cpu": CPU,
  "onnx-cuda": CUDA,
  "onnx-webgpu": WEBGPU,
};

const TRAITS: Traits = {
  speed: ({ dtype, semiring }) => (semiring.add === "logAddExp" ? 5e7 : 2e10 / partsOf(dtype) ** 2),
  isThreaded: () => true,
  copies: 2,
  holdsInputs: true,
};

const backends = new Map<OnnxName, Backend<Dense>>();

export function onnxBackend(name: OnnxName): Backend<Dense> {
  if (!backends.has(name)) backends.set(name, createBackend(name));
  return backends.get(name)!;
}

/** Why a backend cannot run on this machine, if it cannot. */
export function onnxUnavailable(name: OnnxName): Promise<string | undefined> {
  return deviceUnavailable(DEVICES[name]);
}

function createBackend(name: OnnxName): Backend<Dense> {
  return {
    name,
    async: true,
    traits: TRAITS,
    load: (tensor) => tensor,
    read: (value) => value,
    compile(program, constants) {
      const refusal = refusalOf(program, DEVICES[name]);
      if (refusal) throw new EinpathError("unsupported", `The "${name}" backend ${refusal}.`);
      return onnxExecutable(program, constants, () => findDevice(name, program));
    },
  };
}

async function findDevice(name: OnnxName, program: Program): Promise<Device> {
  const reason = await onnxUnavailable(name);
  if (reason) throw new EinpathError("backend", `The "${name}" backend cannot run: ${reason}`);
  const triesCuda = name === "onnx" && refusalOf(program, CUDA) === undefined;
  if (triesCuda && (await deviceUnavailable(CUDA)) === undefined) return CUDA;
  return DEVICES[name] === CPU ? installedCpu() : DEVICES[name];
}
