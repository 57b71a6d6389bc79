// The .npy format: https://numpy.org/doc/stable/reference/generated/numpy.lib.format.html
import { elementCount, formatShape, type Shape } from "../core/dense.js";
import type { DType } from "../core/dtype.js";
import { counted, describe, type EinpathError } from "../core/errors.js";
import { MAX_RANK } from "../core/limits.js";
import { descrOf, storedTypeOf, unwidened, type NpyType } from "./elements.js";
import { fileRefusal } from "./file.js";
import { NPY_MAGIC, wrongFormat } from "./formats.js";

export interface Header {
  readonly shape: Shape;
  readonly order: "C" | "F";
  readonly type: NpyType;
  /** The position of the first element in the file. */
  readonly dataStart: number;
}

/** How much of a file `parseHeader` needs. By default NumPy reads no header over 10,000 bytes. */
export const LONGEST_HEADER = 2 ** 17;

/** Reads the header from the start of a file of `size` bytes, and checks that the file holds what it claims. */
export function parseHeader(start: Buffer, size: number, name: string, widen: boolean = true): Header {
  if (start.toString("latin1", 0, NPY_MAGIC.length) !== NPY_MAGIC) throw wrongFormat(start, ".npy", name);
  const cutShort = (): EinpathError => fileRefusal(name, "is shorter than its header says: it ends within the header.");
  if (start.length < 12) throw cutShort();
  const [major, minor] = [start[6], start[7]];
  if (major < 1 || major > 3 || minor !== 0) {
    throw fileRefusal(name, `has .npy format version ${major}.${minor}. Versions 1.0, 2.0 and 3.0 can be read.`);
  }
  const textStart = major === 1 ? 10 : 12;
  const dataStart = textStart + start.readUIntLE(8, textStart - 8);
  if (dataStart > size) throw cutShort();

  // Version 3 allows UTF-8 only for the names of record fields, so Latin-1 serves every header that is accepted.
  const text = start.toString("latin1", textStart, dataStart);
  if (/['"]descr['"]\s*:\s*\[/.test(text)) {
    throw fileRefusal(name, "holds records (a structured dtype). Save each field as an array of its own.");
  }
  if (dataStart > LONGEST_HEADER) {
    throw fileRefusal(
      name,
      `has a header of ${counted(dataStart, "byte")}. The limit is ${counted(LONGEST_HEADER, "byte")}.`,
    );
  }
  // NumPy reads such a file as wrong numbers: every element has moved by a byte.
  if (text.endsWith("\r") && start[dataStart] === 0x0a) {
    throw fileRefusal(
      name,
      "is damaged: its line endings were converted, as if it were text. Copy it again as binary.",
    );
  }

  const { descr, fortran, shape } = parseDictionary(text, name);
  const type = storedTypeOf(descr, name);
  const needed = shape.includes(0) ? 0 : elementCount(shape) * type.bytes;
  if (needed > size - dataStart) {
    const claim = Number.isSafeInteger(needed) ? counted(needed, "byte") : "over 2^53 bytes";
    throw fileRefusal(
      name,
      `is shorter than its header says: shape ${formatShape(shape)} of ${describe(descr)} needs ${claim}, ` +
        `but it holds ${counted(size - dataStart, "byte")}.`,
    );
  }
  return { shape, order: fortran ? "F" : "C", type: widen ? type : unwidened(type), dataStart };
}

/** The header is a Python dictionary. Only the literals that it may hold are recognised, and nothing is evaluated. */
function parseDictionary(text: string, name: string): { descr: string; fortran: boolean; shape: number[] } {
  const damaged = (problem: string): EinpathError => fileRefusal(name, `has a damaged header: ${problem}.`);
  const tokens = text.match(/'[^']*'|"[^"]*"|\w+|\S/g) ?? [];
  let next = 0;
  const skip = (token: string): boolean => tokens[next] === token && ++next > 0;
  const take = (pattern: RegExp, expected: string): string => {
    const token = tokens[next++];
    if (token !== undefined && pattern.test(token)) return token;
    throw damaged(`expected ${expected}, but found ${token === undefined ? "its end" : describe(token)}`);
  };
  const sequence = (close: string, readItem: () => void): void => {
    while (!skip(close)) {
      readItem();
      if (tokens[next] !== close) take(/^,$/, `"," or "${close}"`);
    }
  };

  let descr: string | undefined, fortran: boolean | undefined, shape: number[] | undefined;
  take(/^\{$/, `"{"`);
  sequence("}", () => {
    const key = take(/^['"](descr|fortran_order|shape)['"]$/, "descr, fortran_order or shape").slice(1, -1);
    take(/^:$/, `":"`);
    if (key === "descr") descr = take(/^['"]./s, "a type in quotes").slice(1, -1);
    else if (key === "fortran_order") fortran = take(/^(True|False)$/, "True or False") === "True";
    else {
      const sizes: number[] = (shape = []);
      take(/^\($/, "a tuple of sizes");
      // Python 2 wrote long integers with an L.
      sequence(")", () => sizes.push(parseInt(take(/^(0|[1-9]\d*)L?$/, "a size"))));
    }
  });
  if (next < tokens.length) throw damaged(`${describe(tokens[next])} follows the dictionary`);
  if (descr === undefined || fortran === undefined || shape === undefined) {
    throw damaged(`it has no ${descr === undefined ? "descr" : shape === undefined ? "shape" : "fortran_order"}`);
  }
  if (shape.length > MAX_RANK)
    throw fileRefusal(name, `has ${counted(shape.length, "axis", "axes")}. The limit is ${MAX_RANK}.`);
  if (!shape.every(Number.isSafeInteger)) throw damaged("a size is 2^53 or more");
  return { descr, fortran, shape };
}

/** A version 1.0 header, which is long enough for any allowed rank. As in NumPy, data starts at a multiple of 64. */
export function formatHeader(shape: Shape, dtype: DType): Buffer {
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const text = `${NPY_MAGIC}\x01\0\0\0{'descr': '${descrOf(dtype)}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const header = Buffer.from(`${text.padEnd(64 * Math.ceil((text.length + 1) / 64) - 1)}\n`, "latin1");
  header.writeUInt16LE(header.length - 10, 8);
  return header;
}
