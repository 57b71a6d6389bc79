// Loads the addon, and chooses its kernels.
import { addonFile, openAddon } from "#platform/native";
import type { Data } from "../../core/dtype.js";
import { describe, messageOf } from "../../core/errors.js";
import type { Machine } from "../../nests/target.js";
import { ABI_VERSION } from "./abi.js";

/** The functions of addon/addon.cpp. */
export interface Addon {
  readonly version: number;
  /** Chooses the kernels for this thread's calls. Undefined if the processor cannot run them. A cache of 0 is unknown. */
  use(instructionSet: string): Machine | undefined;
  /**
   * Runs code, and returns one of abi.ts's outcomes. `progress` is two zeros and a number of microseconds: the run then
   * pauses after about that long, and notes in the first two where the next call goes on.
   */
  run(code: Float64Array, buffers: readonly Data[], threads: number, progress?: Float64Array): number;
  /** The same, with no pause, for at most FEW_BUFFERS. Arguments reach the addon sooner than the elements of a list. */
  runFew(code: Float64Array, threads: number, ...buffers: Data[]): number;
}

export interface NativeKernels {
  readonly addon: Addon;
  readonly instructionSet: string;
  readonly machine: Machine;
}

/** Best first. */
const INSTRUCTION_SETS: Readonly<Record<string, readonly string[]>> = { x64: ["avx512", "avx2"], arm64: ["neon"] };

/** The kernels, or why there are none. `wanted` is "off", or an instruction set to use in place of the best. */
export function loadKernels(wanted: string | undefined): NativeKernels | string {
  const choices = INSTRUCTION_SETS[process.arch];
  if (wanted === "off") return "EINPATH_NATIVE is off.";
  if (!choices) return `there are native kernels for x64 and arm64, but this is ${process.arch}.`;
  if (wanted && !choices.includes(wanted)) {
    return `EINPATH_NATIVE is ${describe(wanted)}, but the choices here are off, ${choices.join(", ")}.`;
  }
  let addon: Addon;
  try {
    addon = openAddon(addonFile()) as Addon;
  } catch (error) {
    return messageOf(error);
  }
  if (addon.version !== ABI_VERSION) return "the addon that was found belongs to another version of einpath.";
  for (const instructionSet of wanted ? [wanted] : choices) {
    const found = addon.use(instructionSet);
    if (!found) continue;
    const machine = { ...found, level1Bytes: found.level1Bytes || 2 ** 15, level2Bytes: found.level2Bytes || 2 ** 19 };
    return { addon, instructionSet, machine };
  }
  return wanted ? `this processor lacks ${wanted}, which EINPATH_NATIVE asks for.` : "this processor lacks AVX2.";
}
