import { copyOf, filled, formatShape, sameList, type Dense, type Shape } from "../../core/dense.js";
import { andThen, drive, isThenable, settle, type MaybePromise, type Task } from "../../core/drive.js";
import { DTYPES, partsOf, type DType } from "../../core/dtype.js";
import { EinpathError, messageOf } from "../../core/errors.js";
import { shapeOf } from "../../core/network.js";
import { isSumProduct, semiringName } from "../../core/semiring.js";
import { Tensor } from "../../core/tensor.js";
import { cast } from "../../operands/cast.js";
import { readOperand } from "../../operands/read.js";
import type { Program, Step } from "../../program/program.js";
import type { Backend } from "../backend.js";
import { stepwise } from "../stepwise.js";
import { callsFor, type OperationCall } from "./calls.js";
import type { BackendDefinition } from "./definition.js";

/** A user's value, with what it ought to be. */
interface Handle {
  readonly value: unknown;
  readonly shape: Shape;
  readonly dtype: DType;
}

/** The backend seam, from a user's operations. */
export function userBackend(definition: BackendDefinition<unknown>): Backend<Handle> {
  const { name, async = false, dtypes = DTYPES } = definition;

  // An operation may return its argument, so a value is freed when the last holder lets go of it.
  const holders = new Map<unknown, number>();
  const hold = (value: unknown): unknown => {
    if (definition.free) holders.set(value, (holders.get(value) ?? 0) + 1);
    return value;
  };
  const release = (value: unknown): void => {
    const count = holders.get(value) ?? 0;
    if (count > 1) holders.set(value, count - 1);
    else if (holders.delete(value)) definition.free!(value);
  };

  const outcome = (result: unknown, operation: string): MaybePromise<unknown> => {
    if (result === undefined)
      throw new EinpathError("backend", `The ${operation} of backend "${name}" returned nothing.`);
    if (!isThenable(result)) return result;
    if (async) return Promise.resolve(result);
    result.then(undefined, () => {});
    throw new EinpathError(
      "backend",
      `The ${operation} of backend "${name}" returned a promise. Define it with async: true.`,
    );
  };

  const load = ({ data, shape, dtype }: Dense): MaybePromise<Handle> => {
    const tensor = new Tensor(data, shape, dtype);
    const loading = definition.load ? outcome(definition.load(tensor), "load") : tensor;
    return andThen(loading, (value) => ({ value: hold(value), shape, dtype }));
  };

  function* perform(call: OperationCall, values: readonly unknown[], dtype: DType): Task<unknown> {
    if (call.kind === "ones") return (yield* settle(load(filled(call.shape, dtype, 1)))).value;
    const args = call.args.map((arg) => values[arg]);
    const result =
      call.kind === "einsum"
        ? definition.einsum!(call.equation, ...args)
        : call.kind === "tensordot"
          ? definition.tensordot!(args[0], args[1], [[...call.axes[0]], [...call.axes[1]]])
          : definition.transpose!(args[0], [...call.axes]);
    return hold(yield* settle(outcome(result, call.kind)));
  }

  function compileStep(program: Program, step: Step): (a: Handle, b?: Handle) => MaybePromise<Handle> {
    const calls = callsFor(definition, program, step);
    const shape = shapeOf(step.labels, program.sizes);
    function* run(values: unknown[]): Task<Handle> {
      try {
        for (const call of calls) values.push(yield* perform(call, values, program.dtype));
        return { value: values.pop(), shape, dtype: program.dtype };
      } finally {
        values.slice(step.args.length).forEach(release);
      }
    }
    return (a, b) => drive(run(b ? [a.value, b.value] : [a.value]));
  }

  const free = (handle: Handle): void => release(handle.value);
  return {
    name,
    async,
    converts: true,
    traits: {
      speed: ({ dtype }) => 2e10 / partsOf(dtype) ** 2,
      isThreaded: () => false,
      copies: async ? 2 : 1,
      holdsInputs: true,
    },
    load,
    free: definition.free && free,
    compile(program, constants) {
      if (!isSumProduct(program.semiring)) {
        const semiring = semiringName(program.semiring);
        throw new EinpathError("unsupported", `The backend "${name}" has only sums of products, not ${semiring}.`);
      }
      if (!dtypes.includes(program.dtype)) {
        throw new EinpathError(
          "unsupported",
          `The backend "${name}" computes in ${dtypes.join(", ")}, not ${program.dtype}. The option dtype converts operands.`,
        );
      }
      return stepwise({ compileStep, free }, program, constants);
    },
    read: (handle) =>
      andThen(definition.read ? outcome(definition.read(handle.value), "read") : handle.value, (result) =>
        checkedResult(result, handle, name),
      ),
  };
}

/** A copy, since the user's value may be an operand itself, or about to be freed. */
function checkedResult(result: unknown, { shape, dtype }: Handle, name: string): Dense {
  const subject = `The result of backend "${name}"`;
  let tensor: Dense;
  try {
    tensor = cast(readOperand(result, subject), dtype, subject);
  } catch (cause) {
    throw new EinpathError("backend", `${messageOf(cause)} Check the backend's read.`, { cause });
  }
  if (sameList(tensor.shape, shape)) return copyOf(tensor);
  throw new EinpathError("backend", `${subject} has shape ${formatShape(tensor.shape)}, not ${formatShape(shape)}.`);
}
