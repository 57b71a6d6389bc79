import { elementCount } from "../core/dense.js";
import { bytesPerElement } from "../core/dtype.js";
import { shapeOf, sizeOf } from "../core/network.js";
import type { Pattern } from "../core/sparse.js";
import { checkFits, type Footprint } from "../operands/fits.js";
import { labelsOf, lastUses, maskOf, type Program } from "./program.js";

/** The most stored entries that a sparse input has in a box of the program's sizes, which may be a job's. */
export function entriesIn(program: Program, input: number): number {
  const { pattern, fullest } = program.sparse![input]!;
  if (!pattern) return 0;
  const { shape, blockShape } = pattern;
  const [rows, columns] = shapeOf(program.inputs[input], program.sizes);
  if (rows * columns === 0) return 0;
  const most = fullest?.get(rows) ?? mostBlocks(pattern, rows);
  fullest?.set(rows, most);
  const inRows = most * Math.min(blockShape[0], rows) * blockShape[1];
  return columns < shape[1] ? Math.min(inRows, rows * columns) : inRows;
}

function mostBlocks({ shape, blockShape, rowPointers }: Pattern, rows: number): number {
  let most = 0;
  for (let row = 0; row < shape[0]; row += rows) {
    const end = Math.ceil(Math.min(shape[0], row + rows) / blockShape[0]);
    most = Math.max(most, rowPointers[end] - rowPointers[Math.floor(row / blockShape[0])]);
  }
  return most;
}

/** The shape of a value's data. */
export function dataShapeOf(program: Program, value: number): number[] {
  const matrix = program.sparse && (maskOf(program, value) ?? value);
  const isEntries = matrix !== undefined && program.sparse![matrix];
  return isEntries ? [entriesIn(program, matrix)] : shapeOf(labelsOf(program, value), program.sizes);
}

export function elementsOf(program: Program, value: number): number {
  return program.sparse ? elementCount(dataShapeOf(program, value)) : sizeOf(labelsOf(program, value), program.sizes);
}

export function bytesOf(program: Program, value: number): number {
  return elementsOf(program, value) * bytesPerElement(program.dtype);
}

/** Of the step results alone. */
export function footprintOf(program: Program): Footprint {
  const inputCount = program.inputs.length;
  const lastUse = lastUses(program);
  let [largest, peak, live] = [0, 0, 0];
  program.steps.forEach(({ args }, index) => {
    const bytes = bytesOf(program, inputCount + index);
    largest = Math.max(largest, bytes);
    live += bytes;
    if (live > peak) peak = live;
    for (const arg of new Set(args)) if (arg >= inputCount && lastUse[arg] === index) live -= bytesOf(program, arg);
  });
  return { largest, peak };
}

/** Refuses results that could never be allocated, which neither slices nor chunks would help. */
export function checkResultsFit(program: Program, outputs: readonly number[] = program.outputs): void {
  const bytes = outputs.map((value) => bytesOf(program, value));
  const footprint = { largest: bytes.reduce((a, b) => Math.max(a, b), 0), peak: bytes.reduce((a, b) => a + b, 0) };
  checkFits(
    footprint,
    program.dtype,
    "The result",
    "Slicing by maxIntermediateSize cannot shrink it: write it to a file, by passing createNpy(path) as out to contractAsync.",
  );
}
