import type { FileHandle } from "node:fs/promises";
import zlib from "node:zlib";
import type { Entry, ZipFile } from "yauzl";
import { gather, stridesOf } from "../core/dense.js";
import type { Data } from "../core/dtype.js";
import { EinpathError, messageOf } from "../core/errors.js";
import type { Tensor } from "../core/tensor.js";
import { allocateWhole, arrayOf, decode, storedPart, type StoredArray } from "./elements.js";
import { attempt, byteRange, fileRefusal, nameFile, openToRead, viewOf, type NamedFile } from "./file.js";
import { wrongFormat, ZIP_MAGICS } from "./formats.js";
import { LONGEST_HEADER, parseHeader, type Header } from "./header.js";
import { arraysOf, type Arrays } from "./members.js";
import { readStart, widens, type ReadOptions } from "./source.js";

/** Folders, and what macOS adds to an archive. */
const NOT_DATA = /\/$|^__MACOSX\/|(^|\/)\.DS_Store$/;

/** Deflate cannot shrink data by more: https://zlib.net/zlib_tech.html */
const BEST_COMPRESSION = 1032;

/** From PKWARE's APPNOTE: the flags of plain and strong encryption, and how an entry of the directory starts. */
const ENCRYPTED = 0x41;
const DIRECTORY_ENTRY = "PK\x01\x02";

/**
 * Reads the arrays of an .npz archive, stored or compressed, into memory. The keys are NumPy's. A member that is no
 * array of numbers is left out, and asking for it says why. A damaged archive is refused whole.
 *
 * @example
 * const weights = (await readNpz("model.npz")).get("weights");
 */
export function readNpz(file: string | URL, options: { readonly widen?: true } | undefined): Promise<Arrays<Tensor>>;
export function readNpz(file: string | URL, options: ReadOptions): Promise<Arrays<StoredArray>>;
export function readNpz(file: string | URL): Promise<Arrays<Tensor>>;
export async function readNpz(file: string | URL, options?: ReadOptions): Promise<Arrays<StoredArray>> {
  const widen = widens(options, "readNpz");
  const named = nameFile(file);
  const handle = await attempt("read", named.name, () => openToRead(named));
  try {
    const start = await attempt("read", named.name, async () => readStart(handle, (await handle.stat()).size));
    if (!ZIP_MAGICS.includes(start.toString("latin1", 0, 4))) throw wrongFormat(start, ".npz", named.name);
    return arraysOf(await readMembers(named, handle, widen));
  } finally {
    await handle.close();
  }
}

/** An array, or why a member cannot be read as one. */
type Member = StoredArray | EinpathError;

async function readMembers(file: NamedFile, handle: FileHandle, widen: boolean): Promise<Map<string, Member>> {
  const { default: yauzl } = await import("yauzl");
  const members = new Map<string, Member>();
  let subject = file.name;
  let zip: ZipFile | undefined;
  try {
    // Names are keys here, never paths, so yauzl must not refuse one such as "/layer/weight".
    zip = await yauzl.openPromise(file.path, { decodeStrings: false, autoClose: false });
    for await (const entry of zip.eachEntry()) {
      const nameOf = (flags: number, raw: Buffer): string =>
        yauzl.getFileNameLowLevel(flags, raw, entry.extraFields, true);
      const name = nameOf(entry.generalPurposeBitFlag, entry.fileNameRaw);
      subject = `${JSON.stringify(name)} in ${file.name}`;
      // No checksum covers the directory, but each member has a header of its own that says the same.
      const local = await zip.readLocalFileHeaderPromise(entry);
      const localName = nameOf(local.generalPurposeBitFlag, local.fileName);
      if (localName !== name)
        throw fileRefusal(subject, `is damaged: its own header names it ${JSON.stringify(localName)}.`);
      const flagsDiffer = (local.generalPurposeBitFlag ^ entry.generalPurposeBitFlag) & ENCRYPTED;
      if (flagsDiffer || local.compressionMethod !== entry.compressionMethod) {
        throw fileRefusal(
          subject,
          "is damaged: its own header and the archive's directory differ on how it is stored.",
        );
      }
      if (!NOT_DATA.test(name)) members.set(name.replace(/\.npy$/, ""), await readMember(zip, entry, subject, widen));
      subject = file.name;
    }
    // yauzl stops at the archive's count of members, so a count that is too low would lose the rest in silence.
    const { buffer } = await handle.read(Buffer.alloc(4), 0, 4, Number(zip.readEntryCursor));
    if (buffer.toString("latin1") === DIRECTORY_ENTRY)
      throw fileRefusal(file.name, "is damaged: it miscounts its members.");
    return members;
  } catch (cause) {
    if (cause instanceof EinpathError) throw cause;
    throw new EinpathError("file", `${subject} is damaged or cut short: ${messageOf(cause)}`, { cause });
  } finally {
    zip?.close();
  }
}

/** Throws for damage alone. Only the checksum can tell a damaged header from a sound one that we cannot use. */
async function readMember(zip: ZipFile, entry: Entry, name: string, widen: boolean): Promise<Member> {
  const size = entry.uncompressedSize;
  if (!entry.canDecodeFileData()) {
    return fileRefusal(name, entry.isEncrypted() ? "is encrypted." : "is compressed by another method than deflate.");
  }
  if (size > BEST_COMPRESSION * entry.compressedSize) throw fileRefusal(name, "is shorter than the archive says.");

  let header: Header | undefined, data: Data | undefined, unreadable: EinpathError | undefined;
  let [position, checksum] = [0, 0];
  const first: Buffer[] = [];
  for await (let piece of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
    // Node has crc32 from 20.15 on.
    checksum = zlib.crc32?.(piece, checksum) ?? entry.crc32;
    position += piece.length;
    if (unreadable) continue;
    if (!header || !data) {
      first.push(piece);
      if (position < Math.min(size, LONGEST_HEADER)) continue;
      piece = Buffer.concat(first);
      try {
        header = parseHeader(piece, size, name, widen);
        data = allocateWhole(header.shape, header.type, name);
      } catch (error) {
        if (!(error instanceof EinpathError)) throw error;
        // What is too large to hold would also take long to check.
        if (error.code === "limit") return error;
        unreadable = error;
        continue;
      }
    }
    const stored = storedPart(data, header.type);
    const offset = position - piece.length - header.dataStart;
    const [from, to] = [Math.max(0, offset), Math.min(stored.byteLength, offset + piece.length)];
    if (from < to) piece.copy(viewOf(byteRange(stored, from, to - from)), 0, from - offset, to - offset);
  }
  if (checksum !== entry.crc32) throw fileRefusal(name, "is damaged: its checksum is wrong.");
  if (!header || !data) return unreadable ?? wrongFormat(Buffer.alloc(0), ".npy", name);

  const { shape, order, type } = header;
  decode(data, type);
  if (order === "C") return arrayOf(data, shape, type);
  const strides = stridesOf(shape.toReversed()).reverse();
  return arrayOf(
    gather({ data, shape, dtype: type.dtype }, strides, 0, allocateWhole(shape, type, name)).data,
    shape,
    type,
  );
}
