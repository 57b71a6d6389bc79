import { drive, isThenable, type MaybePromise, type Task } from "../core/drive.js";
import type { Control } from "../core/progress.js";
import { lastUses, type Program, type Step } from "../program/program.js";
import type { Executable } from "./backend.js";

/** How a backend that works one step at a time does a step, and lets go of a value. */
export interface StepCompiler<Value> {
  compileStep(program: Program, step: Step, index: number): (a: Value, b?: Value) => MaybePromise<Value>;
  free?(value: Value): void;
}

/** The step loop. It frees each intermediate after its last use, and all of them if a step fails. */
export function stepwise<Value>(
  compiler: StepCompiler<Value>,
  program: Program,
  constants?: ReadonlyMap<number, Value>,
): Executable<Value> {
  const inputCount = program.inputs.length;
  const operations = program.steps.map((step, index) => compiler.compileStep(program, step, index));
  const lastUse = lastUses(program);

  function* run(inputs: readonly Value[], { signal }: Control): Task<Value[]> {
    const values: (Value | undefined)[] = withConstantInputs(inputCount, inputs, constants);
    const release = (value: number): void => {
      if (value < inputCount || values[value] === undefined) return;
      compiler.free?.(values[value]);
      values[value] = undefined;
    };
    try {
      for (let index = 0; index < operations.length; index++) {
        signal?.throwIfAborted();
        const { args } = program.steps[index];
        const result = operations[index](values[args[0]]!, args.length === 2 ? values[args[1]] : undefined);
        values.push((isThenable(result) ? yield result : result) as Value);
        for (const arg of args) if (lastUse[arg] === index) release(arg);
      }
    } catch (error) {
      values.forEach((_, value) => release(value));
      throw error;
    }
    return program.outputs.map((value) => values[value]!);
  }
  return { run: (inputs, control) => drive(run(inputs, control)) };
}

/** A value for every input: the constants in their places, and the others in order between them. */
export function withConstantInputs<Value>(
  inputCount: number,
  variables: readonly Value[],
  constants?: ReadonlyMap<number, Value>,
): Value[] {
  if (!constants?.size) return variables.slice();
  const all: Value[] = [];
  for (let input = 0, next = 0; input < inputCount; input++) all.push(constants.get(input) ?? variables[next++]);
  return all;
}
