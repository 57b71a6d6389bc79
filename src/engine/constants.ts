import type { Backend } from "../backends/backend.js";
import type { Dense } from "../core/dense.js";
import { settle, type Task } from "../core/drive.js";
import type { Control } from "../core/progress.js";
import { checkFits } from "../operands/fits.js";
import { cut } from "../program/cut.js";
import { footprintOf } from "../program/footprint.js";
import { labelsOf, type Program } from "../program/program.js";

/** What is left of a program once its constant steps are done. The other inputs keep their order. */
interface Folded<Value> {
  readonly program: Program;
  /** The backend's values for the constant inputs of `program`, by position. The caller frees them. */
  readonly held: ReadonlyMap<number, Value>;
}

/**
 * Loads the constants and evaluates every step that depends on them alone, wherever it stands in the
 * path. A step on a sliced label is left, because its whole result would pass the size limit, and so
 * is an output.
 */
export function* foldConstants<Value>(
  backend: Backend<Value>,
  program: Program,
  constants: ReadonlyMap<number, Dense>,
  sliced: readonly number[],
  control: Control,
): Task<Folded<Value>> {
  const isConstant = program.inputs.map((_, input) => constants.has(input));
  const isWhole = (value: number): boolean => !labelsOf(program, value).some((label) => sliced.includes(label));
  // No backend is given a zero-size axis.
  const isEmpty = program.sizes.includes(0);
  for (const { args } of program.steps) {
    isConstant.push(
      !isEmpty && !program.outputs.includes(isConstant.length) && args.every((arg) => isConstant[arg] && isWhole(arg)),
    );
  }
  const rest = cut(program, (value) => isConstant[value], program.outputs);
  const results = rest.sources.filter((value) => value >= program.inputs.length);
  const part = results.length > 0 ? cut(program, () => false, results) : undefined;
  if (part) {
    checkFits(footprintOf(part.program), program.dtype, "Contracting the constants", "Pass maxIntermediateSize.");
  }

  const values = new Map<number, Value>();
  const executable = part && backend.compile(part.program);
  const held = new Map<number, Value>();
  try {
    for (const [input, tensor] of constants) values.set(input, yield* settle(backend.load(tensor)));
    if (executable) {
      const outputs = yield* settle(
        executable.run(
          part.sources.map((input) => values.get(input)!),
          control,
        ),
      );
      results.forEach((value, index) => values.set(value, outputs[index]));
    }
    rest.sources.forEach((value, input) => {
      if (!isConstant[value]) return;
      held.set(input, values.get(value)!);
      values.delete(value);
    });
    return { program: rest.program, held };
  } finally {
    executable?.dispose?.();
    for (const value of values.values()) backend.free?.(value);
  }
}
