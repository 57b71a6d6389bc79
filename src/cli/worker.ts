import { once } from "node:events";
import type { Command } from "commander";
import { startWorker } from "../runners/bullmq/worker.js";
import { backendFlag, redisFlag, redisUrlOf, threadsFlag } from "./flags.js";
import { log } from "./progress.js";

const EXAMPLES = `
Examples:
  einpath worker --redis redis://localhost:6379
  einpath worker --redis redis://localhost:6379 --threads 1 --backend wasm

Ctrl-C finishes the batch in hand, and then exits with 0.`;

export function addWorker(program: Command, signal: AbortSignal): void {
  program
    .command("worker")
    .description("run slices for run --redis, until stopped")
    .addOption(redisFlag("the Redis server that holds the jobs"))
    .addOption(backendFlag())
    .addOption(threadsFlag())
    .addHelpText("after", EXAMPLES)
    .action(async ({ redis, backend, threads }: { redis?: string | true; backend?: string; threads?: number }) => {
      const worker = await startWorker({ url: redisUrlOf(redis), backend, threads, log });
      if (!signal.aborted) await once(signal, "abort");
      log("Stopping.");
      await worker.close();
    });
}
