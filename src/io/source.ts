import type { FileHandle } from "node:fs/promises";
import { checkOptions, must } from "../api/options.js";
import { formatShape, sameList, type Shape } from "../core/dense.js";
import type { Reader, Source } from "../core/source.js";
import type { Tensor } from "../core/tensor.js";
import { BoxFile, wholeBox } from "./boxes.js";
import { allocateWhole, arrayOf, decode, storedPart, type StoredArray } from "./elements.js";
import {
  attempt,
  CHANGED,
  checkUnchanged,
  fileRefusal,
  nameFile,
  openToRead,
  transferAll,
  type NamedFile,
} from "./file.js";
import { LONGEST_HEADER, parseHeader, type Header } from "./header.js";

export interface ReadOptions {
  /** With false, float16 and the narrow integers stay as the file has them. Default: true. */
  readonly widen?: boolean;
}

/** Whether a caller's options ask for narrow types to be widened. */
export function widens(options: unknown, caller: string): boolean {
  // `files.map(readNpy)` passes an index.
  if (typeof options === "number") return true;
  const checks = { widen: must("true or false", (value) => typeof value === "boolean") };
  return checkOptions<ReadOptions>(options, checks, caller).widen !== false;
}

/**
 * Reads a whole .npy file into memory, in row-major order. Narrow types widen, unless `widen` is false.
 *
 * @example
 * const weights = await readNpy("weights.npy");
 */
export function readNpy(file: string | URL, options: { readonly widen?: true } | undefined): Promise<Tensor>;
export function readNpy(file: string | URL, options: ReadOptions): Promise<StoredArray>;
export function readNpy(file: string | URL): Promise<Tensor>;
export async function readNpy(file: string | URL, options?: ReadOptions): Promise<StoredArray> {
  const named = nameFile(file);
  const { header, reader } = await openReader(named, widens(options, "readNpy"));
  try {
    const data = allocateWhole(header.shape, header.type, named.name);
    await reader.read(wholeBox(header.shape), data);
    return arrayOf(data, header.shape, header.type);
  } finally {
    await reader.close();
  }
}

/**
 * A .npy file of any size as an operand. Only its header is read now, and there is nothing to close.
 * Each run reads the file as it then is, and refuses it if its shape or dtype has changed.
 *
 * @example
 * await contractAsync("ni,nj->ij", x, x, { maxMemoryBytes: 2 ** 28 }); // x = await openNpy("x.npy")
 */
export async function openNpy(file: string | URL): Promise<Source> {
  const named = nameFile(file);
  const { header, reader } = await openReader(named);
  await reader.close();
  return sourceOf(named, header);
}

export function sourceOf(file: NamedFile, expected: Header, parts?: readonly Shape[]): Source {
  const outline = ({ type, shape }: Header): string => `${type.dtype} ${formatShape(shape)}`;
  return {
    kind: "einpath.source",
    shape: parts?.flat() ?? expected.shape.slice(),
    dtype: expected.type.dtype,
    order: expected.order,
    split: (into) => sourceOf(file, expected, into),
    async open(version) {
      const { header, reader } = await openReader(file, true, parts);
      const isReplaced = version !== undefined && version !== reader.version;
      if (!isReplaced && header.type.dtype === expected.type.dtype && sameList(header.shape, expected.shape))
        return reader;
      await reader.close();
      if (isReplaced) throw fileRefusal(file.name, CHANGED);
      throw fileRefusal(
        file.name,
        `has changed since it was opened: it was ${outline(expected)}, and is now ${outline(header)}. Open it again.`,
      );
    },
  };
}

/** The first bytes of a file of `size` bytes: enough for any header. */
export async function readStart(handle: FileHandle, size: number): Promise<Buffer> {
  const start = Buffer.allocUnsafe(Math.min(size, LONGEST_HEADER));
  await transferAll("read", handle, start, 0);
  return start;
}

function openReader(
  file: NamedFile,
  widen: boolean = true,
  parts?: readonly Shape[],
): Promise<{ header: Header; reader: Reader }> {
  const { name } = file;
  return attempt("read", name, async () => {
    const handle = await openToRead(file);
    try {
      const opened = await handle.stat();
      const header = parseHeader(await readStart(handle, opened.size), opened.size, name, widen);
      const boxes = new BoxFile(handle, header, parts);
      const reader: Reader = {
        version: `${opened.ino} ${opened.size} ${opened.mtimeMs}`,
        read: (box, into) =>
          attempt("read", name, async () => {
            await boxes.move("read", box, storedPart(into, header.type));
            await checkUnchanged(handle, opened, name);
            decode(into, header.type);
          }),
        close: () => attempt("read", name, () => handle.close()),
      };
      return { header, reader };
    } catch (error) {
      await handle.close();
      throw error;
    }
  });
}
