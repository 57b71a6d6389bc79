// The sparse kernels' jobs. Both compilers read this file. A job starts with the four words that ../wasm/abi.ts gives it.

// A job, in 32-bit words. The first five addresses are those that index 0 would have, wrapped to 32 bits.
export const POINTERS = 4;
export const INDICES = 5;
export const ENTRIES = 6;
/** The dense rows that go with the matrix's rows. A product writes these, and the other kernels read them. */
export const BY_ROW = 7;
/** The dense rows that go with its columns. A scatter writes these, and the other kernels read them. */
export const BY_COLUMN = 8;
/** Bytes in a dense row. */
export const ROW_BYTES = 9;
export const BLOCK_HEIGHT = 10;
export const BLOCK_WIDTH = 11;
/** Whether each block is stored transposed. */
export const BLOCKS_FLIPPED = 12;
/** Whether BY_COLUMN is too large for the caches. */
export const IS_FAR = 13;
/** The sum of no terms, as a 64-bit float. */
export const ZERO = 14;
export const FIRST_TASK = 16;

// A task: the stored blocks from one number up to another, which lie in a range of rows.
export const ROW_FROM = 0;
export const ROW_TO = 1;
export const FROM = 2;
export const TO = 3;
/** A product's task writes this many rows of blocks further on, so that each part of a long row has its own. */
export const SHIFT = 4;
/** A scatter's task takes only the entries in these columns. */
export const COLUMN_FROM = 4;
export const COLUMN_TO = 5;
export const TASK_WORDS = 6;

// Kernels, numbered after the dense ones.
export const PRODUCT = 3;
export const SCATTER = 4;
export const SAMPLE = 5;
