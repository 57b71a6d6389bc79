import { isShared } from "../../core/boxes.js";
import { Lru } from "../../core/lru.js";

/** The name of a computation: an operand, or a step on other names. It holds no data and no operand. */
export interface Name {
  readonly id: number;
  readonly key: string;
  readonly args: readonly Name[];
  readonly dependants: Set<Name>;
  /** False once it, or anything that it was computed from, has been forgotten. */
  valid: boolean;
}

/** A backend's value. It is freed when the store and every run that borrowed it have let go. */
export interface Kept {
  readonly free?: (value: unknown) => void;
  readonly value: unknown;
  /** For each stored axis, its position in the name's canonical axis order. */
  readonly axes: readonly number[];
  holders: number;
}

export function letGo(entry: Kept): void {
  if (--entry.holders === 0) entry.free?.(entry.value);
}

function letAllGo(entries: Set<Kept>): void {
  entries.forEach(letGo);
}

/** A user's backend must hear of each value that is dropped, even with the whole store. */
let abandoned: FinalizationRegistry<Set<Kept>> | undefined;

/** Stands for every SharedArrayBuffer, since any two may be the same memory. */
const SHARED_MEMORY = {};

/** Names are small, but a cache of scalars would otherwise gather them without end. The oldest go first. */
const MOST_NAMES = 250_000;

/** Values by name, within a byte budget. The least recently used go first. */
export class Store {
  readonly maxBytes: number;
  hits = 0;
  misses = 0;
  readonly #entries: Lru<Name, Kept>;
  readonly #names = new Lru<string, Name>(MOST_NAMES, (name) => this.#forget(name));
  readonly #operandIds = new WeakMap<object, number>();
  /** A buffer's name does not end with its life: the buffer may be only a copy of what an operand holds. */
  readonly #memories = new WeakMap<object, Name>();
  /** The entries that must be freed. No finalizer holds any others, as none runs during a synchronous loop. */
  readonly #owed = new Set<Kept>();
  readonly #dead = new FinalizationRegistry<string>((key) => this.#names.delete(key));
  #nextId = 0;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
    this.#entries = new Lru(maxBytes, (entry) => {
      this.#owed.delete(entry);
      letGo(entry);
    });
    (abandoned ??= new FinalizationRegistry(letAllGo)).register(this, this.#owed);
  }

  get bytes(): number {
    return this.#entries.weight;
  }

  /** The name of a computation on other names. Equal keys give the same name. */
  name(key: string, argsOf: () => readonly Name[] = () => []): Name {
    const known = this.#names.peek(key);
    if (known) return known;
    const args = argsOf();
    const valid = args.every((arg) => arg.valid);
    const name: Name = { id: this.#nextId++, key, args, dependants: new Set(), valid };
    if (valid) {
      for (const arg of args) arg.dependants.add(name);
      this.#names.set(key, name);
    }
    return name;
  }

  /** An object's name goes by its identity and ends with its life. A primitive's goes by its value. */
  nameOf(thing: unknown): Name {
    if (Object(thing) !== thing) return this.name(`${typeof thing} ${String(thing)}`);
    const object = thing as object;
    if (!this.#operandIds.has(object)) {
      this.#operandIds.set(object, this.#nextId++);
      this.#dead.register(object, this.#keyOf(object));
    }
    return this.name(this.#keyOf(object));
  }

  /** The name of the memory that an array looks into. */
  memoryOf(array: ArrayBufferView): Name {
    const memory = isShared(array) ? SHARED_MEMORY : array.buffer;
    if (!this.#memories.get(memory)?.valid) {
      this.#memories.set(memory, { id: this.#nextId++, key: "", args: [], dependants: new Set(), valid: true });
    }
    return this.#memories.get(memory)!;
  }

  /** Forgets all that was computed from any operand that holds some of an array's buffer. */
  invalidateMemory(array: ArrayBufferView): void {
    this.#forget(this.memoryOf(array));
  }

  /** Forgets all that was computed from an object. A run in flight can no longer store it either. */
  invalidate(object: object): void {
    this.#names.delete(this.#keyOf(object));
    if (this.#memories.has(object)) this.#forget(this.#memories.get(object)!);
  }

  /** The caller must `letGo` of what it gets. */
  borrow(name: Name): Kept | undefined {
    const entry = this.#entries.get(name);
    if (entry) entry.holders++;
    return entry;
  }

  keep(name: Name, entry: Kept, bytes: number): void {
    if (!name.valid) return;
    entry.holders++;
    if (entry.free) this.#owed.add(entry);
    this.#entries.set(name, entry, bytes);
  }

  clear(): void {
    this.#names.clear();
    this.hits = this.misses = 0;
  }

  #keyOf(object: object): string {
    return `object ${this.#operandIds.get(object)}`;
  }

  #forget(first: Name): void {
    if (!first.valid) return;
    // A Set visits what is added while it is walked, so a long chain needs no recursion.
    const doomed = new Set([first]);
    for (const name of doomed) {
      name.valid = false;
      for (const dependant of name.dependants) doomed.add(dependant);
      for (const arg of name.args) arg.dependants.delete(name);
      this.#names.delete(name.key);
      this.#entries.delete(name);
    }
  }
}
