import { BAND_ELEMENTS, bandsOf, subview, type Box } from "../core/boxes.js";
import { elementCount, reusedStorage, zeros, type Dense, type Shape } from "../core/dense.js";
import type { Data, DType } from "../core/dtype.js";
import type { Reader, Sink, Source } from "../core/source.js";
import type { Regions } from "./jobs.js";

/** Marks a promise as handled. Whoever awaits it later still hears of a failure. */
export function deferred<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}

export interface ReadAhead {
  /** Jobs come in order. Each box is valid until the next one is asked for. */
  at(job: number): Promise<Dense>;
  /** Waits for the read in flight, whatever becomes of it. */
  settle(): Promise<unknown>;
}

/** Reads each job's box while the one before it is in use, into two buffers by turns. */
export function readAhead(reader: Reader, dtype: DType, regions: Regions, jobCount: number): ReadAhead {
  const { span } = regions;
  const buffers = [reusedStorage(dtype), reusedStorage(dtype)];
  const read = async (turn: number): Promise<Dense> => {
    const box = regions.boxAt(turn * span);
    const data = buffers[turn % 2](box.shape);
    await reader.read(box, data);
    return { data, shape: box.shape, dtype };
  };
  let ahead: Promise<Dense> | undefined = deferred(read(0));
  let current: { turn: number; data: Promise<Dense> } | undefined;
  const advance = async (turn: number): Promise<Dense> => {
    const data = await ahead!;
    ahead = (turn + 1) * span < jobCount ? deferred(read(turn + 1)) : undefined;
    return data;
  };
  return {
    at(job) {
      const turn = Math.floor(job / span);
      if (current?.turn !== turn) current = { turn, data: advance(turn) };
      return current.data;
    },
    settle: () => Promise.allSettled([ahead]),
  };
}

/** Well under 256, the lowest common limit on a process's open files. */
const MOST_OPEN = 32;

/**
 * Gives each source one reader, however many operands it is, and closes them all when `use` has settled.
 * Those past the first `MOST_OPEN` take turns, and are open only during a read.
 */
export async function withReaders<T>(
  sources: Iterable<Source>,
  use: (readers: ReadonlyMap<Source, Reader>) => Promise<T>,
): Promise<T> {
  const readers = new Map<Source, Reader>();
  let turn = Promise.resolve();
  const byTurns = (source: Source): Reader => {
    let version: string | undefined;
    const readOnce = async (box: Box, into: Data): Promise<void> => {
      const reader = await source.open(version);
      ({ version } = reader);
      await reader.read(box, into).finally(() => reader.close());
    };
    return { read: (box, into) => (turn = turn.then(() => readOnce(box, into))), close: async () => {} };
  };
  try {
    for (const source of new Set(sources)) {
      readers.set(source, readers.size < MOST_OPEN ? await source.open() : byTurns(source));
    }
    return await use(readers);
  } finally {
    await Promise.allSettled([...readers.values()].map((reader) => reader.close()));
  }
}

/** Long enough to read at full speed, and short enough to hear a signal between two. */
const READ_ELEMENTS = 2 ** 22;

export function readWhole(source: Source, signal?: AbortSignal): Promise<Dense> {
  const { shape, dtype, order } = source;
  return withReaders([source], async (readers) => {
    const whole = zeros(shape, dtype);
    // Bands of rows would pass through a file in Fortran order once each.
    for (const band of bandsOf(shape, order === "C" ? READ_ELEMENTS : Infinity)) {
      signal?.throwIfAborted();
      await readers.get(source)!.read(band, subview(whole, band).data);
    }
    return whole;
  });
}

/** Copies the data, starts to write it, and settles without waiting for more than the write before. */
export type WriteBehind = (box: Box, data: Data) => Promise<void>;

/** Commits what `produce` writes if it succeeds and the signal has not fired. Otherwise nothing is replaced. */
export async function intoSink(
  sink: Sink,
  { shape, dtype }: Pick<Dense, "shape" | "dtype">,
  signal: AbortSignal | undefined,
  produce: (write: WriteBehind) => Promise<void>,
): Promise<Source> {
  const writer = await sink.open(shape, dtype);
  const storage = reusedStorage(dtype);
  let writing: Promise<void> | undefined;
  try {
    await produce(async (box, data) => {
      await writing;
      const copy = storage(box.shape);
      (copy as Float64Array).set(data as Float64Array);
      writing = deferred(writer.write(box, copy));
    });
    await writing;
    signal?.throwIfAborted();
    return await writer.commit();
  } catch (error) {
    await Promise.allSettled([writing]);
    await writer.abort();
    throw error;
  }
}

/** Writes a result whose elements all equal the one element of `value`. */
export function fillSink(sink: Sink, shape: Shape, value: Dense, signal?: AbortSignal): Promise<Source> {
  return intoSink(sink, { shape, dtype: value.dtype }, signal, async (write) => {
    const storage = reusedStorage(value.dtype);
    const block = storage([Math.min(BAND_ELEMENTS, elementCount(shape))]);
    for (let i = 0; i < block.length; i++) block[i] = value.data[i % value.data.length];
    for (const box of bandsOf(shape)) {
      signal?.throwIfAborted();
      await write(box, storage(box.shape));
    }
  });
}
