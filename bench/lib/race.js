/** The best time of each call, in seconds. The calls take turns, so that they meet the same noise. */
export function race(calls, budget = 0.6) {
  const best = calls.map(() => Infinity);
  const end = performance.now() + 1000 * budget;
  for (let turn = 0; turn < 3 || performance.now() < end; turn++) {
    calls.forEach((call, index) => {
      const start = performance.now();
      call();
      best[index] = Math.min(best[index], (performance.now() - start) / 1000);
    });
  }
  return best;
}
