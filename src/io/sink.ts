import { elementCount, type Shape } from "../core/dense.js";
import type { DType } from "../core/dtype.js";
import { formatBytes } from "../core/format.js";
import type { Sink, Writer } from "../core/source.js";
import { readOperand, type Operand } from "../operands/read.js";
import { BoxFile, wholeBox } from "./boxes.js";
import { descrOf, storedTypeOf } from "./elements.js";
import { attempt, fileRefusal, nameFile, transferAll, type NamedFile } from "./file.js";
import { formatHeader, type Header } from "./header.js";
import { startReplacement } from "./replace.js";
import { sourceOf } from "./source.js";

/**
 * Writes a tensor, or any operand in memory, as a .npy file. The file appears whole or not at all.
 * The data is not copied, so leave it unchanged until the promise settles.
 */
export async function writeNpy(file: string | URL, tensor: Operand): Promise<void> {
  const sink = createNpy(file);
  const { data, shape, dtype } = readOperand(tensor, "The array to write");
  const writer = await sink.open(shape, dtype);
  try {
    await writer.write(wholeBox(shape), data);
    await writer.commit();
  } catch (error) {
    await writer.abort();
    throw error;
  }
}

/**
 * A .npy file as the option `out`. It takes the shape and dtype of the result, and replaces any old file only
 * once it is whole, so it may also be an operand.
 *
 * @example
 * await contractAsync("ni,io->no", await openNpy("x.npy"), w, { out: createNpy("y.npy") });
 */
export function createNpy(file: string | URL): Sink {
  const named = nameFile(file);
  if (/\.npz$/i.test(named.path))
    throw fileRefusal(named.name, "is named as an .npz archive. Only .npy files are written.");
  return {
    kind: "einpath.sink",
    open: (shape, dtype) => attempt("write", named.name, () => openWriter(named, shape, dtype)),
    split: (parts) => ({
      kind: "einpath.sink",
      open: (_, dtype) => attempt("write", named.name, () => openWriter(named, parts.map(elementCount), dtype, parts)),
    }),
  };
}

async function openWriter(file: NamedFile, shape: Shape, dtype: DType, parts?: readonly Shape[]): Promise<Writer> {
  const { name } = file;
  const text = formatHeader(shape, dtype);
  const type = storedTypeOf(descrOf(dtype), name);
  const header: Header = { shape: shape.slice(), order: "C", type, dataStart: text.length };
  const size = text.length + elementCount(shape) * type.bytes;
  if (!Number.isSafeInteger(size))
    throw fileRefusal(name, `would take ${formatBytes(size)}, more than a file can hold.`);

  const { handle, commit, abort } = await startReplacement(file);
  try {
    await transferAll("write", handle, text, 0);
    await handle.truncate(size);
  } catch (error) {
    await abort();
    throw error;
  }
  const boxes = new BoxFile(handle, header, parts);
  return {
    write: (box, data) => attempt("write", name, () => boxes.move("write", box, data)),
    commit: () => attempt("write", name, commit).then(() => sourceOf(file, header)),
    abort,
  };
}
