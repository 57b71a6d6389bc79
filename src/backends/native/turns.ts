// Shares the event loop between asynchronous runs and everything else. All runs together get a few milliseconds in
// each turn of the loop, however many they are and however short.
import { setImmediate } from "node:timers";
import type { MaybePromise } from "../../core/drive.js";

const TURN_MS = 5;
/** A test's fake timers replace the module's export. If they swallowed one turn, no run would ever get another. */
const nextTurn = setImmediate;

/** When this turn's time is up. Undefined until a run has asked. */
let deadline: number | undefined;
/** The runs that got no time in this turn go first in the next, in the order in which they came, so none starves. */
const unserved: (() => void)[] = [];
const served: (() => void)[] = [];

function timeLeft(): number {
  const now = performance.now();
  if (deadline === undefined) {
    deadline = now + TURN_MS;
    nextTurn(startTurn);
  }
  return deadline - now;
}

function startTurn(): void {
  deadline = undefined;
  for (const wake of unserved.splice(0).concat(served.splice(0))) wake();
}

/**
 * Calls `advance`, with the milliseconds that it may take, until it says that it has finished. That is at most once in
 * a turn. The result is a promise only if the first call was not enough.
 */
export function inTurns(advance: (milliseconds: number) => boolean, signal?: AbortSignal): MaybePromise<void> {
  let queue = unserved;
  const attempt = (): boolean => {
    const milliseconds = timeLeft();
    queue = milliseconds > 0 ? served : unserved;
    return milliseconds > 0 && advance(milliseconds);
  };
  const finish = async (): Promise<void> => {
    do {
      await new Promise<void>((resolve) => queue.push(resolve));
      signal?.throwIfAborted();
    } while (!attempt());
  };
  return attempt() ? undefined : finish();
}
