import { coreCount } from "#platform/threads";
import { elementCount, type Dense } from "../../core/dense.js";
import { andThen, type MaybePromise } from "../../core/drive.js";
import { ARRAY_TYPES, partsOf, type Data } from "../../core/dtype.js";
import { EinpathError } from "../../core/errors.js";
import { shapeOf } from "../../core/network.js";
import { FEW_BUFFERS, FINISHED, OUT_OF_MEMORY, PAUSED } from "../../kernels/native/abi.js";
import type { Addon } from "../../kernels/native/addon.js";
import type { Gradual } from "../../nests/gradual.js";
import { labelsOf, type Program } from "../../program/program.js";
import type { Executable } from "../backend.js";
import type { NativeCode } from "./lower.js";
import { noMemory, resultArray, returnArena, takeArena } from "./memory.js";
import { inTurns } from "./turns.js";

let cores: number | undefined;

function withinCores(threads: number): number {
  return Math.min(threads, (cores ??= coreCount()));
}

/** Runs code to its end. */
export function runCode(addon: Addon, code: Float64Array, arrays: readonly Data[], threads: number = Infinity): void {
  const allowed = withinCores(threads);
  check(arrays.length <= FEW_BUFFERS ? addon.runFew(code, allowed, ...arrays) : addon.run(code, arrays, allowed));
}

const PROGRESS = /* @__PURE__ */ new Float64Array(new ArrayBuffer(24));

/**
 * Runs code in pieces, between which the event loop turns. The addon uses the arrays only during a piece, and checks
 * their lengths before each, so nothing that JavaScript does to them meanwhile can harm it.
 */
export function runCodeInTurns(
  addon: Addon,
  code: Float64Array,
  arrays: readonly Data[],
  threads: number = Infinity,
  signal?: AbortSignal,
): MaybePromise<void> {
  let [word, tasks] = [0, 0];
  const advance = (milliseconds: number): boolean => {
    [PROGRESS[0], PROGRESS[1], PROGRESS[2]] = [word, tasks, Math.ceil(1000 * milliseconds)];
    const outcome = addon.run(code, arrays, withinCores(threads), PROGRESS);
    [word, tasks] = [PROGRESS[0], PROGRESS[1]];
    if (outcome !== PAUSED) check(outcome);
    return outcome !== PAUSED;
  };
  return inTurns(advance, signal);
}

function check(outcome: number): void {
  if (outcome === FINISHED) return;
  if (outcome === OUT_OF_MEMORY) throw noMemory("its working memory");
  throw new EinpathError(
    "operand",
    "An operand's data is shorter than its shape needs. Was its buffer transferred or resized during the call?",
  );
}

/** Less work than this takes about as long as the JavaScript round it, so it is not counted against a turn. */
const BRIEF_CYCLES = 20_000;

/**
 * V8 makes an array this small within its own heap, several times as fast as a buffer, but gives it a buffer as soon as
 * an addon asks for its address. So the addon writes a draft, and the result is a copy.
 */
const HEAP_BYTES = 64;

/** With `yields`, a long run returns a promise. Constants are read where they lie, like any input. */
export function nativeExecutable(
  addon: Addon,
  program: Program,
  { code, arenaBytes, cycles }: NativeCode,
  constants: ReadonlyMap<number, Dense> | undefined,
  yields: boolean,
): Executable<Dense> {
  const { dtype } = program;
  const inputCount = program.inputs.length;
  const shapes = program.outputs.map((value) => shapeOf(labelsOf(program, value), program.sizes));
  const lengths = shapes.map((shape) => elementCount(shape) * partsOf(dtype));
  const mayWait = yields && cycles > BRIEF_CYCLES;
  const isTiny = !mayWait && !program.written && lengths[0] * ARRAY_TYPES[dtype].BYTES_PER_ELEMENT <= HEAP_BYTES;
  const draft = isTiny ? resultArray(dtype, lengths[0]) : undefined;

  return {
    run(inputs, { threads, signal }, into) {
      const arrays: Data[] = [];
      for (let input = 0, next = 0; input < inputCount; input++) {
        arrays.push((constants?.get(input) ?? inputs[next++]).data);
      }
      const first = (program.written || !yields ? into?.data : undefined) ?? draft;
      const results: Dense[] = [];
      for (let output = 0; output < shapes.length; output++) {
        const data = output === 0 && first ? first : resultArray(dtype, lengths[output]);
        arrays.push(data);
        results.push({ data, shape: shapes[output], dtype });
      }
      const arena = arenaBytes > 0 ? takeArena(arenaBytes) : undefined;
      if (arena) arrays.push(arena);

      const running = mayWait
        ? runCodeInTurns(addon, code, arrays, threads, signal)
        : runCode(addon, code, arrays, threads);
      if (running) return running.then(() => (arena && returnArena(arena, arenaBytes), results));
      if (arena) returnArena(arena, arenaBytes);
      if (draft && first === draft) results[0] = { data: draft.slice(), shape: shapes[0], dtype };
      return results;
    },
  };
}

/** A large program takes longer to lower than the event loop can wait, so its first runs do that in turns. */
export function whenLowered(
  lowering: Gradual<NativeCode>,
  finish: (code: NativeCode) => Executable<Dense>,
): Executable<Dense> {
  let executable: Executable<Dense> | undefined;
  let failure: { error: unknown } | undefined;
  const advance = (milliseconds: number): boolean => {
    for (const end = performance.now() + milliseconds; !executable && !failure;) {
      try {
        const state = lowering.next();
        if (state.done) executable = finish(state.value);
        else if (performance.now() >= end) return false;
      } catch (error) {
        failure = { error };
      }
    }
    if (failure) throw failure.error;
    return true;
  };
  return {
    run: (inputs, control, into) =>
      executable?.run(inputs, control, into) ??
      andThen(inTurns(advance, control.signal), () => executable!.run(inputs, control, into)),
  };
}
