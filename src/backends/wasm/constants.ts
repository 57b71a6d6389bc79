import { copyBytes } from "#platform/threads";
import { reserve, type Engine } from "../../kernels/wasm/engine.js";
import { aligned } from "../../nests/heap.js";
import type { Floats } from "./transfer.js";

/** What all executables together may keep in WebAssembly's memory. Past it, constants are copied in at each call. */
const MAX_RESIDENT_BYTES = 2 ** 30;

interface Placement {
  readonly engine: WeakRef<Engine>;
  readonly start: number;
  readonly bytes: number;
}

let collected: FinalizationRegistry<Placement> | undefined;

function free({ engine, start, bytes }: Placement): void {
  engine.deref()?.residents.release(start, bytes);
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
  placeIn(engine: Engine): number | undefined {
    if (this.#placement?.engine.deref() === engine) return engine.residentStart + this.#placement.start;
    this.dispose();
    const [{ residents }, bytes] = [engine, this.#bytes];
    if (residents.top + bytes > MAX_RESIDENT_BYTES) return undefined;
    reserve(engine, engine.residentStart + residents.top + bytes);
    this.#placement = { engine: new WeakRef(engine), start: residents.take(bytes), bytes };
    (collected ??= new FinalizationRegistry(free)).register(this, this.#placement, this);
    const address = engine.residentStart + this.#placement.start;
    for (const [input, array] of this.#arrays) {
      copyBytes(
        engine.words.buffer,
        address + this.offsets.get(input)!,
        array.buffer,
        array.byteOffset,
        array.byteLength,
      );
    }
    return address;
  }

  dispose(): void {
    if (!this.#placement) return;
    collected!.unregister(this);
    free(this.#placement);
    this.#placement = undefined;
  }
}
