import type { FileHandle } from "node:fs/promises";
import { memoryLimits } from "#platform/memory";
import { describe, EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { allocateWhole, arrayOf, decode, type StoredArray } from "./elements.js";
import { attempt, checkUnchanged, fileRefusal, nameFile, openToRead, transferAll } from "./file.js";
import { arraysOf, type Arrays } from "./members.js";
import { headerLength, parseListing, PREFIX_BYTES, type Listed } from "./safetensors-header.js";
import { readStart } from "./source.js";

interface Tensors extends Arrays<StoredArray> {
  /** The header's `__metadata__`, or no keys. */
  readonly metadata: Readonly<Record<string, string>>;
}

/**
 * Reads the tensors of a safetensors file into memory, each in its stored dtype and in an array of its own.
 * One of a type that cannot be read, such as float8, is left out, and asking for it says why.
 *
 * @example
 * const weights = await readSafetensors("model.safetensors");
 * contract("i,oi->o", x, weights.get("lm_head.weight"));
 */
export async function readSafetensors(file: string | URL): Promise<Tensors> {
  const named = nameFile(file);
  return attempt("read", named.name, async () => {
    const handle = await openToRead(named);
    try {
      return await readTensors(handle, named.name);
    } finally {
      await handle.close();
    }
  });
}

async function readTensors(handle: FileHandle, name: string): Promise<Tensors> {
  const opened = await handle.stat();
  const text = Buffer.allocUnsafe(headerLength(await readStart(handle, opened.size), opened.size, name));
  await transferAll("read", handle, text, PREFIX_BYTES);
  const dataStart = PREFIX_BYTES + text.length;
  const { metadata, tensors } = parseListing(text, opened.size - dataStart, name);

  const bytes = tensors.reduce((total, { type, begin, end }) => total + (type ? end - begin : 0), 0);
  if (bytes > memoryLimits().bytes) {
    const there = formatBytes(memoryLimits().bytes);
    throw new EinpathError("limit", `${name} holds ${formatBytes(bytes)}, but there is only ${there} of memory.`);
  }
  const read = async ({ key, dtype, shape, begin, type }: Listed): Promise<StoredArray | EinpathError> => {
    const subject = `${JSON.stringify(key)} in ${name}`;
    if (!type)
      return fileRefusal(subject, `has the dtype ${describe(dtype)}, which cannot be read. Save it as another.`);
    const data = allocateWhole(shape, type, subject);
    await transferAll("read", handle, data, dataStart + begin);
    decode(data, type);
    return arrayOf(data, shape, type);
  };
  const members = new Map<string, StoredArray | EinpathError>();
  for (const tensor of tensors) members.set(tensor.key, await read(tensor));
  await checkUnchanged(handle, opened, name);
  return Object.defineProperty(arraysOf(members), "metadata", { value: metadata }) as Tensors;
}
