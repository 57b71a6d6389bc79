import type { Command } from "commander";
import { listBackends } from "../api/backends.js";
import { print } from "./print.js";

export function addBackends(program: Command): void {
  program
    .command("backends")
    .description("list the backends that work here, and why the others do not")
    .option("--json", "print a list of { name, available, reason?, detail? }")
    .addHelpText("after", "\nExample:\n  einpath backends --json")
    .action(async ({ json }: { json?: boolean }) => {
      const backends = await listBackends();
      const rows = backends.map(
        ({ name, reason, detail }) =>
          `${name.padEnd(13)}${reason ? `unavailable: ${reason}` : detail ? `available: ${detail}` : "available"}`,
      );
      await print(`${json ? JSON.stringify(backends) : rows.join("\n")}\n`);
    });
}
