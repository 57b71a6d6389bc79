import type { Box } from "./boxes.js";
import type { Shape, Stored } from "./dense.js";
import type { Data, DType } from "./dtype.js";

/** An operand that is read by regions, such as a file. It holds nothing open between runs. */
export interface Source {
  readonly kind: "einpath.source";
  readonly shape: Shape;
  readonly dtype: DType;
  /** Which axis is contiguous in storage: the last ("C") or the first ("F"). It guides the choice of chunks. */
  readonly order: "C" | "F";
  /** Given an earlier reader's `version`, it refuses unless the contents are still those. */
  open(version?: string): Promise<Reader>;
  /** @internal The same elements, with each axis split into these sizes. */
  split?(parts: readonly Shape[]): Source;
}

export interface Reader {
  /** Identifies the contents, if they can be replaced. */
  readonly version?: string;
  /**
   * Fills `into`, which has the source's dtype and exactly the box's elements, in row-major order whatever the
   * storage order. Reads may overlap in time. Any scratch memory should be small and reused.
   */
  read(box: Box, into: Data): Promise<void>;
  close(): Promise<void>;
}

/** Where a result goes, such as a file. Nothing is touched before `open`, and nothing replaced before `commit`. */
export interface Sink {
  readonly kind: "einpath.sink";
  open(shape: Shape, dtype: DType): Promise<Writer>;
  /** @internal The same place, for boxes in which each axis is split into these sizes. */
  split?(parts: readonly Shape[]): Sink;
}

export interface Writer {
  /** `data` is the box in row-major order, and may be reused once this settles. Boxes come once each, in any order. */
  write(box: Box, data: Data): Promise<void>;
  /** Puts the whole result in place. Every write has settled, and every reader of the run is closed. */
  commit(): Promise<Source>;
  /** Discards what was written. It never rejects, and may follow a failed write or commit. */
  abort(): Promise<void>;
}

/** An operand once it has been read: an array or a sparse matrix in memory, or a file. It has its own dtype. */
export type Input = Stored | Source;

export function isSource(value: unknown): value is Source {
  return (value as Source | undefined)?.kind === "einpath.source";
}

export function isSink(value: unknown): value is Sink {
  return (value as Sink | undefined)?.kind === "einpath.sink";
}
