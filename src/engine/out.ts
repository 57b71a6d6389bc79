import { isRowMajor, type Box } from "../core/boxes.js";
import { formatShape, sameList, type Dense, type Shape } from "../core/dense.js";
import { ARRAY_TYPES, type Data, type DType } from "../core/dtype.js";
import { describe, EinpathError } from "../core/errors.js";
import { isSink, isSource, type Sink, type Source } from "../core/source.js";
import { Tensor } from "../core/tensor.js";
import type { ArrayView } from "../operands/read.js";
import { checkShape } from "../operands/shape.js";
import { isColumnMajor, readStrided } from "../operands/strided.js";
import { kindOf } from "../operands/typed.js";
import type { RunOptions } from "./options.js";
import { SharedIntermediates } from "./sharing/cache.js";

/** Checks, before any work is done, that the option `out` can hold the result. Returns the memory to fill. */
export function readOut(out: ArrayView | Sink | undefined, shape: Shape, dtype: DType): Dense | Sink | undefined {
  if (out === undefined || isSink(out)) return out;
  const { name } = ARRAY_TYPES[dtype];
  if (!kindOf(out.data)) {
    throw new EinpathError(
      "option",
      `Option out must be { data, shape }, with a typed array as data. Got ${describe(out)}.`,
    );
  }
  if (!sameList(checkShape(out.shape, "Option out"), shape)) {
    throw new EinpathError(
      "shape",
      `Option out has shape ${formatShape(out.shape)}, but the result has ${formatShape(shape)}.`,
    );
  }
  if (kindOf(out.data) !== name || (out.dtype ?? dtype) !== dtype) {
    throw new EinpathError(
      "option",
      `Option out is ${out.dtype === undefined ? "" : `${out.dtype} in `}${describe(out.data)}, ` +
        `but the result is ${dtype} in a ${name}. To compute in another type, pass the option dtype.`,
    );
  }
  if ("strides" in out || isColumnMajor(out) || (out.stride && !isRowMajor(shape, out.stride))) {
    throw new EinpathError("option", "Option out must be contiguous and row-major, but it has a layout of its own.");
  }
  const offset = out.offset ?? (out.stride ? 0 : undefined);
  return { data: readStrided({ data: out.data, shape, dtype, offset }, "Option out").data, shape, dtype };
}

/** The caller's tensor, or file. A result that is not in `out` yet is whole, so `out` may overlap an operand. */
export function deliver(result: Dense | Source, out?: Dense | Sink, options?: RunOptions): Tensor | Source {
  if (isSource(result)) return result;
  const { data } = (out as Dense | undefined) ?? result;
  if (data !== result.data) (data as Float64Array).set(result.data as Float64Array);
  if (out) SharedIntermediates.storeOf(options?.cache)?.invalidateMemory(data);
  return new Tensor(data, result.shape, result.dtype);
}

/** A sink of some shape, which changes each box on its way to the file. */
export function finishingSink(sink: Sink, shape: Shape, finish: (box: Box, data: Data) => Box): Sink {
  return {
    kind: sink.kind,
    async open(_, dtype) {
      const writer = await sink.open(shape, dtype);
      return {
        write: (box, data) => writer.write(finish(box, data), data),
        commit: () => writer.commit(),
        abort: () => writer.abort(),
      };
    },
  };
}
