// Runs the three regular sparse steps on the SIMD kernels.
import { uninitializedBuffer } from "#platform/threads";
import type { Dense } from "../../core/dense.js";
import type { Control } from "../../core/progress.js";
import { isBuiltin } from "../../core/semiring.js";
import { storedIn, type Pattern } from "../../core/sparse.js";
import * as abi from "../wasm/abi.js";
import { withThreads } from "../wasm/pool.js";
import * as sparse from "./abi.js";
import { copyInto, floatsAt, Resident, sparseEngine, type Floats } from "./engine.js";
import type { Algebra } from "./plain.js";
import { byColumns, roundsOf } from "./rounds.js";
import { stream } from "./stream.js";

const ALGEBRAS: Readonly<Record<string, number>> = {
  "add multiply": abi.PLUS_TIMES,
  "max multiply": abi.MAX_TIMES,
  "min multiply": sparse.MIN_TIMES,
  "max add": abi.MAX_PLUS,
  "min add": abi.MIN_PLUS,
};

/** A memory holds 4 GiB: the resident array, and two windows of at least one row of blocks each. */
const MOST_RESIDENT_BYTES = 3 * 2 ** 30;
const MOST_ROW_BYTES = 2 ** 27;
/** Less work than this does not repay waking a thread. */
const THREADED_TERMS = 2 ** 21;

/**
 * The data of a step's result, or undefined if there is no kernel for it. The operands are the matrix and a dense
 * array, or two dense arrays for "sampled". `kept` holds on to the second's copy for another call.
 */
export function contractSimd(
  kind: "product" | "transposed" | "sampled",
  pattern: Pattern,
  [first, second]: readonly Dense[],
  { dtype, semiring, zero }: Algebra,
  { threads = Infinity }: Control,
  kept?: Resident,
): Floats | undefined {
  const algebra = isBuiltin(semiring) ? ALGEBRAS[`${semiring.add} ${semiring.mul}`] : undefined;
  if (!dtype.startsWith("float") || algebra === undefined || (kind === "sampled" && algebra !== abi.PLUS_TIMES)) return;
  const [a, b] = [first.data, second.data] as Floats[];
  const size = b.BYTES_PER_ELEMENT;
  const length = b.length / second.shape[0];
  const [height, width] = pattern.blockShape;
  const scatters = kind === "transposed" && height * width === 1;
  const residentBytes = scatters ? pattern.shape[1] * length * size : b.byteLength;
  if (residentBytes > MOST_RESIDENT_BYTES || Math.max(height, width) * (length + 8192) * size > MOST_ROW_BYTES) return;

  const walked = kind === "transposed" && !scatters ? byColumns(pattern) : pattern;
  const count = kind === "sampled" ? storedIn(pattern) : pattern.shape[kind === "product" ? 0 : 1] * length;
  const buffer = uninitializedBuffer(count * size);
  const result = size === 4 ? new Float32Array(buffer) : new Float64Array(buffer);
  const job = {
    pattern: walked,
    rounds: roundsOf(walked, length, size),
    algebra: algebra + (size >> 3),
    zero: zero as number,
    length,
    residentBytes,
  };
  const wanted = storedIn(pattern) * (length + 8) < THREADED_TERMS ? 1 : threads;
  const resident = (!scatters && kept) || new Resident();
  try {
    withThreads(
      wanted,
      (engine, allowed) => {
        if (scatters) {
          const address = resident.take(engine, residentBytes);
          floatsAt(engine, address, count, b).fill(zero as number);
          stream(engine, allowed, { ...job, kernel: sparse.SCATTER, address, entries: a, byRow: b });
          copyInto(result, floatsAt(engine, address, count, b));
        } else {
          const address = resident.hold(engine, second as { data: Floats });
          const arrays = kind === "sampled" ? { entries: result, byRow: a } : { entries: a, byRow: result };
          stream(engine, allowed, {
            ...job,
            ...arrays,
            kernel: kind === "sampled" ? sparse.SAMPLE : sparse.PRODUCT,
            address,
          });
        }
      },
      sparseEngine,
    );
  } finally {
    if (resident !== kept) resident.release();
  }
  return result;
}
