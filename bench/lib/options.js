import { delimiter } from "node:path";
import { parseArgs } from "node:util";

const USAGE = `Usage: npm run bench -- [SUITE ...] [options]

Times whole warm calls beside NumPy, PyTorch and jax-js, and checks the value of every result.
A SUITE is "basic" (the default), "shuffled" (random pairwise cases), or a .jsonl file with one
{ name, equation, shapes, dtype, path? } a line.

  --backends LIST    sync (contract with defaults), auto (contractAsync with defaults), or backends' names.
                     Default: sync,auto
  --threads LIST     A column for each count. NumPy and PyTorch get the largest. Default: every core
  --filter REGEXP    Only the cases whose names match
  --every N[:K]      Only every Nth case, from the Kth (counted from 0)
  --time SECONDS     Spent on the warm calls of each case by each library. Default: 0.1
  --seed N           Draws another "shuffled" suite. Default: 0
  --json FILE        Also writes every figure to FILE
  --python PROGRAM   May be repeated; each library comes from the first that has it.
                     Default: those in EINPATH_PYTHONS, separated as in PATH, or else python3
  --jax-node PROGRAM Node 24 or later, to run jax-js
  --no-peers         Starts no peer, and checks the backends against one another
  --no-cut-off       Times NumPy in full even where it is far slower than PyTorch
  --both-orders      NumPy and PyTorch also try two operands the other way round, which can save a copy
  --save-peers FILE  Adds the peers' times and values to FILE (with --backends none, times only them)
  --reuse-peers FILE Takes the peers' times and values from FILE: for tuning, not for published figures`;

function numberOf(flag, text, isValid) {
  if (text.trim() === "" || !isValid(Number(text))) throw new Error(`--${flag} cannot be "${text}". Try --help.`);
  return Number(text);
}

const isIndex = (value) => Number.isInteger(value) && value >= 0;
const isCount = (value) => Number.isInteger(value) && value >= 1;

export function readOptions() {
  const strings = "backends threads filter every time seed json jax-node save-peers reuse-peers".split(" ");
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      ...Object.fromEntries(strings.map((name) => [name, { type: "string" }])),
      ...Object.fromEntries(
        ["help", "no-peers", "no-cut-off", "both-orders"].map((name) => [name, { type: "boolean" }]),
      ),
      python: { type: "string", multiple: true },
    },
  });
  if (values.help) {
    console.log(USAGE);
    process.exit(0);
  }
  const backends = values.backends ?? "sync,auto";
  const [every, from = "0"] = (values.every ?? "1").split(":");
  return {
    suites: positionals.length > 0 ? positionals : ["basic"],
    backends: backends === "none" ? [] : backends.split(","),
    threads: values.threads?.split(",").map((count) => numberOf("threads", count, isCount)),
    filter: new RegExp(values.filter ?? ""),
    every: numberOf("every", every, isCount),
    from: numberOf("every", from, isIndex),
    budget: numberOf("time", values.time ?? "0.1", (seconds) => seconds >= 0 && seconds <= 60),
    seed: numberOf("seed", values.seed ?? "0", isIndex),
    json: values.json,
    pythons: values.python ?? (process.env.EINPATH_PYTHONS || "python3").split(delimiter),
    jaxNode: values["jax-node"],
    livePeers: !values["no-peers"] && !values["reuse-peers"],
    cutOff: !values["no-cut-off"],
    bothOrders: Boolean(values["both-orders"]),
    savePeers: values["save-peers"],
    reusePeers: values["reuse-peers"],
  };
}
