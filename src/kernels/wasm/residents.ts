import type { Floats } from "../../core/dtype.js";
import { aligned } from "../../nests/heap.js";
import { copyInto, floatsAt, reserve, type Engine } from "./engine.js";
import { retireIfLarge } from "./pool.js";

/** What all executables together may keep in WebAssembly's memory. Past it, constants are copied in at each call. */
const MAX_RESIDENT_BYTES = 2 ** 30;
/** What blocks on trial may take together, besides the newest. */
const TRIAL_BYTES = 2 ** 25;

interface Placement {
  readonly engine: WeakRef<Engine>;
  readonly start: number;
  readonly bytes: number;
  isFreed?: boolean;
}

let collected: FinalizationRegistry<Placement> | undefined;

/**
 * No finalizer runs during a synchronous loop, so nothing says which blocks have lost their owner. A new block is
 * therefore on trial, and makes way for newer ones. One that is then wanted again stays (2Q: Johnson and Shasha, 1994).
 */
const onTrial = /* @__PURE__ */ new Set<Placement>();
let trialBytes = 0;

function free(placement: Placement): void {
  if (placement.isFreed) return;
  placement.isFreed = true;
  if (onTrial.delete(placement)) trialBytes -= placement.bytes;
  placement.engine.deref()?.residents.release(placement.start, placement.bytes);
}

/** An executable's constants, in one block of WebAssembly's memory from their first use until `dispose`. */
export class Residents {
  /** Of each input, within the block. */
  readonly offsets = new Map<number, number>();
  readonly #arrays: ReadonlyMap<number, Floats>;
  #bytes = 0;
  #placement: Placement | undefined;

  constructor(arrays: ReadonlyMap<number, Floats>) {
    this.#arrays = arrays;
    for (const [input, array] of arrays) {
      this.offsets.set(input, this.#bytes);
      this.#bytes += aligned(array.byteLength);
    }
  }

  /** The block's address in `engine`, or undefined if it has no room. */
  placeIn(engine: Engine, mostBytes: number = MAX_RESIDENT_BYTES): number | undefined {
    const last = this.#placement;
    if (last && !last.isFreed && last.engine.deref() === engine) return engine.residentStart + last.start;
    this.dispose();
    for (const oldest of onTrial) {
      if (trialBytes <= TRIAL_BYTES) break;
      free(oldest);
    }
    const [{ residents }, bytes] = [engine, this.#bytes];
    if (residents.top + bytes > mostBytes) return undefined;
    reserve(engine, engine.residentStart + residents.top + bytes);
    this.#placement = { engine: new WeakRef(engine), start: residents.take(bytes), bytes };
    if (!last) {
      onTrial.add(this.#placement);
      trialBytes += bytes;
    }
    (collected ??= new FinalizationRegistry(free)).register(this, this.#placement, this);
    const address = engine.residentStart + this.#placement.start;
    for (const [input, array] of this.#arrays) {
      copyInto(floatsAt(engine, address + this.offsets.get(input)!, array.length, array), array);
    }
    return address;
  }

  dispose(): void {
    if (!this.#placement) return;
    collected!.unregister(this);
    free(this.#placement);
    const engine = this.#placement.engine.deref();
    if (engine) retireIfLarge(engine);
    this.#placement = undefined;
  }
}
