// Shares the event loop between asynchronous runs and everything else. All runs together get a few milliseconds in
// each turn of the loop, however many they are and however short.
import { setImmediate } from "node:timers";

const TURN_MS = 5;

/** When this turn's time is up. Undefined until a run has asked. */
let deadline: number | undefined;
const waiting: (() => void)[] = [];

/** The milliseconds that runs may still take in this turn. */
export function timeLeft(): number {
  const now = performance.now();
  if (deadline === undefined) {
    deadline = now + TURN_MS;
    setImmediate(startTurn);
  }
  return deadline - now;
}

/** The runs that wait go in the order in which they came. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => waiting.push(resolve));
}

function startTurn(): void {
  deadline = undefined;
  const woken = waiting.splice(0);
  // The first may take all the time. It then waits behind the others.
  if (woken.length > 1) woken.push(woken.shift()!);
  for (const resolve of woken) resolve();
}
