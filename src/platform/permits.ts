// A permit for each thread that searches or runs chunks, shared by all calls. The cores bound them all, and a call's
// `threads` bounds those of every call that asks for no more.
import { coreCount } from "#platform/threads";

export interface Permit {
  readonly limit: number;
}

const held = /* @__PURE__ */ new Set<Permit>();
/** In order of arrival. */
const waiting = /* @__PURE__ */ new Map<Permit, () => void>();

/** How many more threads a call with this limit may start. */
export function freePermits(limit: number): number {
  const limits = [...held].map((permit) => permit.limit);
  const roomUnder = (bound: number): number => bound - limits.filter((other) => other <= bound).length;
  return Math.min(coreCount() - held.size, ...[limit, ...limits.filter((other) => other > limit)].map(roomUnder));
}

/** Whether a call has no thread yet, so that one with several should give one up. */
export function isAwaited(): boolean {
  return waiting.size > 0;
}

/** A permit for one more thread, if that needs no waiting and keeps no one waiting. */
export function sparePermit(limit: number): Permit | undefined {
  if (isAwaited() || freePermits(limit) < 1) return undefined;
  const permit = { limit };
  held.add(permit);
  return permit;
}

/** A permit for a call's first thread. The wait ends with nothing if the signal fires, or after `mostMs`. */
export function firstPermit(
  limit: number,
  signal?: AbortSignal,
  mostMs: number = Infinity,
): Promise<Permit | undefined> {
  return new Promise((resolve) => {
    const permit = { limit };
    const end = (): void => {
      waiting.delete(permit);
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve(held.has(permit) ? permit : undefined);
    };
    const timer = mostMs < 2 ** 31 ? setTimeout(end, mostMs) : undefined;
    if (signal?.aborted) return end();
    signal?.addEventListener("abort", end);
    waiting.set(permit, end);
    admit();
  });
}

export function returnPermit(permit: Permit): void {
  held.delete(permit);
  admit();
}

function admit(): void {
  const refused = new Set<number>();
  for (const [permit, end] of waiting) {
    if (held.size >= coreCount()) return;
    if (refused.has(permit.limit) || freePermits(permit.limit) < 1) {
      refused.add(permit.limit);
    } else {
      held.add(permit);
      end();
    }
  }
}
