import type { EinpathError } from "../core/errors.js";
import { fileRefusal } from "./file.js";

export const NPY_MAGIC = "\x93NUMPY";

/** A zip archive starts with its first member or, if it has none, with its end record. */
export const ZIP_MAGICS = ["PK\x03\x04", "PK\x05\x06"];

/** What people are handed in place of an array, by how it starts. */
const LOOKALIKES: readonly (readonly [starts: readonly string[], explanation: string])[] = [
  [[NPY_MAGIC], "it is a .npy file. Read it with readNpy."],
  [ZIP_MAGICS, "it is a zip archive, such as an .npz file. Unzip it, or read it with readNpz."],
  [["version https://git-lfs"], `it is a Git LFS pointer. Fetch its data with "git lfs pull".`],
  [["\x1f\x8b"], "it is compressed with gzip. Decompress it first."],
  [["\x28\xb5\x2f\xfd", "\xfd7zXZ", "BZh"], "it is compressed with zstd, xz or bzip2. Decompress it first."],
  [["\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"], "it is a pickle."],
  [["GGUF"], "it is a GGUF file."],
  [["\x89HDF"], "it is an HDF5 file."],
  [["<!DOCTYPE", "<!doctype", "<html"], "it is a web page, perhaps from a download that failed."],
  [["\xef\xbf\xbdNUMPY", "\xc2\x93NUMPY", "\xe2\x80\x9cNUMPY"], "it was saved as text. Copy it again as binary."],
];

/** What a file that starts with these bytes is, and what to do with it, if that is known and is not `wanted`. */
export function lookalike(start: Buffer, wanted?: string): string | undefined {
  const text = start.toString("latin1", 0, 64);
  // It has no magic: the length of its header, which is under 2^32, comes straight before the header's first key.
  if (text.startsWith('\0\0\0\0{"', 4) && wanted !== "safetensors") {
    return "it is a safetensors file. Read it with readSafetensors.";
  }
  return LOOKALIKES.find(([starts]) => starts.some((magic) => text.startsWith(magic)))?.[1];
}

/** The refusal of a file that starts with these bytes, and so is not of the wanted format. */
export function wrongFormat(start: Buffer, wanted: ".npy" | ".npz", name: string): EinpathError {
  const [kind, writer] = wanted === ".npy" ? ["a .npy", "numpy.save"] : ["an .npz", "numpy.savez"];
  const otherwise = start.length === 0 ? "it is empty." : `it does not start with the bytes that ${writer} writes.`;
  return fileRefusal(name, `is not ${kind} file: ${lookalike(start) ?? otherwise}`);
}
