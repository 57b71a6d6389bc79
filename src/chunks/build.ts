import type { Backend } from "../backends/backend.js";
import { withConstantInputs } from "../backends/stepwise.js";
import type { Dense } from "../core/dense.js";
import { drive } from "../core/drive.js";
import { EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { checkFits } from "../operands/fits.js";
import { bytesOf, footprintOf } from "../program/footprint.js";
import { lastUses, type Program } from "../program/program.js";
import { chooseForMemory, estimate, halveUntil, type Estimate, type Setting, type Storage } from "./choose.js";
import { PIECE_SECONDS, programSeconds, stepSeconds } from "./cost.js";
import { dependencies, jobsOf } from "./jobs.js";
import { engineOf, loopOf } from "./loop.js";
import { executeHere, staged, type Call, type Routine } from "./routine.js";
import type { Chunking } from "./types.js";

/** What a routine is built for, besides its program. */
export interface Demands {
  readonly backend: Backend;
  /** Whether long work must be cut up, for progress or a signal. */
  readonly isWatched: boolean;
  /** Whether a runner takes the last stage's jobs. */
  readonly isRemote?: boolean;
  /** Whether this is a piece of a job, whose steps must stay as they are in the other jobs. */
  readonly isPiece?: boolean;
}

/** The chunk loop over a whole program. */
function looped(program: Program, chunking: Chunking, { backend, isWatched, isRemote, isPiece }: Demands): Routine {
  const loop = loopOf(program, jobsOf(chunking, program.sizes), isPiece ? program : undefined);
  if (!isRemote) {
    const subject = loop.count > 1 ? "Each slice of this contraction" : "This contraction";
    const remedy = `Pass ${loop.count > 1 ? "a smaller " : ""}maxIntermediateSize, or maxMemoryBytes.`;
    checkFits(footprintOf(loop.whole), program.dtype, subject, remedy);
  }
  const isLong =
    isWatched && !isRemote && programSeconds(loop.whole, backend.traits.speed(program)) > 2 * PIECE_SECONDS;
  const first = isLong ? paced(loop.whole, loop.whole, backend) : undefined;
  const pacing: Backend<Dense> = {
    ...backend,
    load: (tensor) => tensor,
    read: (value) => value,
    free: undefined,
    compile(part, constants) {
      const routine = part === loop.whole ? first! : paced(part, loop.whole, backend);
      return {
        run(inputs, call) {
          const operands = withConstantInputs(part.inputs.length, inputs, constants);
          return drive(routine.run(operands, { ...(call as Call), execute: executeHere }, {})) as Dense[];
        },
      };
    },
  };
  const engine = { ...engineOf(loop, first ? pacing : backend), base: backend, ticksPerJob: first?.ticks ?? 1 };
  return {
    ticks: loop.count * engine.ticksPerJob,
    run: (operands, call, finish) => call.execute(engine, operands, call, finish),
  };
}

/**
 * Cuts long work into pieces: between steps, and a long step along its result's labels, so that no sum is
 * split. Only a step with a small result and a very long sum is cut along the sum.
 * Every job of a loop is cut between the same steps as `model`, its largest.
 */
function paced(program: Program, model: Program, backend: Backend): Routine {
  const speed = backend.traits.speed(program);
  const times = stepSeconds(model, speed);
  const inputCount = program.inputs.length;
  const lastUse = lastUses(program);
  const keeps: number[][] = [];
  // The last stage must make output 0, so there is no cut after that step.
  for (let index = 0, from = 0, seconds = 0; inputCount + index < program.outputs[0]; index++) {
    seconds += times[index];
    if (seconds + times[index + 1] <= 2 * PIECE_SECONDS) continue;
    const made = Array.from({ length: index + 1 - from }, (_, at) => inputCount + from + at);
    keeps.push(made.filter((value) => lastUse[value] > index));
    [from, seconds] = [index + 1, 0];
  }
  return staged(program, keeps, ({ program: part }) =>
    looped(part, part.steps.length === 1 ? piecesOfStep(part, speed) : [], {
      backend,
      isWatched: false,
      isPiece: true,
    }),
  );
}

function piecesOfStep(program: Program, speed: number): Chunking {
  const { inputs, steps, dtype } = program;
  const summed = inputs.flat().filter((label) => !steps[0].labels.includes(label));
  const free: Setting = { program, inputs: inputs.map(() => ({ dtype })), toFile: false, speed, copies: 0, pinned: [] };
  const whole = estimate(free, []);
  const cutTo = (longest: number, pinned: readonly number[]): Estimate =>
    halveUntil({ ...free, pinned }, whole, ({ seconds, jobs }) => seconds <= longest * jobs);
  for (const longest of [2 * PIECE_SECONDS, 16 * PIECE_SECONDS]) {
    const { chunking, seconds, jobs } = cutTo(longest, summed);
    if (seconds <= Math.min(longest * jobs, 1.5 * whole.seconds)) return chunking;
  }
  return cutTo(2 * PIECE_SECONDS, []).chunking;
}

/** The chunk loop, after one run of the steps that no chunked label changes. */
export function chunked(program: Program, chunking: Chunking, demands: Demands): Routine {
  const masks = dependencies(program, jobsOf(chunking, program.sizes).levels);
  const inputCount = program.inputs.length;
  const isFixed = (value: number): boolean => value >= inputCount && !masks[value] && value !== program.outputs[0];
  const read = program.steps.flatMap(({ args }, index) => (masks[inputCount + index] ? args : []));
  const hoisted = read.length > 0 ? [...new Set([...read, ...program.outputs])].filter(isFixed) : [];
  return staged(program, [hoisted], ({ program: part }, isLast) => {
    if (isLast) return looped(part, chunking, demands);
    const once = looped(part, [], { ...demands, isRemote: false });
    // Unless it is long, it is left out of the count, so that progress counts slices.
    if (once.ticks > 1) return once;
    return { ticks: 0, run: (operands, call) => once.run(operands, { ...call, watch: UNWATCHED }, {}) };
  });
}

const UNWATCHED = { done: 0, reach() {} };

/** What `withinMemory` must fit, and where the data is. */
export interface Limits extends Pick<Setting, "inputs" | "toFile" | "pinned"> {
  readonly budget: number;
  /** Bytes of the budget that are already taken. */
  readonly reserved: number;
}

/** A routine that keeps to a budget, or else a refusal. */
export function withinMemory(program: Program, sliced: Chunking, limits: Limits, demands: Demands): Routine {
  const found = sliced.length > 0 || demands.isRemote ? NO_WAISTS : waists(program, limits.budget - limits.reserved);
  try {
    return inStages(program, sliced, found, limits, demands);
  } catch (error) {
    // The waists take room of their own.
    if (found.peak === 0 || (error as EinpathError).code !== "limit") throw error;
    return inStages(program, sliced, NO_WAISTS, limits, demands);
  }
}

/** Step results to finish one by one, and the most bytes of them that are held at once. */
interface Waists {
  readonly keeps: number[][];
  readonly peak: number;
}

const NO_WAISTS: Waists = { keeps: [], peak: 0 };

function inStages(
  program: Program,
  sliced: Chunking,
  { keeps, peak }: Waists,
  limits: Limits,
  demands: Demands,
): Routine {
  const { backend } = demands;
  const { budget, reserved } = limits;
  const held = reserved + peak;
  return staged(program, keeps, ({ program: part, sources }, isLast) => {
    const setting: Setting = {
      program: part,
      inputs: sources.map((value): Storage => limits.inputs[value] ?? { dtype: program.dtype }),
      toFile: isLast && limits.toFile,
      pinned: isLast ? limits.pinned : [],
      speed: backend.traits.speed(program),
      copies: backend.traits.copies,
      holdsInputs: backend.traits.holdsInputs,
    };
    const { chunking, bytes } = chooseForMemory(setting, sliced, budget - held);
    if (bytes + held <= budget) return chunked(part, chunking, demands);
    const cause = reserved > 0 ? ", since out cannot be filled in place" : "";
    throw new EinpathError(
      "limit",
      `maxMemoryBytes is ${budget}, but even in the smallest chunks worth running, this contraction needs ` +
        `${formatBytes(bytes + held)} (${bytes + held} bytes)${cause}.`,
    );
  });
}

/**
 * Small results of large work. Finishing each before going on spares the steps after it from being repeated
 * for every chunk before it, and two large operands from being read once for each chunk of the other.
 */
function waists(program: Program, budget: number): Waists {
  const lastUse = lastUses(program);
  // For each value, the bytes behind it since the last waist on each branch, and the bytes of those waists.
  const behind = program.inputs.map((_, input) => bytesOf(program, input));
  const held = behind.map(() => 0);
  const keeps: number[][] = [];
  let [live, peak] = [0, 0];
  program.steps.forEach(({ args }, index) => {
    const value = behind.length;
    const bytes = bytesOf(program, value);
    let [work, spent] = [0, 0];
    for (const arg of new Set(args)) {
      work += behind[arg];
      if (lastUse[arg] === index) spent += held[arg];
    }
    const isSmall = bytes <= budget / 4 && live + bytes <= budget / 2;
    const isWaist = isSmall && work > budget / 8 && lastUse[value] < Infinity;
    behind.push(isWaist ? 0 : Math.max(work, bytes));
    held.push(isWaist ? bytes : spent);
    if (!isWaist) return;
    keeps.push([value]);
    peak = Math.max(peak, live + bytes);
    live += bytes - spent;
  });
  return { keeps, peak };
}
