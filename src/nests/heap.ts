const ALIGNMENT = 64;

export function aligned(bytes: number): number {
  return Math.ceil(bytes / ALIGNMENT) * ALIGNMENT;
}

/** Hands out ranges of offsets, lowest first, so that pages already touched are used again. It owns no memory. */
export class Heap {
  /** The end of the highest range in use. */
  top = 0;
  /** The highest that `top` has been. */
  peak = 0;
  /** The free ranges below `top`, in order, none touching another. */
  readonly #gaps: { start: number; end: number }[] = [];

  take(bytes: number): number {
    const size = aligned(bytes);
    const index = this.#gaps.findIndex(({ start, end }) => end - start >= size);
    if (index < 0) {
      this.top += size;
      this.peak = Math.max(this.peak, this.top);
      return this.top - size;
    }
    const gap = this.#gaps[index];
    gap.start += size;
    if (gap.start === gap.end) this.#gaps.splice(index, 1);
    return gap.start - size;
  }

  release(start: number, bytes: number): void {
    const gaps = this.#gaps;
    let end = start + aligned(bytes);
    let index = gaps.length;
    while (index > 0 && gaps[index - 1].start > start) index--;
    if (gaps[index]?.start === end) end = gaps.splice(index, 1)[0].end;
    if (gaps[index - 1]?.end === start) start = gaps.splice(--index, 1)[0].start;
    if (end === this.top) this.top = start;
    else gaps.splice(index, 0, { start, end });
  }
}
