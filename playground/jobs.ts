import type { PlanJson } from "einpath";
import type { Fields } from "./examples.js";

export const OPTIMIZERS = ["auto", "left to right", "greedy", "random-greedy", "dp", "anneal", "partition", "hyper"];

export interface RunSettings {
  readonly plan: PlanJson;
  readonly fill: "random" | "ones" | "counting";
  readonly backend: "auto" | "wasm" | "js";
}

/** Compare the optimisers on the fields or, with `run`, contract. */
export interface Job {
  readonly fields: Fields;
  readonly run?: RunSettings;
}

export interface Found {
  readonly kind: "found";
  readonly optimizer: string;
  readonly plan: PlanJson;
  readonly log2Cost: number;
  readonly log2Size: number;
  readonly milliseconds: number;
  readonly html: string;
}

export type Reply =
  | Found
  | { readonly kind: "gave up"; readonly optimizer: string; readonly message: string }
  | { readonly kind: "result"; readonly text: string; readonly backend: string; readonly milliseconds: number }
  | { readonly kind: "error"; readonly field: "equation" | "shapes" | "limit" | "run"; readonly message: string };

/** Each job has a worker to itself, so the page stays responsive and can end it at any moment. Returns that ending. */
export function startJob(job: Job, onReply: (reply: Reply) => void): () => void {
  const worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => onReply(data);
  worker.onerror = ({ message = "The worker could not start." }) =>
    onReply({ kind: "error", field: job.run ? "run" : "equation", message });
  worker.postMessage(job);
  return () => worker.terminate();
}
