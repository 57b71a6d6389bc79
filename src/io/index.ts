export { readNpz } from "./npz.js";
export { readSafetensors } from "./safetensors.js";
export { createNpy, writeNpy } from "./sink.js";
export { openNpy, readNpy } from "./source.js";
