import { describe, EinpathError } from "./errors.js";

/** The part of a caller's bigint semiring that is needed here. */
interface Bigints {
  add(a: unknown, b: unknown): unknown;
  mul(a: unknown, b: unknown): unknown;
  readonly zero: unknown;
  readonly one: unknown;
}

/**
 * A value of a caller's semiring that is about to be stored in int64, which would wrap it in silence.
 * That does no harm if the semiring cannot tell the two apart, as one that works modulo 2^64 cannot.
 */
export function storable(semiring: Bigints, value: unknown): unknown {
  if (typeof value !== "bigint") {
    throw new EinpathError("option", `A semiring whose zero is a bigint must give bigints. Got ${describe(value)}.`);
  }
  const wrapped = BigInt.asIntN(64, value);
  if (wrapped === value) return value;
  const { zero, one } = semiring;
  const isSame =
    (value !== zero && semiring.add(wrapped, zero) === semiring.add(value, zero)) ||
    semiring.mul(wrapped, one) === semiring.mul(value, one);
  if (isSame) return value;
  throw new EinpathError(
    "limit",
    `The semiring gave ${describe(value)}, which does not fit in int64. For sums of products of any size, use ` +
      "contractExact, from einpath/mathjs. Otherwise keep values in range in add and mul, as BigInt.asIntN(64, x) does.",
  );
}
