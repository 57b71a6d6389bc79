import type { Entry, PlatformEntries } from "../entry.js";
import { NATIVE } from "../native/index.js";
import { onnxBackend, onnxUnavailable, type OnnxName } from "../onnx/index.js";

function onnx(name: OnnxName): Entry {
  return { async: onnxBackend(name), status: async () => ({ reason: await onnxUnavailable(name) }) };
}

export const PLATFORM_ENTRIES: PlatformEntries = {
  native: NATIVE,
  onnx: onnx("onnx"),
  "onnx-cpu": onnx("onnx-cpu"),
  "onnx-cuda": onnx("onnx-cuda"),
  "onnx-webgpu": onnx("onnx-webgpu"),
};
