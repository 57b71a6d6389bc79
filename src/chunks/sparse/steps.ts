import type { Backend, Executable } from "../../backends/backend.js";
import { wasmUnavailable } from "../../backends/wasm/index.js";
import type { Dense } from "../../core/dense.js";
import { andThen, type MaybePromise } from "../../core/drive.js";
import type { DType } from "../../core/dtype.js";
import { EinpathError } from "../../core/errors.js";
import { Lru } from "../../core/lru.js";
import { shapeOf } from "../../core/network.js";
import type { Control } from "../../core/progress.js";
import { identityOf, isBuiltin, zeroOf, type BuiltinSemiring, type Semiring } from "../../core/semiring.js";
import type { Sparse } from "../../core/sparse.js";
import type { Resident } from "../../kernels/sparse/engine.js";
import { contractEntries, type Algebra, type Side } from "../../kernels/sparse/plain.js";
import { contractSimd } from "../../kernels/sparse/simd.js";
import { labelsOf } from "../../program/program.js";
import type { SparseProgram } from "../../program/sparse.js";

/** The largest and the least of a row's products. Unlike "max-product", they take negative entries. */
export const ROW_MAX: BuiltinSemiring = { name: "row max", add: "max", mul: "multiply" };
export const ROW_MIN: BuiltinSemiring = { name: "row min", add: "min", mul: "multiply" };

export function algebraOf({ dtype, semiring }: { dtype: DType; semiring: Semiring }): Algebra {
  return { dtype, semiring, zero: semiring === ROW_MAX ? identityOf("max", dtype) : zeroOf(semiring, dtype) };
}

/** The reductions that would have to count absent entries as 0. */
const DENSE_REDUCTIONS = ["prod", "max", "min", "all"];

function refuse(message: string): never {
  throw new EinpathError("unsupported", message);
}

export function checkBackend({ name, traits }: Backend): void {
  if (traits.takesSparse) return;
  refuse(`The backend "${name}" has no sparse kernels. Use "auto", "wasm" or "js".`);
}

export function checkArithmetic({ dtype, semiring }: SparseProgram): void {
  if (!isBuiltin(semiring)) return;
  if (DENSE_REDUCTIONS.includes(semiring.name)) {
    refuse(`The reduction "${semiring.name}" takes no sparse operand. For one over each row's entries, use spmm.`);
  }
  if (semiring.mul === "add" && !dtype.startsWith("float")) {
    refuse(`Under "${semiring.name}" a sparse operand's absent entries are infinite, which ${dtype} cannot hold.`);
  }
}

/** Runs step `index` on the values so far, at the sizes of one job. `resident` keeps a copy for the next job. */
type RunStep = (
  index: number,
  values: readonly (Dense | undefined)[],
  sizes: readonly number[],
  control: Control,
  resident?: Resident,
) => MaybePromise<Dense>;

/** A step has a few shapes in a run: its chunks, and the short last ones. */
const SHAPES_PER_STEP = 8;

export function compileSteps(backend: Backend<Dense>, program: SparseProgram): RunStep {
  const algebra = algebraOf(program);
  const hasSimd = backend.name !== "js" && wasmUnavailable() === undefined;
  const executables = new Lru<string, Executable<Dense>>(SHAPES_PER_STEP * program.steps.length);

  return (index, values, sizes, control, resident) => {
    const { kind, args, labels, mask } = program.steps[index];
    const terms = args.map((arg) => labelsOf(program, arg));
    const operands = args.map((arg) => values[arg]!);
    if (kind === "dense") {
      const key = `${index} ${shapeOf(terms.flat(), sizes)}`;
      let executable = executables.get(key);
      if (!executable) {
        const steps = [{ args: args.length === 1 ? ([0] as const) : ([0, 1] as const), labels }];
        executable = backend.compile({ ...program, sizes, inputs: terms, steps, outputs: [args.length] });
        executables.set(key, executable);
      }
      return andThen(executable.run(operands, control), ([result]) => result);
    }

    const pattern = mask === undefined ? undefined : (values[mask] as Sparse).pattern;
    if (hasSimd && kind !== "entries") {
      const data = contractSimd(kind, pattern ?? (operands[0] as Sparse).pattern, operands, algebra, control, resident);
      if (data) return { data, shape: pattern ? [data.length] : shapeOf(labels, sizes), dtype: program.dtype };
    }
    const [a, b = { labels: [] }] = terms.map((labels, side): Side => ({
      labels,
      pattern: (operands[side] as Sparse).pattern,
    }));
    return contractEntries(
      [a, b, { labels, pattern }],
      operands.map(({ data }) => data),
      sizes,
      algebra,
    );
  };
}
