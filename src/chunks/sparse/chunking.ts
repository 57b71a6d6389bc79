// Chooses how to cut a sparse program into jobs.
import { EinpathError } from "../../core/errors.js";
import { formatBytes } from "../../core/format.js";
import { sizeOf } from "../../core/network.js";
import type { Input } from "../../core/source.js";
import { isSparse } from "../../core/sparse.js";
import { labelsOf } from "../../program/program.js";
import type { SparseProgram } from "../../program/sparse.js";
import { PIECE_SECONDS } from "../cost.js";
import { estimate, STEP, type Estimate } from "./estimate.js";
import { nestOf, type Nest } from "./nest.js";

/** What a run must keep to. */
export interface Bounds {
  readonly sliced: readonly number[];
  readonly maxIntermediateSize?: number;
  readonly budget?: number;
  /** Bytes of the budget that are already taken. */
  readonly reserved: number;
  readonly toFile: boolean;
  readonly isWatched: boolean;
}

/** A budget is refused if it would make a long run this many times slower. */
const MOST_SLOWDOWN = 1000;
const LONG_SECONDS = 60;
/** Chunks this small leave little garbage. */
const COMFORTABLE_BYTES = 2 ** 25;
/** Trading lengths between labels takes time in the square of their number. */
const MOST_TRADED_LABELS = 12;

/** Lengths for the sliced labels: as long as the size limit allows, since a job of one row is mostly overhead. */
function sliceLengths(program: SparseProgram, { sliced, maxIntermediateSize = 0 }: Bounds): number[] {
  const lengths = program.sizes.map((size, label) => (sliced.includes(label) ? 1 : size));
  const largest = (): number =>
    program.steps.reduce(
      (most, { labels, mask }) => (mask === undefined ? Math.max(most, sizeOf(labels, lengths)) : most),
      0,
    );
  for (const label of sliced) {
    for (let fitting = 1; fitting < program.sizes[label]; fitting = lengths[label]) {
      lengths[label] = Math.min(program.sizes[label], 2 * fitting);
      if (largest() <= maxIntermediateSize) continue;
      lengths[label] = fitting;
      break;
    }
  }
  return lengths;
}

/** The moves of the search. Lengths stay whole numbers of blocks for as long as they can. */
function movesOf(program: SparseProgram, operands: readonly Input[], longest: readonly number[]): Moves {
  const units = program.sizes.map(() => 1);
  operands.forEach((operand, input) => {
    if (isSparse(operand))
      program.inputs[input].forEach((label, axis) => (units[label] = operand.pattern.blockShape[axis]));
  });
  const scaled: Moves["scaled"] = ({ nest: { lengths, byRegions } }, label, factor) => {
    const unit = lengths[label] > units[label] ? units[label] : 1;
    const length = Math.min(longest[label], unit * Math.ceil((lengths[label] * factor) / unit));
    return estimate(program, operands, nestOf(program, operands, lengths.with(label, length), byRegions));
  };
  const halve: Moves["halve"] = (from, labels, measure) => {
    const { lengths } = from.nest;
    let [best, lowest] = [undefined as Estimate | undefined, Infinity];
    for (const label of labels.filter((label) => lengths[label] > 1).sort((x, y) => lengths[y] - lengths[x])) {
      const next = scaled(from, label, 1 / 2);
      const price = Math.max(STEP, next.seconds - from.seconds) / Math.max(0, measure(from) - measure(next));
      if (!best || price < lowest) [best, lowest] = [next, price];
    }
    return best;
  };
  return { scaled, halve };
}

interface Moves {
  scaled(from: Estimate, label: number, factor: number): Estimate;
  /** The halving that costs the least time for what it takes off `measure`. Failing that, the longest label's. */
  halve(from: Estimate, labels: readonly number[], measure: (of: Estimate) => number): Estimate | undefined;
}

const bytesOf = ({ bytes }: Estimate): number => bytes;

/** A quick nest within `room` bytes, or else the smallest that was found in a run of at most `slowest` seconds. */
function fitted(
  { scaled, halve }: Moves,
  whole: Estimate,
  labels: readonly number[],
  room: number,
  slowest: number,
): Estimate {
  const shrunk = (from: Estimate, free: readonly number[], deadline: number): Estimate => {
    let least = from;
    for (let next: Estimate | undefined = from; least.bytes > room;) {
      next = halve(next, free, bytesOf);
      if (!next || next.seconds > deadline) break;
      if (next.bytes < least.bytes) least = next;
    }
    return least;
  };
  let best = shrunk(whole, labels, slowest);
  if (best.bytes > room) return best;

  // An early halving may turn out dear, so try to buy each one back with halvings of another label.
  for (let before = Infinity; labels.length <= MOST_TRADED_LABELS && best.seconds < before;) {
    before = best.seconds;
    for (const label of labels) {
      for (const other of labels) {
        if (other === label || best.nest.lengths[label] === whole.nest.lengths[label]) continue;
        const traded = shrunk(scaled(best, label, 2), [other], best.seconds);
        if (traded.bytes <= room && traded.seconds < 0.98 * best.seconds) best = traded;
      }
    }
  }
  for (const allowed = 1.02 * best.seconds; best.bytes > COMFORTABLE_BYTES;) {
    const next = halve(best, labels, bytesOf);
    if (!next || next.seconds > allowed || next.bytes > 0.95 * best.bytes) break;
    best = next;
  }
  return best;
}

export function chooseNest(program: SparseProgram, operands: readonly Input[], bounds: Bounds): Nest {
  const { budget = Infinity, reserved, toFile, isWatched } = bounds;
  const longest = sliceLengths(program, bounds);
  if (budget === Infinity && !isWatched) return nestOf(program, operands, longest, true);

  const moves = movesOf(program, operands, longest);
  const labels = [...new Set(program.inputs.flat())];
  const room = budget - reserved;
  const uncut = (byRegions: boolean): Estimate =>
    estimate(program, operands, nestOf(program, operands, longest, byRegions));
  let best = uncut(true);
  if (budget < Infinity) {
    const slowest = Math.max(LONG_SECONDS, MOST_SLOWDOWN * best.seconds);
    const found = (toFile ? [best] : [best, uncut(false)]).map((whole) => fitted(moves, whole, labels, room, slowest));
    [best] = found.filter(({ bytes }) => bytes <= room).sort((x, y) => x.seconds - y.seconds);
    if (!best) throw overBudget(budget, Math.min(...found.map(bytesOf)), reserved);
  }

  // Watching must not change a result, so it cuts no sum.
  const perJob = ({ seconds, nest }: Estimate): number => seconds / nest.turns.at(-1)!;
  const kept = labels.filter((label) => program.outputs.every((value) => labelsOf(program, value).includes(label)));
  for (const slowest = 1.5 * best.seconds; isWatched && perJob(best) > PIECE_SECONDS;) {
    const next = moves.halve(best, kept, perJob);
    if (!next || next.seconds > slowest || next.bytes > room) break;
    best = next;
  }
  return best.nest;
}

function overBudget(budget: number, least: number, reserved: number): EinpathError {
  const cause = reserved > 0 ? ", since out overlaps an operand" : "";
  return new EinpathError(
    "limit",
    `maxMemoryBytes is ${budget}, but in the smallest practical chunks this sparse contraction needs ` +
      `${formatBytes(least + reserved)} (${least + reserved} bytes)${cause}.`,
  );
}
