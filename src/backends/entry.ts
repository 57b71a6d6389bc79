import type { Dense } from "../core/dense.js";
import type { Backend } from "./backend.js";

/** Whether a backend can run on this machine. */
export interface Status {
  /** Why it cannot. */
  readonly reason?: string;
  /** What it runs on, if it can. */
  readonly detail?: string;
}

/** One row of the registry. */
export type Entry =
  | {
      readonly sync: Backend<Dense>;
      /** What an asynchronous call uses in its place. */
      readonly async?: Backend<Dense>;
      status(): Status;
    }
  | { readonly sync?: undefined; readonly async: Backend<Dense>; status(): Promise<Status> }
  | { readonly sync?: undefined; readonly async?: undefined; status(): Status };

/** The backends that only Node has. A browser's bundle holds none of their code. */
export type PlatformEntries = Readonly<Record<"native" | "onnx" | "onnx-cpu" | "onnx-cuda" | "onnx-webgpu", Entry>>;
