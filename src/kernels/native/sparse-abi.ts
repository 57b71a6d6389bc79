// The sparse kind of job, which adds to abi.ts.
//
// sparse:  step type algebra accumulates startsAtZero isFar height width length lanes matrix matrix? ranges spans
// matrix:  rows columns stored               In blocks. Only a pair has the second.
// ranges:  words (first end)...              The columns that a scatter takes, or else the rows within each block.
// spans:   words (rowFrom rowTo from to)...  Rows of blocks, and the stored blocks in them. A clear has columns.
//
// A dense row has `length` elements. There is a task for each span, each range, and each `lanes` of that length.
// The buffers are always eight: the matrix's pointers and indices, the order of flipped blocks, the pointers and
// indices of a pair's second matrix, the step's two arguments, and its result.
import { ALGEBRAS } from "./abi.js";

// Each is coded by its position.
export const SPARSE_STEPS = [
  "clear",
  "gather",
  "scatter",
  "sample",
  "pair",
  "blocks",
  "flipped blocks",
  "divide",
] as const;
export const SPARSE_ALGEBRAS = [...ALGEBRAS, "min-times"] as const;

export const SPARSE_INPUTS = 7;

/** The most rows of a block in one range. */
export const MAX_BLOCK_ROWS = 48;
