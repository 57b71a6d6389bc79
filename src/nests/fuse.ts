// Finds steps to fuse through the cache. If every value that passes between some steps has a label, the steps can run
// on one range of that label at a time, and those values need never exist whole. No multiply-add is repeated.
import { sizeOf } from "../core/network.js";
import { labelsOf, type Program } from "../program/program.js";
import type { Algebra } from "./algebra.js";
import { arrange } from "./arrange.js";
import { boxCount, growBox, type Extents } from "./boxes.js";
import type { Gradual } from "./gradual.js";
import { nestOf, placed, type Placed } from "./nest.js";
import type { Target } from "./target.js";
import { idleCycles, trafficCycles } from "./traffic.js";

/** Steps that run as one. */
export interface Fusion {
  /** Their results, in order. Each but the last is read by just one of the others. */
  readonly values: readonly number[];
  /** The length of each label in a chunk, where it is cut. Empty for a step that runs alone. */
  readonly cuts: ReadonlyMap<number, number>;
  readonly cycles: number;
}

export interface FusionLimits {
  readonly steps: number;
  readonly cuts: number;
  /** Of all the values of one chunk. */
  readonly bytes: number;
}

/** What a lowering knows so far. */
export interface Placement {
  readonly program: Program;
  readonly algebra: Algebra;
  readonly target: Target;
  readonly places: readonly Placed[];
}

/** Starting a nest, and making its tables. */
const NEST_CYCLES = 1500;
/** What a whole intermediate costs besides its traffic: a share of the mapping of its pages, which calls take turns in. */
const CYCLES_PER_HELD_BYTE = 0.25;

/** Groups all the steps, in an order in which they can run. Each joins the groups that feed it where that saves time. */
export function* fuseSteps(placement: Placement, limits: FusionLimits): Gradual<Fusion[]> {
  const { program, algebra, target, places } = placement;
  const { inputs, steps, sizes } = program;
  const readers = places.map(() => 0);
  for (const value of [...steps.flatMap(({ args }) => args), ...program.outputs]) readers[value]++;
  const bytesOf = (value: number): number => sizeOf(labelsOf(program, value), sizes) * algebra.elementBytes;
  const isFusible = (value: number): boolean =>
    value >= inputs.length && readers[value] === 1 && bytesOf(value) > target.level2Bytes / 2;

  const groups = new Map<number, Fusion>();
  for (const [index, { args }] of steps.entries()) {
    yield;
    const value = inputs.length + index;
    const feeding = args.filter(isFusible).sort((x, y) => bytesOf(y) - bytesOf(x));
    const uncut = new Map<number, number>();
    const cycles = feeding.length > 0 || isFusible(value) ? cyclesOf(placement, [value], uncut) : 0;
    let group: Fusion = { values: [value], cuts: uncut, cycles };
    for (const arg of feeding) {
      const before = groups.get(arg)!;
      const values = [...before.values, ...group.values].sort((x, y) => x - y);
      const cuts = values.length <= limits.steps ? chooseCuts(placement, values, limits) : undefined;
      const joined = cuts && { values, cuts, cycles: cyclesOf(placement, values, cuts) };
      if (!joined || joined.cycles >= before.cycles + group.cycles + bytesOf(arg) * CYCLES_PER_HELD_BYTE) continue;
      groups.delete(arg);
      group = joined;
    }
    groups.set(value, group);
  }
  return [...groups.values()];
}

/** What some steps read from outside themselves. */
export function sourcesOf({ inputs, steps }: Program, values: readonly number[]): number[] {
  const args = values.flatMap((value) => steps[value - inputs.length].args);
  return [...new Set(args)].filter((arg) => !values.includes(arg));
}

function chunkSizes(sizes: readonly number[], cuts: Iterable<readonly [number, number]>): number[] {
  const lengths = sizes.slice();
  for (const [label, length] of cuts) lengths[label] = length;
  return lengths;
}

function chooseCuts(placement: Placement, values: readonly number[], limits: FusionLimits): Fusion["cuts"] | undefined {
  const { program, algebra, target, places } = placement;
  const { sizes } = program;
  const inner = values.slice(0, -1).map((value) => labelsOf(program, value));
  // A chunk of an array is found by where it starts, which must be its lowest address.
  if ([...sourcesOf(program, values), ...values].some((value) => places[value].view.offset > 0)) return undefined;
  const labels = inner[0].filter((label) => sizes[label] > 1 && inner.every((own) => own.includes(label)));
  const loops = labels.map((label) => ({ size: sizes[label] }));
  const [lengths, traffic] = [sizes.slice(), trafficOf(placement, values)];
  const work = values.reduce((sum, value) => sum + workOf(placement, [value], sizes), 0);

  const costOf = (box: Extents): number => {
    labels.forEach((label, axis) => (lengths[label] = box[axis]));
    const bytes = inner.map((own) => sizeOf(own, lengths) * algebra.elementBytes);
    // A value is freed once it has been read, and each may need as much again for partial sums.
    const largest = Math.max(...bytes);
    if (Math.min(3, bytes.length + 1) * largest > limits.bytes) return Infinity;
    const chunks = boxCount(loops, box);
    const spilt = Math.max(0, Math.min(1, (4 * largest) / target.level2Bytes - 1));
    const cost = chunks * (traffic(lengths) + (spilt * bytes.reduce((x, y) => x + y)) / 4);
    // Each label that does not divide doubles the jobs.
    const ragged = box.filter((length, axis) => loops[axis].size % length !== 0).length;
    return (cost + idleCycles((work + cost) / chunks)) * (1 + 0.03 * ragged ** 2);
  };
  const start = labels.map(() => 1);
  if (costOf(start) === Infinity) return undefined;
  const box = growBox(loops, start, costOf);
  const cuts = new Map(
    labels.flatMap((label, axis) => (box[axis] < sizes[label] ? [[label, box[axis]] as const] : [])),
  );
  const ragged = [...cuts].filter(([label, length]) => sizes[label] % length !== 0);
  return cuts.size > 0 && cuts.size <= limits.cuts && ragged.length <= 3 ? cuts : undefined;
}

/** The cycles that one chunk of some lengths spends on all but arithmetic. */
function trafficOf(
  { program, algebra, target, places }: Placement,
  values: readonly number[],
): (lengths: Extents) => number {
  const { sizes } = program;
  const result = values.at(-1)!;
  const arrays = [...sourcesOf(program, values), ...values].map((value) => ({
    value,
    labels: [...places[value].strides].sort((x, y) => Math.abs(x[1]) - Math.abs(y[1])),
    isInner: value !== result && values.includes(value),
    bytes: sizeOf([...places[value].strides.keys()], sizes) * algebra.elementBytes,
  }));
  const passed = [...new Set(values.slice(0, -1).flatMap((value) => labelsOf(program, value)))];
  const summed = passed.filter((label) => !labelsOf(program, result).includes(label));
  return (lengths) => {
    let cycles = values.length * NEST_CYCLES;
    for (const { value, labels, isInner, bytes } of arrays) {
      let [elements, run, isAdjacent] = [1, 1, true];
      for (const [label, stride] of labels) {
        elements *= lengths[label];
        isAdjacent &&= stride === run;
        if (isAdjacent) run *= lengths[label];
      }
      // Short runs between the steps leave vectors part empty.
      const moved = trafficCycles(elements * algebra.elementBytes, elements / run, isInner ? 0 : bytes, target);
      const isPartial = value === result && summed.some((label) => lengths[label] < sizes[label]);
      // Partial sums take fresh memory, and are read again.
      cycles += isPartial ? elements * algebra.elementBytes : moved;
    }
    return cycles;
  };
}

/** The values of one chunk: those between the steps shrink to it, and the others keep their strides. */
export function placesInChunk(
  places: readonly Placed[],
  values: readonly number[],
  lengths: Extents,
): Map<number, Placed> {
  return new Map(
    values.slice(0, -1).map((value) => [value, placed(value, [...places[value].strides.keys()], lengths)]),
  );
}

function workOf({ program, algebra, target, places }: Placement, values: readonly number[], lengths: Extents): number {
  const inner = placesInChunk(places, values, lengths);
  return values.reduce((sum, value) => {
    const [out, a, b] = [value, ...program.steps[value - program.inputs.length].args].map(
      (own) => inner.get(own) ?? places[own],
    );
    return sum + arrange(nestOf(a, b, out, lengths), algebra, target).cycles;
  }, 0);
}

function cyclesOf(placement: Placement, values: readonly number[], cuts: Fusion["cuts"]): number {
  const { sizes } = placement.program;
  const lengths = chunkSizes(sizes, cuts);
  const chunks = [...cuts].reduce((count, [label, length]) => (count * sizes[label]) / length, 1);
  const perChunk = workOf(placement, values, lengths) + trafficOf(placement, values)(lengths);
  return chunks * perChunk + (cuts.size > 0 ? idleCycles(perChunk) : 0);
}
