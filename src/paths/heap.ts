/** A binary min-heap of integers. Equal keys leave in ascending order of item. */
export class MinHeap {
  readonly #keys: number[] = [];
  readonly #items: number[] = [];

  get length(): number {
    return this.#items.length;
  }

  get least(): number {
    return this.#items[0];
  }

  push(item: number, key: number): void {
    const keys = this.#keys;
    const items = this.#items;
    let at = items.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (keys[parent] < key || (keys[parent] === key && items[parent] < item)) break;
      keys[at] = keys[parent];
      items[at] = items[parent];
      at = parent;
    }
    keys[at] = key;
    items[at] = item;
  }

  pop(): number {
    const keys = this.#keys;
    const items = this.#items;
    const least = items[0];
    const key = keys.pop()!;
    const item = items.pop()!;
    const length = items.length;
    if (length === 0) return least;
    let at = 0;
    for (let child = 1; child < length; child = 2 * at + 1) {
      const other = child + 1;
      if (
        other < length &&
        (keys[other] < keys[child] || (keys[other] === keys[child] && items[other] < items[child]))
      ) {
        child = other;
      }
      if (key < keys[child] || (key === keys[child] && item < items[child])) break;
      keys[at] = keys[child];
      items[at] = items[child];
      at = child;
    }
    keys[at] = key;
    items[at] = item;
    return least;
  }
}

/**
 * A min-heap of the integers below `count`, whose keys may change. Each offer of an item takes the next ticket, and
 * entries with an older one are dropped when they reach the top. Equal keys leave in the order of their offers.
 */
export class TicketHeap {
  readonly #tickets = new MinHeap();
  /** The item that holds each ticket, and each item's latest ticket or -1. */
  readonly #holders: number[] = [];
  readonly #latest: number[];

  constructor(count: number) {
    this.#latest = new Array<number>(count).fill(-1);
  }

  /** Adds an item, or changes its key. */
  offer(item: number, key: number): void {
    const ticket = this.#holders.length;
    this.#holders.push(item);
    this.#latest[item] = ticket;
    this.#tickets.push(ticket, key);
  }

  remove(item: number): void {
    this.#latest[item] = -1;
  }

  /** The item with the least key, or -1 if there is none. */
  peek(): number {
    const tickets = this.#tickets;
    while (tickets.length > 0) {
      const item = this.#holders[tickets.least];
      if (this.#latest[item] === tickets.least) return item;
      tickets.pop();
    }
    return -1;
  }
}
