import type { Backend, Executable } from "../backends/backend.js";
import { runHosted } from "../backends/hosted.js";
import { withConstantInputs } from "../backends/stepwise.js";
import { compileChunks, needsChunks, type ChunkOptions, type Chunks } from "../chunks/run.js";
import type { Dense } from "../core/dense.js";
import { drive, settle, type MaybePromise, type Task } from "../core/drive.js";
import { isSink, isSource, type Input, type Sink } from "../core/source.js";
import { isSparse, type Sparse } from "../core/sparse.js";
import { checkFits } from "../operands/fits.js";
import { castOperands } from "../operands/inputs.js";
import { emptySums } from "../program/empty.js";
import { checkResultsFit, footprintOf } from "../program/footprint.js";
import type { Program } from "../program/program.js";
import type { Mode } from "./mode.js";
import type { RunOptions } from "./options.js";
import { runShared } from "./sharing/ways.js";
import { runSparse } from "./sparse-support.js";

/** One run of a contraction. */
export interface Call {
  readonly mode: Mode;
  /** One for each input that is not a constant, in any dtype. */
  readonly operands: readonly Input[];
  /** The caller's own objects that the operands were read from. A cache goes by their identity. */
  readonly identities: readonly unknown[];
  readonly options: RunOptions;
  /** Where the first result should end up. A run may fill it, or leave that to its caller. */
  readonly out?: Dense | Sink;
}

const NO_CONSTANTS: ReadonlyMap<number, unknown> = /* @__PURE__ */ new Map();

/**
 * A program on a backend, from ordinary arrays to ordinary arrays. Each call runs whole, in chunks or
 * through a cache, as its options ask, and each way is compiled when it is first needed.
 */
export class Contraction {
  readonly backend: Backend;
  readonly program: Program;
  readonly sliced: readonly number[];
  /** The backend's values for the constant inputs. They belong to whoever passed them in. */
  readonly held: ReadonlyMap<number, unknown>;
  readonly #isEmpty: boolean;
  readonly #sparseConstant: Sparse | undefined;
  #whole: Executable<unknown> | undefined;
  #chunks: Chunks | undefined;
  #heldTensors: Map<number, Input> | undefined;

  constructor(backend: Backend, program: Program, sliced: readonly number[], held = NO_CONSTANTS) {
    this.backend = backend;
    this.program = program;
    this.sliced = sliced;
    this.held = held;
    this.#isEmpty = program.sizes.includes(0);
    this.#sparseConstant = [...held.values()].find(isSparse);
  }

  run(call: Call): MaybePromise<Input[]> {
    const { operands, options, out } = call;
    const sparse = this.#sparseConstant ?? operands.find(isSparse);
    if (sparse) return runSparse(this, call);
    const hasFiles = operands.some(isSource) || isSink(out);
    const mayChunk =
      hasFiles ||
      this.sliced.length > 0 ||
      (options.maxMemoryBytes ?? options.runner ?? options.signal ?? options.onProgress) !== undefined;
    const inChunks = mayChunk && needsChunks(this.program, this.sliced, operands, chunkOptions(call));
    if (options.cache && !hasFiles && !this.#isEmpty) return drive(runShared(this, call, inChunks));
    if (inChunks) return drive(this.#runInChunks(call));
    if (this.#isEmpty) return emptySums(this.program);

    const executable = this.whole();
    const tensors = castOperands(operands as Dense[], this.program.dtype);
    if (this.backend.converts) return drive(runHosted(this.backend, executable, tensors, options));
    return executable.run(tensors, options) as MaybePromise<Dense[]>;
  }

  /** The program as one piece. Whatever stands in the way of running it is refused here. */
  whole(): Executable<unknown> {
    if (this.#whole) return this.#whole;
    checkResultsFit(this.program);
    const remedy = "Pass maxIntermediateSize to run it in slices, or maxMemoryBytes to run it in chunks.";
    checkFits(footprintOf(this.program), this.program.dtype, "This contraction", remedy);
    return (this.#whole = this.backend.compile(this.program, this.held.size > 0 ? this.held : undefined));
  }

  /** The constants as ordinary arrays, from which chunks can be cut. */
  *heldTensors(): Task<ReadonlyMap<number, Input>> {
    if (this.#heldTensors) return this.#heldTensors;
    const tensors = new Map<number, Input>();
    for (const [input, value] of this.held) tensors.set(input, yield* settle(this.backend.read(value)));
    return (this.#heldTensors = tensors);
  }

  dispose(): void {
    this.#whole?.dispose?.();
    this.#whole = this.#chunks = this.#heldTensors = undefined;
  }

  *#runInChunks(call: Call): Task<Input[]> {
    const operands = withConstantInputs(this.program.inputs.length, call.operands, yield* this.heldTensors());
    this.#chunks ??= compileChunks(this.backend, this.program, this.sliced);
    return yield* settle(this.#chunks.run(operands, chunkOptions(call)));
  }
}

export function chunkOptions({ mode, options, out }: Call): ChunkOptions {
  const { threads, signal, onProgress, maxMemoryBytes, runner } = options;
  return { threads, signal, onProgress, maxMemoryBytes, runner, out, waiting: mode.waiting };
}
