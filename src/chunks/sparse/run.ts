// The job loop of a program with sparse inputs. The dense loop sizes an operand by its shape and cuts any axis
// alike; this one goes by stored entries, and keeps what a run of row chunks shares inside the kernels' memory.
import type { Backend } from "../../backends/backend.js";
import { filled, type Dense, type Shape } from "../../core/dense.js";
import { drive, settle, type MaybePromise, type Task } from "../../core/drive.js";
import { bytesPerElement } from "../../core/dtype.js";
import { EinpathError } from "../../core/errors.js";
import { shapeOf, sizeOf } from "../../core/network.js";
import { isSink, isSource, type Box, type Input, type Reader, type Source } from "../../core/source.js";
import { isSparse, type Sparse } from "../../core/sparse.js";
import { Resident } from "../../kernels/sparse/engine.js";
import { checkFits } from "../../operands/fits.js";
import { castEntries } from "../../operands/sparse/entries.js";
import { checkResultsFit } from "../../program/footprint.js";
import { labelsOf, lastUses, type Program } from "../../program/program.js";
import { arrange, refuseDensifying } from "../../program/sparse.js";
import { boxReader, overlaps, reusedStorage } from "../boxes.js";
import { intoSink, withReaders } from "../files.js";
import { checkJobCount } from "../jobs.js";
import { restrict, type Part } from "../restrict.js";
import { DEFAULT_BUDGET, type ChunkOptions } from "../run.js";
import { startWatch } from "../watch.js";
import { chooseNest } from "./chunking.js";
import type { Nest } from "./nest.js";
import { byRegions, inAnyOrder, type Collector, type Write } from "./results.js";
import { algebraOf, checkArithmetic, compileSteps } from "./steps.js";

interface SparseOptions extends ChunkOptions {
  /** How long a run of slices may be taken as one job. */
  readonly maxIntermediateSize?: number;
}

/** Operands may have any dtype. Result 0 may be `out` itself. A masked result is the vector of its entries. */
export type SparseRun = (operands: readonly Input[], options: SparseOptions) => MaybePromise<Input[]>;

/** The backend must have passed `checkBackend`. A step that cannot run is refused here. */
export function compileSparse(
  backend: Backend,
  given: Program,
  sparse: readonly boolean[],
  sliced: readonly number[],
): SparseRun {
  const program = arrange(given, sparse);
  checkArithmetic(program);
  refuseDensifying(program, sparse, sliced);
  const { inputs, steps, outputs, sizes, dtype } = program;
  const algebra = algebraOf(program);
  const runStep = compileSteps(backend as Backend<Dense>, program);
  const lastUse = lastUses(program);
  const masks = outputs.map((value) => steps[value - inputs.length].mask);
  const width = bytesPerElement(dtype);

  function* runJobs(
    operands: readonly Input[],
    nest: Nest,
    collectors: Collector[],
    options: SparseOptions,
    readers?: ReadonlyMap<Source, Reader>,
  ): Task<void> {
    const { lengths, levels, depends, depths, isHoisted, turns } = nest;
    const control = { threads: options.threads, signal: options.signal };
    const watch = startWatch(
      steps.reduce((total, _, index) => total + turns[depths[inputs.length + index]], 0),
      options,
      Boolean(options.waiting),
    );
    const feeds = operands.map((operand) => feedOf(operand, readers));
    const residents = steps.map(({ args }, index) =>
      depths[args.at(-1)!] < depths[inputs.length + index] ? new Resident() : undefined,
    );
    const values: (Dense | undefined)[] = [];
    const [starts, part] = [sizes.map(() => 0), lengths.slice()];
    const boxOf = (value: number): Box => ({
      start: shapeOf(labelsOf(program, value), starts),
      shape: shapeOf(labelsOf(program, value), part),
    });
    const isAtEnd = (label: number): boolean => starts[label] + lengths[label] >= sizes[label];

    try {
      // `moved` is the outermost level that differs from the job before.
      for (let moved = -1, done = 0; ;) {
        const jobSizes = part.slice();
        for (let value = 0; value < depths.length; value++) if (depths[value] > moved) values[value] = undefined;
        for (let input = 0; input < inputs.length; input++) {
          if (values[input]) continue;
          const box = yield* settle(feeds[input](boxOf(input)));
          // A mask that no step reads gives only its pattern.
          values[input] = lastUse[input] < 0 ? box : castEntries(box, dtype, `Operand ${input}`);
        }
        for (let index = 0, value = inputs.length; index < steps.length; index++, value++) {
          if (depths[value] <= moved) continue;
          values[value] = yield* settle(runStep(index, values, jobSizes, control, residents[index]));
          for (const arg of steps[index].args) {
            if (arg >= inputs.length && lastUse[arg] === index && !isHoisted[arg]) values[arg] = undefined;
          }
          yield* settle(watch.reach(++done));
        }
        for (const [output, value] of outputs.entries()) {
          // A result is the same all along a level that it does not depend on, so it counts once.
          if (levels.some((label, level) => starts[label] > 0 && !depends[value].includes(level))) continue;
          const isLast = levels.every((label) => isAtEnd(label) || labelsOf(program, value).includes(label));
          yield* settle(
            collectors[output].add(values[value]!.data, boxOf(value), isLast, values[masks[output] ?? -1] as Part),
          );
        }
        moved = levels.findLastIndex((label) => !isAtEnd(label));
        if (moved < 0) return;
        levels.slice(moved).forEach((label, inner) => {
          starts[label] = inner ? 0 : starts[label] + lengths[label];
          part[label] = Math.min(lengths[label], sizes[label] - starts[label]);
        });
      }
    } finally {
      for (const resident of residents) resident?.release();
    }
  }

  function* run(operands: readonly Input[], options: SparseOptions): Task<Input[]> {
    const { maxMemoryBytes, maxIntermediateSize, out, waiting, signal, onProgress } = options;
    const sources = operands.filter(isSource);
    const hasFiles = isSink(out) || sources.length > 0;
    if (options.runner)
      throw new EinpathError("unsupported", "A runner takes no sparse operand. Leave out the option runner.");
    if (hasFiles && !waiting)
      throw new EinpathError("option", "A file needs an asynchronous call, such as contractAsync or spmmAsync.");
    const shapes = outputs.map((value, output): Shape => {
      const mask = operands[masks[output] ?? -1] as Sparse | undefined;
      return mask ? [mask.storedEntries] : shapeOf(labelsOf(program, value), sizes);
    });
    checkResultsFit(
      program,
      outputs.filter((_, output) => masks[output] === undefined && !(out && output === 0)),
    );

    if (sizes.includes(0)) {
      yield* settle(startWatch(1, options, false).reach(1));
      if (isSink(out)) return [yield* settle(waiting!.fill(out, shapes[0], filled([], dtype, algebra.zero), signal))];
      return shapes.map((shape) => filled(shape, dtype, algebra.zero));
    }

    // Without a limit, the result is whole before `out` is touched, so that a cancel leaves `out` as it was.
    const array = isSink(out) || !maxMemoryBytes ? undefined : out;
    const isShared = array && operands.some((operand) => !isSource(operand) && overlaps(operand.data, array.data));
    const nest = chooseNest(program, operands, {
      sliced,
      maxIntermediateSize,
      budget: maxMemoryBytes ?? (hasFiles ? DEFAULT_BUDGET : undefined),
      reserved: isShared ? array.data.byteLength : 0,
      toFile: isSink(out),
      isWatched: Boolean(onProgress || (signal && waiting)),
    });
    checkJobCount({ levels: [], count: nest.turns.at(-1)! });
    const largest = steps.reduce(
      (most, { labels, mask }) => (mask === undefined ? Math.max(most, sizeOf(labels, nest.lengths)) : most),
      0,
    );
    checkFits(
      { largest: largest * width, peak: largest * width },
      dtype,
      "A step of this contraction",
      "Pass maxMemoryBytes to run it in chunks.",
    );

    function* compute(target: Dense | Write | undefined, readers?: ReadonlyMap<Source, Reader>): Task<Dense[]> {
      const collectors = shapes.map((shape, output) =>
        output === 0 && masks[0] === undefined && nest.byRegions
          ? byRegions(shape, algebra, target)
          : inAnyOrder(shape, algebra, output === 0 ? (target as Dense | undefined) : undefined),
      );
      yield* runJobs(operands, nest, collectors, options, readers);
      return collectors.map((collector) => collector.result());
    }
    const inPlace = isShared ? undefined : array;
    if (!hasFiles) return yield* compute(inPlace);
    const withFiles = (target?: Dense | Write): Promise<Dense[]> =>
      withReaders(sources, async (readers) => drive(compute(target, readers)));
    if (!isSink(out)) return yield* settle(withFiles(inPlace));
    return [
      yield* settle(intoSink(out, { shape: shapes[0], dtype }, signal, async (write) => void (await withFiles(write)))),
    ];
  }

  return (operands, options) => drive(run(operands, options));
}

/** Reads boxes of an operand. Each is valid until the next is read. */
function feedOf(operand: Input, readers?: ReadonlyMap<Source, Reader>): (box: Box) => MaybePromise<Dense> {
  const { dtype } = operand;
  if (isSparse(operand)) return (box) => restrict(operand, box);
  if (!isSource(operand)) {
    const read = boxReader(operand);
    return (box) => ({ data: read(box), shape: box.shape, dtype });
  }
  const storage = reusedStorage(dtype);
  return async (box) => {
    const data = storage(box.shape);
    await readers!.get(operand)!.read(box, data);
    return { data, shape: box.shape, dtype };
  };
}
