import { BAND_ELEMENTS, bandsOf, subview } from "../core/boxes.js";
import { elementCount, isContiguous, reusedStorage, type Dense, type Stored } from "../core/dense.js";
import { settle, type MaybePromise, type Task } from "../core/drive.js";
import { partsOf, type DType } from "../core/dtype.js";
import { entriesOf, isSparse, withEntries } from "../core/sparse.js";
import { castInto } from "../operands/cast.js";
import { boxReader } from "./boxes.js";
import type { Regions } from "./jobs.js";
import { restrict } from "./restrict.js";

/** An operand's box for each job, in the operand's own dtype. It is valid until the next is asked for. */
export interface Feed {
  /** How a message names the operand. */
  readonly subject: string;
  at(job: number): MaybePromise<Stored>;
}

export function arrayFeed(operand: Stored, regions: Regions, subject: string): Feed {
  if (isSparse(operand)) return { subject, at: (job) => restrict(operand, regions.boxAt(job)) };
  if (!isContiguous(operand)) return { subject, at: (job) => subview(operand, regions.boxAt(job)) };
  const read = boxReader(operand.dtype);
  return { subject, at: (job) => read(operand, regions.boxAt(job)) };
}

/** `pause` is called every few milliseconds, and may give a promise to wait for. */
export type Converter = (box: Stored, pause: () => MaybePromise<void>) => Task<Dense>;

/** `cast` for one box after another, into the same memory and a band at a time, which leaves little garbage. */
export function converter(dtype: DType, subject: string): Converter {
  const storage = reusedStorage(dtype);
  return function* convert(box, pause): Task<Dense> {
    if (isSparse(box)) return withEntries(box, yield* convert(entriesOf(box), pause));
    const data = storage(box.shape);
    if (data.length <= BAND_ELEMENTS) return castInto(box, data, dtype, subject);
    let at = 0;
    for (const band of bandsOf(box.shape)) {
      const target = data.subarray(at, (at += elementCount(band.shape) * partsOf(dtype)));
      castInto(subview(box, band), target, dtype, subject);
      yield* settle(pause());
    }
    return { data, shape: box.shape, dtype };
  };
}
