// Checked copies of the arrays that describe a sparse matrix.
import { formatShape } from "../../core/dense.js";
import type { Floats } from "../../core/dtype.js";
import { counted, describe, EinpathError } from "../../core/errors.js";
import { groupByKey, type MatrixShape, type Pattern, type Sparse } from "../../core/sparse.js";
import { checkFits } from "../fits.js";
import { checkShape } from "../shape.js";
import { kindOf } from "../typed.js";
import { listOf, MAX_INDEX, operandRefusal, readIndices, readPointers } from "./indices.js";

type Fields = Readonly<Record<string, unknown>>;

export function sparseOf(pattern: Pattern, data: Floats): Sparse {
  const dtype = data instanceof Float32Array ? "float32" : "float64";
  return { data, shape: pattern.shape, dtype, pattern, storedEntries: data.length };
}

function readFields(given: unknown, names: readonly string[], caller: string): Fields {
  const missing = names.find((name) => (given as Fields | null | undefined)?.[name] === undefined);
  if (missing === undefined) return given as Fields;
  throw operandRefusal(`${caller} takes { ${names.join(", ")} }, but ${missing} is missing from ${describe(given)}.`);
}

function readShape(given: unknown, subject: string): MatrixShape {
  const shape = checkShape(given, subject);
  if (shape.length !== 2) {
    throw new EinpathError("shape", `${subject} has the shape ${formatShape(shape)}, but needs two axes.`);
  }
  if (shape.some((size) => size > MAX_INDEX)) {
    const limit = `each size must be below 2^31, so at most ${MAX_INDEX.toLocaleString("en-US")}`;
    throw new EinpathError("limit", `${subject} has the shape ${formatShape(shape)}, but ${limit}.`);
  }
  return Object.freeze([shape[0], shape[1]] as const);
}

/** A Float32Array stays float32, and any other numbers become float64. */
function readValues(given: unknown, count: number, reason: string, subject: string): Floats {
  const list = listOf(given, subject);
  if (list.length !== count)
    throw operandRefusal(`${subject} has ${counted(list.length, "entry", "entries")}, but ${reason}.`);
  const kind = kindOf(list);
  if (kind === "Float32Array" || kind === "Float16Array") return new Float32Array(list as Float32Array);
  if (kind === "Float64Array") return new Float64Array(list as Float64Array);
  const values = new Float64Array(count);
  for (let at = 0; at < count; at++) {
    const type = typeof list[at];
    if (type !== "number" && type !== "boolean" && type !== "bigint") {
      throw operandRefusal(`${subject}[${at}] is ${describe(list[at])}, but a sparse matrix holds real numbers.`);
    }
    values[at] = Number(list[at]);
  }
  return values;
}

export function readCompressed(given: unknown, hasBlocks: boolean, caller: string): Sparse {
  const names = ["shape", ...(hasBlocks ? ["blockShape"] : []), "rowPointers", "columnIndices", "values"];
  const fields = readFields(given, names, caller);
  const shape = readShape(fields.shape, `${caller}: the matrix`);
  const blockShape = readShape(hasBlocks ? fields.blockShape : [1, 1], `${caller}: a block`);
  const [rows, columns] = shape.map((size, axis) => size / blockShape[axis]);
  if (!Number.isInteger(rows) || !Number.isInteger(columns)) {
    throw new EinpathError(
      "shape",
      `${caller}: blockShape ${formatShape(blockShape)} does not divide the shape ${formatShape(shape)}.`,
    );
  }
  const block = hasBlocks ? "block " : "";
  const { length } = listOf(fields.columnIndices, `${caller}: columnIndices`);
  const rowPointers = readPointers(fields.rowPointers, rows, `${block}row`, length, `${caller}: rowPointers`);
  const range = `the matrix has ${counted(columns, `${block}column`)}`;
  const columnIndices = readIndices(fields.columnIndices, columns, `${caller}: columnIndices`, range);
  const count = length * blockShape[0] * blockShape[1];
  const reason = hasBlocks
    ? `${counted(length, "block")} of shape ${formatShape(blockShape)} would have ${count}`
    : `columnIndices has ${length}`;
  const values = readValues(fields.values, count, reason, `${caller}: values`);
  return { ...sparseOf({ shape, blockShape, rowPointers, columnIndices }, values), hasBlocks };
}

/** Sorts the entries by row and column, and sums those at one place in the order given. */
export function readCoordinates(given: unknown, caller: string): Sparse {
  const fields = readFields(given, ["shape", "rows", "columns"], caller);
  const shape = readShape(fields.shape, `${caller}: the matrix`);
  const [rows, columns] = ["row", "column"].map((name, axis) =>
    readIndices(fields[`${name}s`], shape[axis], `${caller}: ${name}s`, `the matrix has ${counted(shape[axis], name)}`),
  );
  if (columns.length !== rows.length) {
    throw operandRefusal(
      `${caller}: columns has ${counted(columns.length, "entry", "entries")}, but rows has ${rows.length}.`,
    );
  }
  const values =
    fields.values === undefined
      ? ones(fields, rows.length, caller)
      : readValues(fields.values, rows.length, `rows has ${rows.length}`, `${caller}: values`);
  const bytes = 4 * (shape[0] + 1);
  checkFits({ largest: bytes, peak: bytes }, "int32", `${caller}: a pointer for each row`, "Store the transpose.");
  const { pointers, order } = groupByKey(rows, shape[0]);

  // `rows` has served, so the distinct columns take its place.
  const columnIndices = rows;
  const sums = values.slice();
  let stored = 0;
  for (let row = 0, at = 0; row < shape[0]; row++) {
    const end = pointers[row + 1];
    sortRow(order, at, end, columns);
    while (at < end) {
      const column = columns[order[at]];
      let sum = values[order[at++]];
      while (at < end && columns[order[at]] === column) sum += values[order[at++]];
      columnIndices[stored] = column;
      sums[stored++] = sum;
    }
    pointers[row + 1] = stored;
  }
  const trimmed = <T extends Int32Array | Floats>(array: T): T =>
    stored < array.length ? (array.slice(0, stored) as T) : array;
  const pattern: Pattern = { shape, blockShape: [1, 1], rowPointers: pointers, columnIndices: trimmed(columnIndices) };
  return sparseOf(pattern, trimmed(sums));
}

/** Values under another name, such as SciPy's `data`, must not become ones in silence. */
function ones(fields: Fields, count: number, caller: string): Floats {
  const other = Object.keys(fields).find((name) => !["shape", "rows", "columns", "values"].includes(name));
  if (other === undefined) return new Float64Array(count).fill(1);
  throw operandRefusal(
    `${caller} takes { shape, rows, columns, values? }, but values is missing and ${describe(other)} is given.`,
  );
}

const SHORT_ROW = 32;

/** A stable sort of part of a list of entries, by their columns. */
function sortRow(order: Int32Array, from: number, to: number, columns: Int32Array): void {
  if (to - from > SHORT_ROW) return void order.subarray(from, to).sort((x, y) => columns[x] - columns[y]);
  for (let next = from + 1; next < to; next++) {
    const entry = order[next];
    let at = next;
    for (; at > from && columns[order[at - 1]] > columns[entry]; at--) order[at] = order[at - 1];
    order[at] = entry;
  }
}

/** mathjs keeps compressed columns. */
export function readMathjsSparse(matrix: object, subject: string): Sparse {
  const { _size, _ptr, _index, _values } = matrix as Fields;
  if (!_values) throw operandRefusal(`${subject} is a sparse mathjs matrix with a pattern but no values.`);
  const shape = readShape(_size, subject);
  const { length } = listOf(_index, `${subject}: _index`);
  const pointers = readPointers(_ptr, shape[1], "column", length, `${subject}: _ptr`);
  const columns = new Int32Array(length);
  for (let column = 0; column < shape[1]; column++) columns.fill(column, pointers[column], pointers[column + 1]);
  return readCoordinates({ shape, rows: _index, columns, values: _values }, subject);
}
