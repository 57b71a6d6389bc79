// What a cache and constants save, what a new size and gradients cost, and reductions beside NumPy. Prints Markdown.
// Usage: node bench/features.js [cache] [constants] [sizes] [gradient] [reduce]    (NumPy: the first of EINPATH_PYTHONS)
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { delimiter } from "node:path";
import { fileURLToPath } from "node:url";
import {
  contract,
  contractExpression,
  gradient,
  reduce,
  reduceAsync,
  sharedIntermediates,
  subarray,
  tensor,
} from "einpath";
import { measure, settle } from "./lib/measure.js";

const timeOf = async (call, budget = 0.7) => (await settle(), (await measure(call, budget)).best);
const ms = (seconds) => `${(1000 * seconds).toPrecision(3)} ms`;
const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const heading = (...cells) => (console.log(), row(...cells), row(...cells.map(() => "---")));

function filled(shape, dtype, scale = 1, seed = 0) {
  const data = new (dtype === "float32" ? Float32Array : Float64Array)(shape.reduce((a, b) => a * b, 1));
  for (let i = 0; i < data.length; i++) data[i] = scale * (0.5 + ((7919 * i + 104729 * seed) % 1009) / 1009);
  return { data, shape, dtype };
}

function assertClose(actual, expected, tolerance) {
  expected.forEach((value, i) =>
    assert.ok(Math.abs(actual[i] - value) <= tolerance * Math.abs(value), `${actual[i]} is not ${value}`),
  );
}

const SITES = 50;

/** ⟨ψ|ψ⟩ for a matrix product state, with an operator at one site if `at` is given. */
function sandwich(state, operator, at) {
  const bonds = (side, site) =>
    [`${side}${site}`, `${side}${site + 1}`].map((bond) => bond.replace(/^.(0|50)$/, "edge$1"));
  const inputs = state.flatMap((_, site) => [
    [...bonds("k", site), `s${site}`],
    [...bonds("b", site), site === at ? "t" : `s${site}`],
  ]);
  const operands = state.flatMap((site) => [site, site]);
  if (at === undefined) return [{ inputs, output: [] }, ...operands];
  return [{ inputs: [...inputs, [`s${at}`, "t"]], output: [] }, ...operands, operator];
}

const stateOf = (bond) =>
  Array.from({ length: SITES }, (_, site) =>
    filled([site === 0 ? 1 : bond, site === SITES - 1 ? 1 : bond, 2], "float64", 0.7 / bond, site),
  );

/** Sweeps in from both ends to the operator's site, so that neighbouring sites' paths agree but for a few steps. */
function inwardPath(at) {
  const alive = Array.from({ length: 2 * SITES + 1 }, (_, node) => node);
  const path = [];
  const join = (a, b) => {
    path.push([alive.indexOf(a), alive.indexOf(b)]);
    for (const node of [a, b]) alive.splice(alive.indexOf(node), 1);
    alive.push(2 * SITES + path.length);
    return alive.at(-1);
  };
  const left = Array.from({ length: 2 * at }, (_, node) => node);
  const right = Array.from({ length: 2 * (SITES - 1 - at) }, (_, k) => 2 * SITES - 1 - k);
  const middle = [...left, 2 * at, 2 * SITES, 2 * at + 1].reduce(join);
  if (right.length > 0) join(middle, right.reduce(join));
  return path;
}

const SECTIONS = {
  async cache() {
    heading("50 single-site expectation values", "Without a cache", "With a new cache", "Gain");
    const operator = tensor([
      [1, 0.3],
      [0.3, -0.5],
    ]);
    for (const bond of [32, 64]) {
      const state = stateOf(bond);
      const calls = state.map((_, at) => sandwich(state, operator, at));
      for (const [name, pathFor] of [
        ["paths that sweep inwards", inwardPath],
        ["default paths", () => undefined],
      ]) {
        const paths = state.map((_, at) => pathFor(at));
        const all = (cache) =>
          tensor(calls.map((call, at) => contract(...call, { optimize: paths[at], cache }).item()));
        assertClose(all(sharedIntermediates()).data, all().data, 1e-9);
        const [plain, shared] = [await timeOf(() => all()), await timeOf(() => all(sharedIntermediates()))];
        row(`bond ${bond}, ${name}`, ms(plain), ms(shared), `${(plain / shared).toFixed(1)}×`);
      }
    }
  },

  async constants() {
    heading("Low-rank layer, float32", "Without constants", "With constants", "Gain");
    for (const [batch, width, rank] of [
      [1, 4096, 16],
      [8, 768, 16],
      [64, 768, 16],
    ]) {
      const [x, ...weights] = [
        [batch, width],
        [width, rank],
        [rank, width],
      ].map((shape, seed) => filled(shape, "float32", 1, seed));
      const plain = contractExpression("bi,ir,ro->bo", [x, ...weights]);
      const fixed = contractExpression("bi,ir,ro->bo", [x, ...weights], {
        constants: { 1: weights[0], 2: weights[1] },
      });
      assertClose(fixed(x).data, plain(x, ...weights).data, 1e-4);
      const [without, with_] = [await timeOf(() => plain(x, ...weights)), await timeOf(() => fixed(x))];
      row(`batch ${batch}, width ${width}, rank ${rank}`, ms(without), ms(with_), `${(without / with_).toFixed(2)}×`);
    }
  },

  async sizes() {
    heading("Each length from 17 to 1,040, float32", "Repeated call", "A new size adds: median", "mean");
    const lengths = Array.from({ length: 1024 }, (_, at) => 17 + at);
    const us = (milliseconds) => `${(1000 * milliseconds).toFixed(1)} µs`;
    const median = (list) => list.toSorted((a, b) => a - b)[list.length >> 1];
    const casesOf = (width) => {
      const [rows, weights, query] = [
        [4, lengths.at(-1), width],
        [width, width],
        [4, width],
      ].map((shape, seed) => filled(shape, "float32", 1, seed));
      const first = (...shape) => ({ data: rows.data.subarray(0, shape[0] * shape[1]), shape });
      const cached = (n) => subarray(rows, [null, [0, n]]);
      const open = [null, width];
      const layer = contractExpression("ti,oi->to", [open, weights], { constants: { 1: weights } });
      return {
        "expression `ti,oi->to`":
          (n, x = first(n, width)) =>
          () =>
            layer(x),
        "`ti,io->to`":
          (n, x = first(n, width)) =>
          () =>
            contract("ti,io->to", x, weights),
        "`hd,hsd->hs` on a view":
          (n, k = cached(n)) =>
          () =>
            contract("hd,hsd->hs", query, k),
        "`hs,hsd->hd` on a view":
          (n, p = first(4, n), v = cached(n)) =>
          () =>
            contract("hs,hsd->hd", p, v),
        "`ti,io,ho->th`":
          (n, x = first(n, width)) =>
          () =>
            contract("ti,io,ho->th", x, weights, query),
      };
    };
    // Another width first, so that the JavaScript is compiled but no size has been met.
    for (const callFor of Object.values(casesOf(12))) for (const n of lengths) callFor(n)();
    for (const [name, callFor] of Object.entries(casesOf(16))) {
      const times = lengths
        .map((n) => callFor(n))
        .map((call) =>
          [0, 1].map(() => {
            const start = performance.now();
            call();
            return performance.now() - start;
          }),
        );
      const added = times.map(([fresh, again]) => fresh - again);
      const mean = added.reduce((a, b) => a + b) / added.length;
      row(name, us(median(times.map(([, again]) => again))), us(median(added)), us(mean));
    }
  },

  async gradient() {
    heading("100 operands: the norm of a matrix product state", "Value", "Value and all gradients", "Ratio");
    for (const bond of [8, 32, 96]) {
      const call = sandwich(stateOf(bond));
      // The value is linear in each operand, so each operand times its gradient gives the value back.
      const { value, gradients } = gradient(...call);
      assertClose(
        gradients.map((found, t) => contract("...,...->", found, call[t + 1]).item()),
        gradients.map(() => value.item()),
        1e-9,
      );
      const [forward, both] = [await timeOf(() => contract(...call)), await timeOf(() => gradient(...call).value)];
      row(`bond ${bond}`, ms(forward), ms(both), `${(both / forward).toFixed(1)}×`);
    }
  },

  async reduce() {
    heading("Reduction of 2^24 elements", "NumPy", "reduce", "reduceAsync");
    const python = (process.env.EINPATH_PYTHONS || "python3").split(delimiter)[0];
    const script = fileURLToPath(new URL("peers/reduce.py", import.meta.url));
    const shape = [4096, 4096];
    for (const dtype of ["float32", "float64"]) {
      const operand = filled(shape, dtype);
      for (const operation of ["sum", "max"]) {
        for (const axes of [[0, 1], [0], [1]]) {
          const peer = JSON.parse(execFileSync(python, [script, JSON.stringify([shape, dtype, operation, axes])]));
          const ratios = [];
          for (const ours of [reduce, reduceAsync]) {
            assertClose((await ours(operand, operation, { axes })).data, peer.values, 1e-5);
            ratios.push(`${((await timeOf(() => ours(operand, operation, { axes }), 0.2)) / peer.best).toFixed(2)}×`);
          }
          row(`${dtype} ${operation}, axes ${axes}`, ms(peer.best), ...ratios);
        }
      }
    }
  },
};

for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS)) await SECTIONS[name]();
