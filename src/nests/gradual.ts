/** Long work in JavaScript that pauses after each small part, so that a caller who can wait may let the event loop turn. */
export type Gradual<T> = Generator<undefined, T>;

export function atOnce<T>(work: Gradual<T>): T {
  for (;;) {
    const state = work.next();
    if (state.done) return state.value;
  }
}
