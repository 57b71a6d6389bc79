// Results and arenas are ordinary arrays, so they can be transferred, and the collector knows what they weigh.
import { uninitializedBuffer } from "#platform/threads";
import { ARRAY_TYPES, type Data, type DType } from "../../core/dtype.js";
import { EinpathError, messageOf } from "../../core/errors.js";
import { formatBytes } from "../../core/format.js";

/** A smaller array is quicker to zero than to get unzeroed. */
const UNZEROED_FROM_BYTES = 2 ** 12;
/** A larger arena is kept only until no call has needed half of it for a while. */
const KEPT_BYTES = 2 ** 24;
const IDLE_MS = 2000;

/** An array of `length` entries, each of which the caller will write. */
export function resultArray(dtype: DType, length: number): Data {
  const Kind = ARRAY_TYPES[dtype];
  const bytes = length * Kind.BYTES_PER_ELEMENT;
  try {
    return bytes < UNZEROED_FROM_BYTES ? new Kind(length) : new Kind(uninitializedBuffer(bytes));
  } catch (cause) {
    throw noMemory(`${formatBytes(bytes)} (${messageOf(cause)})`, cause);
  }
}

export function noMemory(what: string, cause?: unknown): EinpathError {
  const advice = "Set maxMemoryBytes or maxIntermediateSize to work in smaller parts";
  return new EinpathError("limit", `The native backend cannot allocate ${what}. ${advice}.`, { cause });
}

/** Mapping fresh pages can take longer than the arithmetic on them, so one arena passes from call to call. */
let spare: Data | undefined;
let idleTimer: NodeJS.Timeout | undefined;

export function takeArena(bytes: number): Data {
  const arena = spare;
  spare = undefined;
  return arena && arena.byteLength >= bytes ? arena : resultArray("float64", Math.ceil(bytes / 8));
}

/** `bytes` is what the call took it for. */
export function returnArena(arena: Data, bytes: number): void {
  if (spare && spare.byteLength >= arena.byteLength) return;
  spare = arena;
  if (arena.byteLength <= KEPT_BYTES || (idleTimer && 2 * bytes < arena.byteLength)) return;
  clearTimeout(idleTimer);
  idleTimer = setTimeout(() => (spare = idleTimer = undefined), IDLE_MS).unref();
}
