import type { Floats } from "../../core/dtype.js";
import { turnsOf, type Loops } from "../../program/loops.js";
import type { FloatKernel } from "./direct.js";
import { offsetBlocks, type Offsets } from "./offsets.js";

// Goto and van de Geijn's blocking (2008). Nine sums and six factors fill the 16 floating-point registers.
const TILE = 3;
const ROW_BLOCK = 32 * TILE;
const COLUMN_BLOCK = 128 * TILE;
const TERM_BLOCK = 256;

let panels: { rows: Float64Array; columns: Float64Array; tile: Float64Array } | undefined;

/** Whether a step reuses its operands enough to repay packing them. */
export function repaysPacking({ left, right, summed }: Loops): boolean {
  const [rows, columns, terms] = [left, right, summed].map(turnsOf);
  return rows >= 6 && columns >= 6 && terms >= 6 && rows * columns * terms >= 1000;
}

/** A batched matrix product on packed panels. Packing absorbs any permutation of the operands. */
export function blockedKernel({ batch, left, right, summed }: Loops): FloatKernel {
  const [batches, rowCount, columnCount, termCount] = [batch, left, right, summed].map(turnsOf);
  const [batchA, batchB, batchOut] = (["a", "b", "out"] as const).map((array) => offsetBlocks(batch, array, 1));
  const [rowsA, rowsOut] = [offsetBlocks(left, "a", ROW_BLOCK), offsetBlocks(left, "out", ROW_BLOCK)];
  const [columnsB, columnsOut] = [offsetBlocks(right, "b", COLUMN_BLOCK), offsetBlocks(right, "out", COLUMN_BLOCK)];
  const [termsA, termsB] = [offsetBlocks(summed, "a", TERM_BLOCK), offsetBlocks(summed, "b", TERM_BLOCK)];

  return (a, b, out, sign) => {
    const packed = (panels ??= {
      rows: new Float64Array(ROW_BLOCK * TERM_BLOCK),
      columns: new Float64Array(COLUMN_BLOCK * TERM_BLOCK),
      tile: new Float64Array(TILE * TILE),
    });
    for (let item = 0; item < batches; item++) {
      const base = batchOut(item)[0];
      for (let column = 0; column < columnCount; column += COLUMN_BLOCK) {
        const columns = Math.min(COLUMN_BLOCK, columnCount - column);
        const columnOffsets = columnsOut(column);
        for (let term = 0; term < termCount; term += TERM_BLOCK) {
          const terms = Math.min(TERM_BLOCK, termCount - term);
          pack(packed.columns, b, batchB(item)[0], columnsB(column), columns, termsB(term), terms);
          for (let row = 0; row < rowCount; row += ROW_BLOCK) {
            const rows = Math.min(ROW_BLOCK, rowCount - row);
            const rowOffsets = rowsOut(row);
            pack(packed.rows, a, batchA(item)[0], rowsA(row), rows, termsA(term), terms);
            for (let j = 0; j < columns; j += TILE) {
              for (let i = 0; i < rows; i += TILE) {
                multiplyTile(packed.rows, i * terms, packed.columns, j * terms, terms, packed.tile);
                for (let r = 0; r < TILE && i + r < rows; r++) {
                  for (let c = 0; c < TILE && j + c < columns; c++) {
                    out[base + rowOffsets[i + r] + columnOffsets[j + c]] += sign * packed.tile[r * TILE + c];
                  }
                }
              }
            }
          }
        }
      }
    }
  };
}

/** Interleaves each TILE lines, term by term. A short last tile keeps stale lanes, whose results are not stored. */
function pack(
  panel: Float64Array,
  from: Floats,
  base: number,
  lineOffsets: Offsets,
  lines: number,
  termOffsets: Offsets,
  terms: number,
): void {
  for (let line = 0; line < lines; line++) {
    const lane = line % TILE;
    const start = base + lineOffsets[line];
    for (let k = 0, to = (line - lane) * terms + lane; k < terms; k++, to += TILE) {
      panel[to] = from[start + termOffsets[k]];
    }
  }
}

// prettier-ignore
function multiplyTile(a: Float64Array, i: number, b: Float64Array, j: number, terms: number, tile: Float64Array): void {
  let c00 = 0, c01 = 0, c02 = 0, c10 = 0, c11 = 0, c12 = 0, c20 = 0, c21 = 0, c22 = 0;
  for (const end = i + terms * TILE; i < end; i += TILE, j += TILE) {
    const b0 = b[j], b1 = b[j + 1], b2 = b[j + 2];
    const a0 = a[i], a1 = a[i + 1], a2 = a[i + 2];
    c00 += a0 * b0; c01 += a0 * b1; c02 += a0 * b2;
    c10 += a1 * b0; c11 += a1 * b1; c12 += a1 * b2;
    c20 += a2 * b0; c21 += a2 * b1; c22 += a2 * b2;
  }
  tile[0] = c00; tile[1] = c01; tile[2] = c02;
  tile[3] = c10; tile[4] = c11; tile[5] = c12;
  tile[6] = c20; tile[7] = c21; tile[8] = c22;
}
