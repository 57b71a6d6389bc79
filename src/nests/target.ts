import type { Loop } from "../program/loops.js";
import type { Algebra } from "./algebra.js";
import type { Nest } from "./nest.js";

/** What a lowering must know of a processor. The caches are those of one core. */
export interface Machine {
  readonly vectorBytes: number;
  /** The product's register tile. */
  readonly tileRows: number;
  readonly tileVectors: number;
  readonly level1Bytes: number;
  readonly level2Bytes: number;
}

/**
 * A product keeps a tile of the result in registers. In a fold each lane is an element of the result, and in a dot the
 * lanes are terms of a sum. A transposition only moves elements.
 */
export type Kernel = "product" | "fold" | "dot" | "transpose";

/** The groups of an arrangement. Vectors lie along the first. */
export const LANES = 0;
export const ROWS = 1;
export const BATCH = 2;
export const SUMS = 3;

/** One way to run a nest. */
export interface Arrangement {
  readonly kernel: Kernel;
  /** Whether the arguments change places. The loops in `groups` already have. */
  readonly isSwapped: boolean;
  /** Each innermost first. */
  readonly groups: readonly (readonly Loop[])[];
  /** An estimate for one thread, with everything in cache. */
  readonly cycles: number;
  /** The most terms that it adds up with little rounding error. */
  readonly longestSum: number;
  /** Set if it is over so soon that more nests would cost more than its empty lanes do. */
  readonly isBrief?: boolean;
}

/** A set of kernels on a machine. */
export interface Target<Own extends Arrangement = Arrangement> extends Machine {
  /** The ways in which its kernels could run a nest: at least one, and one of the kernel `only` if that is given. */
  offers(nest: Nest, algebra: Algebra, only?: Kernel): Own[];
}
