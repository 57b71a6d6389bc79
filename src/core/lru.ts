/** A map that drops its least recently used entries to keep their total weight within a budget. */
export class Lru<Key, Value> {
  readonly #entries = new Map<Key, { value: Value; weight: number }>();
  readonly #budget: number;
  readonly #onDrop: ((value: Value, key: Key) => void) | undefined;
  #weight = 0;

  /** `onDrop` hears of every value that leaves, for whatever reason. */
  constructor(budget: number, onDrop?: (value: Value, key: Key) => void) {
    this.#budget = budget;
    this.#onDrop = onDrop;
  }

  get weight(): number {
    return this.#weight;
  }

  /** Like `get`, but quicker, as it does not count as a use. */
  peek(key: Key): Value | undefined {
    return this.#entries.get(key)?.value;
  }

  get(key: Key): Value | undefined {
    const entry = this.#entries.get(key);
    if (entry === undefined) return undefined;
    // A Map keeps insertion order, so inserting again marks the entry as the newest.
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return entry.value;
  }

  /** A value heavier than the whole budget is dropped at once, and displaces nothing. */
  set(key: Key, value: Value, weight: number = 1): void {
    this.delete(key);
    if (weight > this.#budget) return this.#onDrop?.(value, key);
    this.#entries.set(key, { value, weight });
    this.#weight += weight;
    for (const oldest of this.#entries.keys()) {
      if (this.#weight <= this.#budget) break;
      this.delete(oldest);
    }
  }

  delete(key: Key): void {
    const entry = this.#entries.get(key);
    if (entry === undefined) return;
    this.#entries.delete(key);
    this.#weight -= entry.weight;
    this.#onDrop?.(entry.value, key);
  }

  *values(): Generator<Value> {
    for (const { value } of this.#entries.values()) yield value;
  }

  clear(): void {
    for (const key of this.#entries.keys()) this.delete(key);
  }
}
