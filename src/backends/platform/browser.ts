import type { Entry, PlatformEntries } from "../entry.js";

const ABSENT: Entry = { status: () => ({ reason: "it needs Node, and this is einpath's browser build." }) };

export const PLATFORM_ENTRIES: PlatformEntries = {
  native: ABSENT,
  onnx: ABSENT,
  "onnx-cpu": ABSENT,
  "onnx-cuda": ABSENT,
  "onnx-webgpu": ABSENT,
};
