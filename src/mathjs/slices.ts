// Slices on lists of any values. The jobs are numbered, cut and hoisted as in the engine's loop, which cannot run them
// itself: it reads, sums and sends typed arrays.
import { stepwise, type StepCompiler } from "../backends/stepwise.js";
import { boxMover } from "../chunks/boxes.js";
import {
  checkJobCount,
  dependencies,
  isFirstOf,
  jobsOf,
  programAt,
  regionsOf,
  rolesOf,
  type Jobs,
} from "../chunks/jobs.js";
import { startWatch } from "../chunks/watch.js";
import type { Box } from "../core/boxes.js";
import { elementCount } from "../core/dense.js";
import { sizeOf } from "../core/network.js";
import type { Control } from "../core/progress.js";
import { callbackKernel, type ScalarOperations } from "../kernels/js/callback.js";
import { cut, type Cut } from "../program/cut.js";
import { footprintOf } from "../program/footprint.js";
import { loopsOf } from "../program/loops.js";
import { labelsOf, type Program } from "../program/program.js";

type List = unknown[];

/** A float64 program, whose dtype serves only to count entries, divided by what its slices change. */
export interface Slicing extends Jobs {
  readonly program: Program;
  /** The steps that run once, if any. */
  readonly hoisted?: Cut;
  /** The results of `hoisted`, as values of `program`. */
  readonly kept: readonly number[];
  readonly repeated: Cut;
}

export function slicingOf(program: Program, sliced: readonly number[]): Slicing {
  const jobs = jobsOf(
    sliced.map((label) => [label, 1]),
    program.sizes,
  );
  checkJobCount(jobs);
  const masks = dependencies(program, jobs.levels);
  const repeated = cut(program, (value) => jobs.count > 1 && !masks[value], program.outputs);
  const kept = repeated.sources.filter((value) => value >= program.inputs.length);
  return { ...jobs, program, hoisted: kept.length > 0 ? cut(program, () => false, kept) : undefined, kept, repeated };
}

/** The most entries of step results that are alive at once. */
export function peakEntries({ program, levels, count, hoisted, kept, repeated }: Slicing): number {
  const peakOf = (part: Program): number => footprintOf(part).peak / Float64Array.BYTES_PER_ELEMENT;
  const held = count > 1 ? [...kept, ...program.outputs] : [];
  const beside = held.reduce((total, value) => total + sizeOf(labelsOf(program, value), program.sizes), 0);
  return Math.max(hoisted ? peakOf(hoisted.program) : 0, beside + peakOf(programAt(repeated.program, levels, 0)));
}

export function runSlices(
  slicing: Slicing,
  arithmetic: ScalarOperations<unknown>,
  operands: List[],
  control: Control,
): List {
  const { program, levels, count, hoisted, kept, repeated } = slicing;
  const compiler = stepCompiler(arithmetic);
  const values = [...operands];
  const sourcesOf = ({ sources }: Cut): List[] => sources.map((value) => values[value]);
  if (hoisted) {
    const results = stepwise(compiler, hoisted.program).run(sourcesOf(hoisted), control) as List[];
    kept.forEach((value, at) => (values[value] = results[at]));
  }
  const slice = stepwise(compiler, programAt(repeated.program, levels, 0));
  if (count === 1) return (slice.run(sourcesOf(repeated), control) as List[])[0];

  const readers = repeated.sources.map((value) => {
    const regions = regionsOf(levels, labelsOf(program, value), program.sizes);
    const [whole, visit] = [values[value], boxVisitor(regions.shape)];
    const part = new Array<unknown>(elementCount(regions.boxAt(0).shape));
    return (job: number): List => {
      if (part.length === whole.length) return whole;
      if (job % regions.span === 0) visit(regions.boxAt(job), (at, position) => (part[position] = whole[at]));
      return part;
    };
  });
  const [{ labels, summed }] = rolesOf(program, levels);
  const regions = regionsOf(levels, labels, program.sizes);
  const [result, visit] = [new Array<unknown>(elementCount(regions.shape)), boxVisitor(regions.shape)];
  const watch = startWatch(count, control, false);
  for (let job = 0; job < count; job++) {
    const [part] = slice.run(
      readers.map((read) => read(job)),
      control,
    ) as List[];
    // A sum starts from its first term, as a Unit has no zero.
    const isFirst = isFirstOf(summed, job);
    visit(regions.boxAt(job), (at, position) => {
      result[at] = isFirst ? part[position] : arithmetic.add(result[at], part[position]);
    });
    watch.reach(job + 1);
  }
  return result;
}

/** Gives each entry of a box its position in the whole array, and in the box. */
function boxVisitor(shape: readonly number[]): (box: Box, visit: (at: number, position: number) => void) => void {
  const [mover, unused] = [boxMover("float64"), new Float64Array(0)];
  return (box, visit) =>
    mover(unused, shape, box, unused, (_whole, at, _part, position, length) => {
      for (let i = 0; i < length; i++) visit(at + i, position + i);
    });
}

function stepCompiler(arithmetic: ScalarOperations<unknown>): StepCompiler<List> {
  return {
    compileStep(program, step) {
      const [a, b = []] = step.args.map((value) => labelsOf(program, value));
      const kernel = callbackKernel(loopsOf(a, b, step.labels, program.sizes), arithmetic);
      return (x, y) => {
        const result = new Array<unknown>(sizeOf(step.labels, program.sizes));
        kernel(x, y, result);
        return result;
      };
    },
  };
}
