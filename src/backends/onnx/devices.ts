import { DTYPES, type DType } from "../../core/dtype.js";
import type { ElementType } from "./graph.js";

/** An execution provider, and what a graph may ask of it. */
export interface Device {
  readonly provider: "cpu" | "cuda" | "webgpu";
  readonly dtypes: readonly DType[];
  /** The most axes that one node may see. */
  readonly maxRank: number;
  /** The types that it has FusedMatMul for, which reads a matrix transposed in place. */
  readonly transposedProducts: readonly ElementType[];
}

export const CPU: Device = {
  provider: "cpu",
  dtypes: DTYPES,
  maxRank: Infinity,
  transposedProducts: ["float32", "float64"],
};

const CPU_BEFORE_1_26: Device = { ...CPU, transposedProducts: ["float32"] };

/** The CPU provider of a version of onnxruntime-node. */
export function cpuOf(version: string): Device {
  return Number(version.split(".")[1]) < 26 ? CPU_BEFORE_1_26 : CPU;
}

// Neither GPU provider multiplies integer matrices. Bool is computed in float32 everywhere.
export const CUDA: Device = {
  provider: "cuda",
  dtypes: ["float32", "float64", "complex64", "complex128", "bool"],
  maxRank: 8,
  transposedProducts: ["float32", "float64"],
};

export const WEBGPU: Device = {
  provider: "webgpu",
  dtypes: ["float32", "complex64", "bool"],
  maxRank: Infinity,
  transposedProducts: [],
};
