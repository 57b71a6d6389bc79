import type { DType } from "./dtype.js";
import { storable } from "./int64.js";

/** An associative, commutative operation that kernels know. `max` and `min` propagate NaN. */
export type Operation = "add" | "multiply" | "max" | "min" | "logAddExp";

/**
 * What "sum" and "product" mean, as data. A reduction uses `add` alone, so `prod` is the row whose
 * `add` is "multiply". On bool, "add" and "max" are OR, and "multiply" and "min" are AND.
 */
export interface BuiltinSemiring {
  readonly name: string;
  readonly add: Operation;
  readonly mul: Operation;
}

/** A caller's own semiring. `mul` must distribute over `add`, and both must commute and associate. */
export interface CustomSemiring<T = number> {
  add(a: T, b: T): T;
  mul(a: T, b: T): T;
  readonly zero: T;
  readonly one: T;
}

export type Semiring = BuiltinSemiring | CustomSemiring<unknown>;

export const SUM_PRODUCT: BuiltinSemiring = { name: "sum-product", add: "add", mul: "multiply" };

export function isBuiltin(semiring: Semiring): semiring is BuiltinSemiring {
  return typeof semiring.add === "string";
}

export function isSumProduct(semiring: Semiring): boolean {
  return semiring.add === "add" && semiring.mul === "multiply";
}

export function semiringName(semiring: Semiring): string {
  return isBuiltin(semiring) ? semiring.name : "custom";
}

/** The value of an empty sum. max-product is defined on numbers from 0 up. */
export function zeroOf(semiring: Semiring, dtype: DType): number | bigint {
  if (!isBuiltin(semiring))
    return (dtype === "int64" ? storable(semiring, semiring.zero) : semiring.zero) as number | bigint;
  return identityOf(semiring.add === "max" && semiring.mul === "multiply" ? "add" : semiring.add, dtype);
}

/** The value that `operation` leaves unchanged; the real part of it for a complex dtype. */
export function identityOf(operation: Operation, dtype: DType): number | bigint {
  const lowest = operation !== "min";
  if (operation === "add") return dtype === "int64" ? 0n : 0;
  if (operation === "multiply") return dtype === "int64" ? 1n : 1;
  if (dtype === "int64") return lowest ? -(2n ** 63n) : 2n ** 63n - 1n;
  if (dtype === "int32") return lowest ? -(2 ** 31) : 2 ** 31 - 1;
  if (dtype === "bool") return lowest ? 0 : 1;
  return lowest ? -Infinity : Infinity;
}
