// The choices of a lowering without its numbers, so that it can be written out again for sizes that are no larger.
import { sizeOf } from "../../core/network.js";
import type { Algebra } from "../../nests/algebra.js";
import { arrange } from "../../nests/arrange.js";
import { fuseSteps } from "../../nests/fuse.js";
import type { Gradual } from "../../nests/gradual.js";
import { placeValues } from "../../nests/layout.js";
import { nestOf, SIDES, swapped, type Nest, type Place } from "../../nests/nest.js";
import { lanesPerVector } from "../../nests/prices.js";
import type { Staging } from "../../nests/staging.js";
import { cutOf, partialSums, type CutSum } from "../../nests/sums.js";
import { LANES, type Target } from "../../nests/target.js";
import { bestTiling, smallestTile, type Tiling } from "../../nests/tiles.js";
import type { Loop } from "../../program/loops.js";
import type { Program } from "../../program/program.js";
import { encodeJob, type Address, type TiledNest } from "./encode.js";
import { addressesOf, FUSION_LIMITS, TILE_LIMITS, type NativeCode } from "./lower.js";

/** The positions of the loops that one loop was merged from, innermost first. */
type Chain = readonly number[];

interface Tiled {
  readonly groups: readonly (readonly Chain[])[];
  readonly tiling: Tiling;
  /** For each loop, the multiples in which it is best cut. */
  readonly units: readonly number[];
}

interface Summed extends CutSum<Chain> {
  readonly buffer: number;
  /** For each nest of `partialSums`. */
  readonly parts: readonly (Tiled | Summed)[];
}

export interface Recipe extends Omit<NativeCode, "code"> {
  readonly algebra: Algebra;
  readonly lanes: number;
  /** For each value: its labels, outermost first, and its view. */
  readonly orders: readonly (readonly number[])[];
  readonly views: readonly Place[];
  /** For each step: the labels that it loops over, and how it runs. */
  readonly steps: readonly { readonly labels: readonly number[]; readonly way: Tiled | Summed }[];
  /** Those for the largest sizes serve all. */
  readonly addresses: ReadonlyMap<number, Address>;
}

/** Undefined if steps are fused, which takes intermediates so large that lowering hardly counts. */
export function* recipeOf(program: Program, algebra: Algebra, target: Target<Staging>): Gradual<Recipe | undefined> {
  const { inputs, sizes } = program;
  const places = yield* placeValues(program, algebra, target);
  const fusions = yield* fuseSteps({ program, algebra, target, places }, FUSION_LIMITS);
  if (fusions.some(({ cuts }) => cuts.size > 0)) return undefined;
  const orders = places.map(({ strides }, value) => inputs[value] ?? [...strides.keys()]);
  const lengths = orders.map((labels) => sizeOf(labels, sizes));
  const jobs: TiledNest[] = [];
  let isTraced = true;

  const chainsIn = (loops: readonly Loop[]): ((loop: Loop) => Chain) => {
    const unused = new Set([...loops.keys()].filter((at) => loops[at].size > 1));
    return (loop) => {
      const chain: number[] = [];
      let turns = 1;
      while (turns < loop.size) {
        const next = [...unused].find((at) => followsOn(loops[at], loop, turns));
        if (next === undefined) break;
        unused.delete(next);
        chain.push(next);
        turns *= loops[next].size;
      }
      // Loops with equal strides, as in a view that overlaps itself, can be taken for each other.
      isTraced &&= turns === loop.size;
      return chain;
    };
  };

  const wayFor = (nest: Nest, loops: readonly Loop[]): Tiled | Summed => {
    const arrangement = arrange(nest, algebra, target);
    const sum = cutOf(nest, arrangement);
    if (!sum) {
      const tiling = bestTiling({ ...nest, arrangement }, algebra, target, TILE_LIMITS, true);
      jobs.push({ ...nest, tiling });
      const chainOf = chainsIn(tiling.arrangement.isSwapped ? loops.map(swapped) : loops);
      const [, units] = smallestTile(tiling.arrangement, { machine: target, algebra, isUnary: !nest.b });
      return { groups: tiling.arrangement.groups.map((group) => group.map(chainOf)), tiling, units };
    }
    const [chainOf, buffer, { length }] = [chainsIn(loops), lengths.length, sum];
    // A smaller size may leave any remainder.
    const { nests, elements } = partialSums(nest, sum, buffer, length);
    lengths.push(elements);
    const parts = nests.map((part) =>
      wayFor({ ...part, loops: part.loops.filter(({ size }) => size > 1) }, part.loops),
    );
    const [kept, inner, outer] = [sum.kept, sum.inner, sum.outer].map((own) => own.map(chainOf));
    return { kept, inner, cut: chainOf(sum.cut), outer, length, buffer, parts };
  };

  const steps: Recipe["steps"][number][] = [];
  for (const { args } of program.steps) {
    yield;
    const [a, b, out] = [places[args[0]], places[args[1] ?? -1], places[inputs.length + steps.length]];
    const labels = [...new Set(args.flatMap((arg) => orders[arg]))].filter((label) => sizes[label] > 1);
    const loops = labels.map((label) => {
      const [inA, inB, inOut] = [a, b, out].map((place) => place?.strides.get(label) ?? 0);
      return { size: sizes[label], a: inA, b: inB, out: inOut };
    });
    steps.push({ labels, way: wayFor(nestOf(a, b, out, sizes), loops) });
  }
  if (!isTraced) return undefined;
  const lanes = lanesPerVector({ machine: target, algebra, isUnary: false });
  const views = places.map(({ view }) => view);
  const cycles = jobs.reduce((sum, { tiling }) => sum + tiling.cycles, 0);
  return { algebra, lanes, orders, views, steps, cycles, ...addressesOf({ program, lengths, algebra }, jobs) };
}

/** Whether a loop carries on where so many turns of `inner` end. */
function followsOn(loop: Loop, inner: Loop, turns: number): boolean {
  return loop.a === inner.a * turns && loop.b === inner.b * turns && loop.out === inner.out * turns;
}

/** Undefined if a choice rests on something that holds only for the recipe's own sizes. */
export function codeFrom(
  recipe: Recipe,
  { inputs, steps, outputs, sizes, stored, written }: Program,
): NativeCode | undefined {
  const { algebra, addresses, arenaBytes, cycles } = recipe;
  const views = recipe.views.slice();
  const strides = recipe.orders.map((labels, value) => {
    const given = value === outputs[0] ? written?.strides : stored?.[value]?.strides;
    const axes = given && value === outputs[0] ? steps[value - inputs.length].labels : labels;
    const byLabel = sizes.map(() => 0);
    let offset = 0;
    for (let axis = axes.length - 1, next = 1; axis >= 0; next *= sizes[axes[axis--]]) {
      const stride = given ? given[axis] : next;
      byLabel[axes[axis]] += stride;
      if (stride < 0) offset -= stride * (sizes[axes[axis]] - 1);
    }
    if (offset !== views[value].offset) views[value] = { ...views[value], offset };
    return byLabel;
  });

  const jobs: TiledNest[] = [];
  for (let index = 0; index < steps.length; index++) {
    const { args } = steps[index];
    const [a, b, out] = [args[0], args[1], inputs.length + index];
    const { labels, way } = recipe.steps[index];
    const loops = labels.map((label) => ({
      size: sizes[label],
      a: strides[a][label],
      b: b === undefined ? 0 : strides[b][label],
      out: strides[out][label],
    }));
    const nest = { loops, a: views[a], b: b === undefined ? undefined : views[b], out: views[out] };
    if (!addJobs(way, nest, recipe.lanes, jobs)) return undefined;
  }
  const words = [inputs.length, +(arenaBytes > 0)];
  for (const job of jobs) words.push(...encodeJob(job, algebra, addresses));
  return { code: codeArray(words), arenaBytes, cycles };
}

/** A buffer of its own takes longer to make than the code does, so codes share slabs. */
const SLAB_WORDS = 1024;
let slab = /* @__PURE__ */ new Float64Array(0);
let slabUsed = 0;

function codeArray(words: readonly number[]): Float64Array {
  if (slabUsed + words.length > slab.length)
    [slab, slabUsed] = [new Float64Array(Math.max(SLAB_WORDS, words.length)), 0];
  slab.set(words, slabUsed);
  return slab.subarray(slabUsed, (slabUsed += words.length));
}

function addJobs(way: Tiled | Summed, nest: Nest, lanes: number, jobs: TiledNest[]): boolean {
  const loops = "tiling" in way && way.tiling.arrangement.isSwapped ? nest.loops.map(swapped) : nest.loops;
  let isMerged = true;
  const merged = (chain: Chain): Loop => {
    const first = loops[chain[0]];
    let { size } = first;
    for (let at = 1; at < chain.length; size *= loops[chain[at++]].size)
      isMerged &&= followsOn(loops[chain[at]], first, size);
    return chain.length === 1 ? first : { size, a: first.a, b: first.b, out: first.out };
  };
  if ("tiling" in way) {
    const groups = way.groups.map((group) => group.map(merged));
    const tiling = isMerged && refitted(way, groups, lanes);
    if (tiling) jobs.push({ loops: nest.loops, a: nest.a, b: nest.b, out: nest.out, tiling });
    return Boolean(tiling);
  }
  const { kept, inner, cut, outer, length } = way;
  const sum = { kept: kept.map(merged), inner: inner.map(merged), cut: merged(cut), outer: outer.map(merged), length };
  const isDone = (part: Nest, at: number): boolean =>
    part.loops.some(({ size }) => size === 0) || addJobs(way.parts[at], part, lanes, jobs);
  return isMerged && partialSums(nest, sum, way.buffer).nests.every(isDone);
}

/** As many tiles as the recipe has, evened out. Undefined if the kernels could not run them. */
function refitted({ tiling, units }: Tiled, groups: readonly (readonly Loop[])[], lanes: number): Tiling | undefined {
  const { kernel, isSwapped, staged, depth, longestSum, cycles, groups: typical } = tiling.arrangement;
  const extents: number[] = [];
  for (let group = 0; group < groups.length; group++) {
    for (let at = 0; at < groups[group].length; at++) {
      const loop = groups[group][at];
      const was = typical[group][at];
      if (!loop.a !== !was.a || !loop.b !== !was.b) return undefined;
      const most = tiling.extents[extents.length];
      const unit = units[extents.length];
      extents.push(Math.min(loop.size, most, Math.ceil(loop.size / Math.ceil(loop.size / most) / unit) * unit));
    }
  }
  // Lanes that were adjacent must be so still.
  const own = groups[LANES];
  for (const side of SIDES) {
    for (let at = 0, run = 1, typicalRun = 1; at < own.length; run *= extents[at], typicalRun *= tiling.extents[at++]) {
      if (tiling.extents[at] > 1 && typical[LANES][at][side] !== typicalRun) break;
      if (extents[at] > 1 && own[at][side] !== run) return undefined;
    }
  }
  // A product that does not stage its second argument reads whole vectors of it, in short tiles too.
  if (kernel === "product" && !staged.includes("b")) {
    const width = own.reduce((turns, _, at) => turns * extents[at], 1);
    const isWhole = (loop: Loop, at: number): boolean => ((width / extents[at]) * loop.size) % lanes === 0;
    if (width % lanes !== 0 || !own.every(isWhole)) return undefined;
  }
  const { isInRounds, fetched, isParallel, taskCycles } = tiling;
  const arrangement = { kernel, isSwapped, groups, cycles, longestSum, staged, depth };
  return { arrangement, extents, isInRounds, fetched, isParallel, cycles: tiling.cycles, taskCycles };
}
