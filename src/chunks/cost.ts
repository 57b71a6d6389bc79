import { sizeOf } from "../core/network.js";
import { labelsOf, type Program } from "../program/program.js";

// Rough rates. They decide where to cut, and a clock must not: the cuts fix the order of additions.
export const ELEMENTS_PER_SECOND = 1e9;
export const JS_SPEED = 1e9;
const STEP_SECONDS = 1e-6;

/** How long a caller who is watching waits for the next report. */
export const PIECE_SECONDS = 0.06;

/** About how long each step takes. */
export function stepSeconds(program: Program, speed: number): number[] {
  const { steps, sizes } = program;
  return steps.map(({ args, labels }) => {
    const terms = args.map((value) => labelsOf(program, value));
    const moved = terms.reduce((total, term) => total + sizeOf(term, sizes), sizeOf(labels, sizes));
    return STEP_SECONDS + sizeOf([...new Set(terms.flat())], sizes) / speed + moved / ELEMENTS_PER_SECOND;
  });
}

export function programSeconds(program: Program, speed: number): number {
  return stepSeconds(program, speed).reduce((total, seconds) => total + seconds, 0);
}
