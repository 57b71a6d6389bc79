// Times importing the package and making a first call, each in a new process.
// Usage: node bench/start.js [ENTRY ...], where an entry is the file of another build, to compare with.
import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";

const ROUNDS = 21;
const entries = [import.meta.resolve("einpath"), ...process.argv.slice(2).map((file) => pathToFileURL(file).href)];

const programOf = (entry) => `
  const start = performance.now();
  const { contract } = await import(${JSON.stringify(entry)});
  const imported = performance.now();
  const { data } = contract("ij,jk->ik", [[1, 2], [3, 4]], [[5], [6]]);
  const called = performance.now();
  if (String(data) !== "17,39") throw new Error("The result is " + data);
  console.log(JSON.stringify([imported - start, called - imported, called - start]));`;

// The builds take turns, so that they meet the same noise.
const rounds = Array.from({ length: ROUNDS }, () =>
  entries.map((entry) => JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", programOf(entry)]))),
);
console.log("| median, in ms | import | first call | both |\n| --- | --- | --- | --- |");
entries.forEach((_, at) => {
  const medians = [0, 1, 2].map((part) => rounds.map((round) => round[at][part]).sort((x, y) => x - y)[ROUNDS >> 1]);
  console.log(
    `| ${at > 0 ? process.argv[at + 1] : "this build"} | ${medians.map((ms) => ms.toFixed(1)).join(" | ")} |`,
  );
});
