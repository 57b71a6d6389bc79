import { EinpathError } from "../core/errors.js";

/** What `maxMemoryBytes` leaves for a run while `bytes` are held beside it. Refused if that is nothing. */
export function limitLeft(
  maxMemoryBytes: number | undefined,
  bytes: number,
  refusal: () => string,
): number | undefined {
  if (maxMemoryBytes === undefined) return undefined;
  if (bytes < maxMemoryBytes) return maxMemoryBytes - bytes;
  throw new EinpathError("limit", refusal());
}
