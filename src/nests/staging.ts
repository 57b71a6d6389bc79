// The ways to run a nest on kernels that read only adjacent lanes, as the native ones do. An array whose lanes are
// not adjacent is staged: each tile of it is copied, within the cache, to or from a layout in which they are.
import { isFloat, isInteger } from "../core/dtype.js";
import { turnsOf, type Loop } from "../program/loops.js";
import type { Algebra } from "./algebra.js";
import { orderedBy, reach, SIDES, swapped, type Nest, type Side, type StoredType } from "./nest.js";
import { adjacentTurns, kernelCycles, lanesPerVector, stageOf, type Groups, type Tariff } from "./prices.js";
import { LANES, type Arrangement, type Kernel, type Machine } from "./target.js";

export interface Staging extends Arrangement {
  /** The sides that are staged. */
  readonly staged: readonly Side[];
  /** The most summed turns in a tile. */
  readonly depth: number;
}

/** About what two more nests cost. */
const BRIEF_CYCLES = 4000;
/** Laying out a stage. */
const STAGE_CYCLES = 120;
/** The entries of tables that are made for a job, at most: larger ones are cut into tiles, which share theirs. */
const TABLE_ENTRIES = 512;
/** How many distant rows a processor prefetches along at once. */
const STREAMS = 8;
/** Rows closer than this are prefetched as one. */
const NEAR_BYTES = 512;
/** A longer sum in one register would lose too many of float32's digits. */
const PRODUCT_DEPTH = 512;

/** A nest with its arguments in one order. */
interface Sides extends Tariff {
  readonly isSwapped: boolean;
  readonly kept: readonly Loop[];
  readonly summed: readonly Loop[];
  /** The arguments that are stored in another dtype. */
  readonly converted: readonly Side[];
  /** Whether a dot, or a fold by a constant, converts the first argument as it reads it. */
  readonly widensA: boolean;
  readonly accumulates: boolean;
  /** The larger argument. */
  readonly large: Side;
}

/** The pairs of types for which src/kernels/native/simd/widen.h has kernels. */
function widensInPlace(stored: StoredType | undefined, { kind, dtype }: Algebra): boolean {
  if (!stored || kind !== "plus-times") return false;
  if (stored.startsWith("conjugate")) return stored.replace("conjugate", "complex") === dtype;
  if (stored === "float16" || stored === "bfloat16") return dtype === "float32";
  return /int(8|16)$/.test(stored) && (isFloat(dtype) || dtype === "int32");
}

export function stagingOffers(nest: Nest, algebra: Algebra, machine: Machine, only?: Kernel): Staging[] {
  const isUnary = !nest.b;
  const orders = (isUnary ? [false] : [false, true]).map((isSwapped): Sides => {
    const loops = isSwapped ? nest.loops.map(swapped) : nest.loops;
    const [a, b] = isSwapped ? [nest.b, nest.a] : [nest.a, nest.b];
    return {
      machine,
      algebra,
      isUnary,
      isSwapped,
      kept: loops.filter((loop) => loop.out),
      summed: loops.filter((loop) => !loop.out),
      converted: SIDES.filter((_, index) => [a, b][index]?.stored),
      widensA: !isUnary && widensInPlace(a!.stored, algebra),
      accumulates: Boolean(nest.out.accumulates),
      large: isUnary || reach(loops, "a") >= reach(loops, "b") ? "a" : "b",
    };
  });
  const products = isUnary ? [] : orders.flatMap(asProducts);
  if (only === "product") return products;
  const hasDot = algebra.kind !== "times-times" || algebra.elementBytes === algebra.scalarBytes;
  const dotted = hasDot ? orders.filter(({ isSwapped, widensA }) => !isSwapped || widensA) : [];
  return [...asFolds(orders), ...dotted.flatMap(asDots), ...products];
}

/**
 * Ways to choose the lanes from some loops: the innermost few of one array's order. More than a few vectors gain only
 * if they stay adjacent, and then their loops have merged.
 */
function laneChoices(loops: readonly Loop[], leaders: readonly Side[], tariff: Tariff): [Loop[], Loop[]][] {
  const choices: [lanes: Loop[], rest: Loop[]][] = [];
  const vector = lanesPerVector(tariff);
  for (const side of leaders) {
    const order = orderedBy(loops, side);
    for (let count = 1, turns = 1; count <= order.length; count++) {
      const isEnough = turns >= 8 * vector;
      turns *= order[count - 1].size;
      if (isEnough && count < order.length) continue;
      if (4 * turns < vector && count < order.length && adjacentTurns(order, side) > turns) continue;
      choices.push([order.slice(0, count), order.slice(count)]);
    }
  }
  return choices;
}

function isAdjacent(lanes: readonly Loop[], side: Side): boolean {
  return adjacentTurns(lanes, side) === turnsOf(lanes);
}

/** Whether reading some lanes for each turn of the sums follows more streams than a processor prefetches. */
function isFarAlong(sums: readonly Loop[], side: Side, { algebra }: Tariff): boolean {
  return turnsOf(sums.filter((loop) => Math.abs(loop[side]) * algebra.elementBytes > NEAR_BYTES)) > 2 * STREAMS;
}

function offer(
  kernel: Kernel,
  groups: Groups,
  staged: Side[],
  depth: number,
  longestSum: number,
  sides: Sides,
): Staging {
  let cycles = kernelCycles(kernel, groups, sides) + Math.min(TABLE_ENTRIES, turnsOf(groups[1]) + turnsOf(groups[3]));
  for (const side of staged) {
    const stage = stageOf(kernel, groups, side, sides);
    const converting = sides.converted.includes(side) ? (1.5 * stage.lanes * stage.lines) / lanesPerVector(sides) : 0;
    // A stage is filled once for all the tiles along an outer loop that its array lacks.
    const outermost = groups[LANES].at(-1);
    const isRepeated = kernel !== "product" && kernel !== "transpose" && outermost && !outermost[side];
    const share = isRepeated ? Math.max(1 / outermost.size, Math.min(1, TABLE_ENTRIES / stage.lanes)) : 1;
    cycles += STAGE_CYCLES + Math.min(TABLE_ENTRIES, stage.lines + stage.runs) + share * (stage.cycles + converting);
  }
  return {
    kernel,
    isSwapped: sides.isSwapped,
    groups,
    cycles,
    longestSum,
    isBrief: cycles <= BRIEF_CYCLES,
    staged,
    depth,
  };
}

function asFolds([given, other]: readonly Sides[]): Staging[] {
  const leaders: Side[] = given.kept.length < 2 ? ["out"] : given.isUnary ? ["out", "a"] : ["out", "a", "b"];
  const choices = [[[], given.kept.slice()], ...laneChoices(given.kept, leaders, given)];
  return choices.flatMap(([lanes, rest]) => {
    // Only the second argument can be broadcast.
    const swaps = other && lanes.length > 0 && lanes.every((loop) => !loop.a);
    return swaps ? asFold(lanes.map(swapped), rest.map(swapped), other) : asFold(lanes, rest, given);
  });
}

function asFold(lanes: Loop[], rest: Loop[], sides: Sides): Staging[] {
  const { summed, isUnary, large, converted, algebra } = sides;
  const sums = orderedBy(summed, large);
  const isConstant = lanes.every((loop) => !loop.b);
  const staged = SIDES.filter((side) => {
    const isRegular = isAdjacent(lanes, side) || (side === "b" && isConstant);
    return !isRegular || (converted.includes(side) && !(side === "a" && sides.widensA && isConstant));
  });
  const follows = reach(sums, large) > 1 && !staged.includes(large) ? large : staged.includes("out") ? large : "out";
  const groups = [lanes, orderedBy(rest, follows), [], sums];
  if (isUnary && sums.length === 0 && `${staged}` === "a" && converted.length === 0 && !sides.accumulates) {
    return [offer("transpose", groups, staged, 1, 1, sides)];
  }
  const isStreamed =
    !staged.includes(large) && turnsOf(lanes) * algebra.elementBytes > NEAR_BYTES && isFarAlong(sums, large, sides);
  return [offer("fold", groups, staged, isStreamed ? STREAMS : 128, isStreamed ? 64 * STREAMS : 128, sides)];
}

function asDots(sides: Sides): Staging[] {
  const { kept, summed, isUnary, large, converted } = sides;
  const args: Side[] = isUnary ? ["a"] : ["a", "b"];
  const rows = orderedBy(kept, large);
  return laneChoices(summed, summed.length < 2 ? ["a"] : args, sides).map(([lanes, rest]) => {
    const staged = args.filter(
      (side) => (converted.includes(side) && !(side === "a" && sides.widensA)) || !isAdjacent(lanes, side),
    );
    const longestSum = 128 * Math.min(128, turnsOf(lanes));
    return offer("dot", [lanes, rows, [], orderedBy(rest, large)], staged, 128, longestSum, sides);
  });
}

/** The lanes are some of the second argument's own loops. Its other loops count as a batch. */
function asProducts(sides: Sides): Staging[] {
  const { kept, summed, large, converted, algebra, machine } = sides;
  const left = kept.filter((loop) => !loop.b);
  const right = kept.filter((loop) => loop.b && !loop.a);
  const shared = kept.filter((loop) => loop.b && loop.a);
  const sums = orderedBy(summed, large);
  const [height, terms] = [turnsOf(left), turnsOf(sums)];
  const rows = orderedBy(left, terms >= turnsOf(right) ? "a" : "out");
  // These are scanned for NaN, or exponentiated, in their stages.
  const isPrepared = algebra.kind !== "plus-times" && !isInteger(algebra.dtype);
  const stagesA = isPrepared || converted.includes("a") || (isFarAlong(sums, "a", sides) && isSpread(sums, rows));
  const choices =
    right.length === 0 ? [[[], []]] : laneChoices(right, right.length < 2 ? ["out"] : ["out", "b"], sides);

  return choices.map(([lanes, rest]) => {
    const batch = orderedBy([...rest, ...shared], terms >= height ? "b" : "out");
    const laneBytes = turnsOf(lanes) * algebra.elementBytes;
    const isFar = isFarAlong(sums, "b", sides);
    // A block that is read only a few times, or that lies together in the nearest cache, gains nothing from a copy.
    const isFew = height <= 2 * machine.tileRows || (!isFar && 2 * terms * laneBytes <= machine.level1Bytes);
    const readsB = !isPrepared && !converted.includes("b") && isFew && isAdjacent(lanes, "b") && isWhole(lanes, sides);
    const staged = SIDES.filter((side) => (side === "a" ? stagesA : side === "b" ? !readsB : !isAdjacent(lanes, side)));
    const depth = readsB && isFar && laneBytes > NEAR_BYTES ? 2 * STREAMS : PRODUCT_DEPTH;
    return offer("product", [lanes, rows, batch, sums], staged, depth, 128 * depth, sides);
  });
}

/** Whether the first argument's neighbours in memory are in other rows, rather than other terms of one sum. */
function isSpread(sums: readonly Loop[], rows: readonly Loop[]): boolean {
  return !sums.some((loop) => loop.a === 1) && adjacentTurns(orderedBy(rows, "a"), "a") > 1;
}

/** Whether the lanes can be cut into short tiles of whole vectors. */
function isWhole(lanes: readonly Loop[], tariff: Tariff): boolean {
  let turns = 1;
  return lanes.some(({ size }) => turns <= 64 && (turns *= size) % lanesPerVector(tariff) === 0);
}
