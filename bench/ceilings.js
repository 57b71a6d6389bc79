// Measures what this machine allows, and how near a backend's kernels come. Prints Markdown.
// Usage: node bench/ceilings.js [--backend wasm] [kernels] [threads] [semirings] [dtypes] [memory] [scaling] [latency]
import { execFileSync } from "node:child_process";
import { availableParallelism, cpus } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { contract, contractAsync, contractPath, listBackends } from "einpath";
import { ceilingsOf } from "./lib/ceilings.js";
import { race } from "./lib/race.js";
import { operandsOf, product } from "./lib/workloads.js";

const { values: flags, positionals: asked } = parseArgs({
  allowPositionals: true,
  options: { backend: { type: "string", default: "native" }, peak: { type: "string" } },
});
const { backend } = flags;

const BYTES = { float32: 4, float64: 8, complex64: 8, complex128: 16 };

function workload(dtype, equation, sizes) {
  const terms = equation.split("->")[0].split(",");
  return { equation, dtype, sizes, shapes: terms.map((term) => [...term].map((label) => sizes[label])) };
}

/** A call of `contract` whose last element has been checked against the js backend on a slice of the operands. */
function checkedCall(work, options = {}) {
  const operands = operandsOf(work);
  const call = () => contract(work.equation, ...operands, { backend, ...options });
  const [inputs, output] = work.equation.split("->");
  const slices = inputs.split(",").map((term, t) => {
    const { data, shape, dtype } = operands[t];
    const stride = shape.map((_, axis) => product(shape.slice(axis + 1)));
    const kept = shape.map((size, axis) => (output.includes(term[axis]) ? 1 : size));
    const offset = shape.reduce((sum, size, axis) => sum + (size - kept[axis]) * stride[axis], 0);
    return { data, dtype, shape: kept, stride, offset };
  });
  const expected = contract(work.equation, ...slices, { ...options, backend: "js" }).data.at(-1);
  const actual = call().data.at(-1);
  if (!(Math.abs(actual / expected - 1) < 1e-3)) throw new Error(`${work.equation} gave ${actual}, not ${expected}.`);
  return call;
}

function table(title, head, rows) {
  console.log(`\n### ${title}\n`);
  for (const row of [head, head.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}
const ms = (seconds) => `${(1000 * seconds).toPrecision(3)} ms`;
const percent = (share) => `${Math.round(100 * share)}%`;
const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;

const square = (dtype, n) => workload(dtype, "ij,jk->ik", { i: n, j: n, k: n });

async function kernels() {
  const ceilings = await ceilingsOf((await listBackends()).find(({ name }) => name === backend));
  const cases = {
    "square product": square("float32", 1024),
    "square product, double": square("float64", 768),
    "complex product": square("complex128", 512),
    "skinny product": workload("float32", "ij,jk->ik", { i: 200000, j: 32, k: 16 }),
    "permuted product": workload("float64", "aebd,ce->dcba", { a: 36, b: 36, c: 36, d: 36, e: 36 }),
    "matrix-vector": workload("float32", "ij,j->i", { i: 4000, j: 4000 }),
    "vector-matrix": workload("float32", "i,ij->j", { i: 4000, j: 4000 }),
    dot: workload("float64", "i,i->", { i: 4e6 }),
    outer: workload("float32", "i,j->ij", { i: 2000, j: 2000 }),
    "element-wise": workload("float32", "i,i->i", { i: 4e6 }),
    "tiny batches": workload("float32", "nij,njk->nik", { n: 250000, i: 4, j: 4, k: 4 }),
    "row sums": workload("float32", "ij->i", { i: 4000, j: 4000 }),
    "column sums": workload("float32", "ij->j", { i: 4000, j: 4000 }),
    transpose: workload("float32", "ij->ji", { i: 2048, j: 2048 }),
    "rank-22 permutation": workload(
      "float32",
      "abcdefghijklmnopqrstuv->kbvhoeqjasdmufrclpgtin",
      new Proxy({}, { get: () => 2 }),
    ),
  };
  const rows = Object.entries(cases).map(([name, work]) => {
    const [alone, together] = race([checkedCall(work, { threads: 1 }), checkedCall(work)], 0.4);
    const [inputs, output] = work.equation.split("->");
    const countOf = (labels) => product([...new Set(labels)].map((label) => work.sizes[label] ?? 1));
    const turns = inputs.includes(",") ? countOf(inputs.replace(",", "")) : 0;
    const singles = (turns * BYTES[work.dtype] * (work.dtype.startsWith("complex") ? 2 : 1)) / 4;
    const bytes = [...inputs.split(","), output].reduce((sum, term) => sum + countOf(term) * BYTES[work.dtype], 0);
    const shares = [singles / ceilings.multiplyAdds / alone, bytes / ceilings.bytes / alone].map(percent);
    return [name, `\`${work.equation}\``, work.dtype, ms(alone), ...shares, ms(together)];
  });
  const head = ["kernel", "equation", "dtype", "1 thread", "of arithmetic", "of bandwidth", "all threads"];
  table("Kernels against one thread's ceilings", head, rows);
  console.log(
    `\nArithmetic: ${((2 * ceilings.multiplyAdds) / 1e9).toFixed(1)} GFLOP/s in float32, half that in float64.`,
  );
  console.log(`Bandwidth: ${(ceilings.bytes / 1e9).toFixed(1)} GB/s. Times are whole calls, the new result included.`);
}

function threads() {
  const work = square("float32", 1024);
  const [one, two] = race(
    [1, 2].map((threads) => checkedCall(work, { threads })),
    2,
  );
  const [js] = race([checkedCall(work, { backend: "js" })], 0);
  table(
    "A float32 1024³ product",
    ["js", "1 thread", "2 threads", "1 thread over 2", "js over 1 thread", "js over 2"],
    [[ms(js), ms(one), ms(two), ...[one / two, js / one, js / two].map((ratio) => ratio.toFixed(2))]],
  );
}

function semirings() {
  const names = ["sum-product", "max-plus", "min-plus", "max-product", "log-sum-exp"];
  const rows = ["float32", "float64"].map((dtype) => {
    const times = race(
      names.map((semiring) => checkedCall(square(dtype, 512), { semiring })),
      1.5,
    );
    return [dtype, ...times.map((time) => `${ms(time)} (${(time / times[0]).toFixed(2)})`)];
  });
  table("A 512³ product in each semiring, and its time over the ordinary one", ["dtype", ...names], rows);
}

/** Sparse ones and zeros, whose sums are exact in every dtype. */
function dtypes() {
  const size = 400;
  const ones = Float64Array.from({ length: size * size }, (_, at) => +((at * 7919) % 1009 < 50));
  const names = ["float32", "float64", "int32", "int64", "bool"];
  const calls = names.map((dtype) => {
    const operand = contract("ij->ij", { data: ones, shape: [size, size] }, { dtype });
    const call = (options) => contract("ij,jk->ik", operand, operand, options);
    if (`${call({ backend }).data}` !== `${call({ backend: "js" }).data}`) throw new Error(`${dtype} is wrong.`);
    return () => call({ backend });
  });
  table(`A ${size}³ product in each dtype`, names, [race(calls).map(ms)]);
}

const MEMORY_CASES = [
  workload("float64", "i,ij,ij->j", { i: 10000, j: 4000 }),
  workload("float32", "ij,j->i", { i: 10000, j: 10000 }),
  workload("float64", "ij->ji", { i: 5000, j: 5000 }),
  workload("float64", "pi,qj,ijkl,rk,sl->pqrs", new Proxy({}, { get: () => 64 })),
  workload("float32", "ab,ac,ad,bc,bd,cd->", new Proxy({}, { get: () => 300 })),
];

/** Runs in a process of its own, because a process's peak never falls. */
function printPeak(index) {
  const work = MEMORY_CASES[index];
  const operands = operandsOf(work);
  const before = process.memoryUsage.rss();
  const { data } = contract(work.equation, ...operands, { backend, optimize: "optimal" });
  if (!data.every(Number.isFinite)) throw new Error(`${work.equation} is not finite.`);
  console.log(JSON.stringify({ added: 1024 * process.resourceUsage().maxRSS - before, result: data.byteLength }));
}

function memory() {
  const rows = MEMORY_CASES.map(({ equation, shapes, dtype }, index) => {
    const { added, result } = JSON.parse(
      execFileSync(process.execPath, [fileURLToPath(import.meta.url), "--backend", backend, "--peak", `${index}`]),
    );
    const peak = contractPath(equation, shapes, { optimize: "optimal" }).peakSize * BYTES[dtype];
    const operands = shapes.reduce((sum, shape) => sum + product(shape) * BYTES[dtype], 0);
    return [`\`${equation}\``, ...[operands, result, peak, added].map(megabytes)];
  });
  table("Memory", ["equation", "operands", "result", "the plan's peakSize", "peak above the operands"], rows);
}

function scaling() {
  const cases = [
    ["float32", "ij,jk->ik", { i: 1024, j: 1024, k: 1024 }, "i"],
    ["float32", "ij,j->i", { i: 4096, j: 4096 }, "i"],
    ["float32", "bhqk,bkhd->bqhd", { b: 4, h: 8, q: 256, k: 256, d: 64 }, "k"],
    ["float64", "nij,nj->ni", { n: 500000, i: 3, j: 3 }, "n"],
    ["float64", "ab,bcd,ce,df->aef", { a: 60, b: 60, c: 60, d: 60, e: 60, f: 60 }, "a"],
  ];
  const rows = cases.map(([dtype, equation, sizes, grown]) => {
    const pair = [sizes, { ...sizes, [grown]: 10 * sizes[grown] }].map((sizes) => workload(dtype, equation, sizes));
    const [usual, large] = pair.map((work) => race([checkedCall(work)], 0.3)[0]);
    const costs = pair.map(({ shapes }) => contractPath(equation, shapes).cost);
    return [
      `\`${equation}\``,
      grown,
      ms(usual),
      ms(large),
      (large / usual).toFixed(1),
      (costs[1] / costs[0]).toFixed(1),
    ];
  });
  table(
    "One label ten times as long",
    ["equation", "label", "usual", "large", "ratio of times", "ratio of costs"],
    rows,
  );
}

/** How long a timer that is due at once has to wait, while long asynchronous calls run. */
async function latency() {
  const cases = [
    ["one 4096³ product", square("float32", 4096), 1],
    ["a four-index transform", MEMORY_CASES[3], 1],
    ["100 overlapping 700³ products", square("float32", 700), 100],
  ];
  const rows = [];
  for (const [name, work, count] of cases) {
    const [expected, operands] = [checkedCall(work)().data.at(-1), operandsOf(work)];
    const gaps = [];
    for (let round = 0; round < 4; round++) {
      const calls = Array.from({ length: count }, () => contractAsync(work.equation, ...operands, { backend }));
      let last = performance.now();
      const timer = setInterval(() => round > 0 && gaps.push(-(last - (last = performance.now())) / 1000), 0);
      const results = await Promise.all(calls).finally(() => clearInterval(timer));
      if (results.some(({ data }) => data.at(-1) !== expected)) throw new Error(`${name} is wrong.`);
    }
    gaps.sort((x, y) => x - y);
    rows.push([
      name,
      ...[0.5, 0.99, 1].map((share) => (gaps.length ? ms(gaps[Math.floor(share * (gaps.length - 1))]) : "-")),
    ]);
  }
  table("Time between turns of the event loop", ["work", "median", "99th percentile", "longest"], rows);
}

const SECTIONS = { kernels, threads, semirings, dtypes, memory, scaling, latency };
if (flags.peak) printPeak(flags.peak);
else if (!asked.every((name) => Object.hasOwn(SECTIONS, name))) {
  console.error(`The sections are ${Object.keys(SECTIONS).join(", ")}.`);
  process.exitCode = 1;
} else {
  console.log(`${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, Node ${process.versions.node}.`);
  for (const name of asked.length > 0 ? asked : Object.keys(SECTIONS)) await SECTIONS[name]();
}
