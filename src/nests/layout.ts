import { labelsOf, type Program } from "../program/program.js";
import type { Algebra } from "./algebra.js";
import { arrange } from "./arrange.js";
import type { Gradual } from "./gradual.js";
import { nestOf, placed, placedAsStored, type Placed } from "./nest.js";
import type { Target } from "./target.js";

/** Below this many multiply-adds, choosing a step's layout takes longer than it could save. Wider vectors save less. */
const worthChoosing = ({ vectorBytes }: Target): number => 8 * vectorBytes ** 2;

/**
 * Puts each value in the buffer of its own number. Inputs and outputs have their axis order. Each other result takes
 * the order that its own step writes fastest, with the batch labels of the step that reads it outermost, where they
 * cost that step nothing.
 */
export function* placeValues(program: Program, algebra: Algebra, target: Target): Gradual<Placed[]> {
  const { inputs, steps, sizes, stored, written, dtype } = program;
  const countOf = (labels: Iterable<number>): number => [...labels].reduce((count, label) => count * sizes[label], 1);
  const readers = new Map(steps.flatMap((step) => step.args.map((value) => [value, step] as const)));
  const outputs = new Set(program.outputs);
  const places = inputs.map((labels, input) =>
    stored?.[input] ? placedAsStored(input, labels, sizes, stored[input], dtype) : placed(input, labels, sizes),
  );

  for (const { args, labels } of steps) {
    yield;
    const value = places.length;
    const [a, b = []] = args.map((arg) => [...places[arg].strides.keys()]);
    if (written && value === program.outputs[0]) {
      places.push(placedAsStored(value, labels, sizes, { ...written, dtype }, dtype));
      continue;
    }
    if (outputs.has(value) || labels.length < 2 || countOf(new Set([...a, ...b])) < worthChoosing(target)) {
      places.push(placed(value, labels, sizes));
      continue;
    }
    const kept = new Set(labels);
    const [large, small] = (countOf(a) >= countOf(b) ? [a, b] : [b, a]).map((arg) =>
      arg.filter((label) => kept.has(label)),
    );
    const batch = large.filter((label) => small.includes(label));
    const [ofLarge, ofSmall] = [large, small].map((own) => own.filter((label) => !batch.includes(label)));

    const reader = readers.get(value)!;
    const readerBatch = new Set(
      reader.args.length === 2
        ? reader.labels.filter((l) => reader.args.every((v) => labelsOf(program, v).includes(l)))
        : [],
    );
    const candidates = [
      [...batch, ...ofSmall, ...ofLarge],
      [...batch, ...ofLarge, ...ofSmall],
      [...ofSmall, ...large],
    ].map((order) => {
      const inner = order.filter((label) => !readerBatch.has(label));
      const layout = countOf(inner) < 8 ? order : [...order.filter((label) => readerBatch.has(label)), ...inner];
      const place = placed(value, layout, sizes);
      return {
        place,
        cycles: arrange(nestOf(places[args[0]], places[args[1] ?? -1], place, sizes), algebra, target).cycles,
      };
    });
    places.push(candidates.reduce((best, next) => (next.cycles < best.cycles ? next : best)).place);
  }
  return places;
}
