import type { Dense } from "../../core/dense.js";
import type { Floats } from "../../core/dtype.js";
import { currentEngine } from "../../kernels/wasm/engine.js";
import { withThreads } from "../../kernels/wasm/pool.js";
import { Residents } from "../../kernels/wasm/residents.js";
import type { Algebra } from "../../nests/algebra.js";
import { labelsOf, type Program } from "../../program/program.js";
import type { Executable } from "../backend.js";
import { runSchedule } from "./run.js";
import { schedule, type Limits, type WasmSchedule } from "./schedule.js";

/** Starting a worker costs as much as many small jobs, so none starts until this many could have been shared. */
const JOBS_BEFORE_THREADS = 100;

/** An expression's executables for different sizes have the same constants, and share one copy of them. */
const sharedResidents = /* @__PURE__ */ new WeakMap<object, Residents>();

function residentsOf(constants: object, arrays: ReadonlyMap<number, Floats>): Residents {
  if (!sharedResidents.has(constants)) sharedResidents.set(constants, new Residents(arrays));
  return sharedResidents.get(constants)!;
}

export function compileSimd(
  program: Program,
  algebra: Algebra,
  constants: ReadonlyMap<number, Dense> | undefined,
  limits: Limits,
): Executable<Dense> {
  const { dtype, outputs } = program;
  const fixed = new Map([...(constants ?? [])].map(([input, { data }]) => [input, data as Floats]));
  const residents = fixed.size > 0 ? residentsOf(constants!, fixed) : undefined;
  const shapes = outputs.map((value) => labelsOf(program, value).map((label) => program.sizes[label]));
  const usual = schedule(program, algebra, residents?.offsets ?? new Map(), limits);
  let withoutResidents: WasmSchedule | undefined;

  return {
    run(inputs, { threads = Infinity, signal }) {
      signal?.throwIfAborted();
      const sharableCycles = (currentEngine().sharableCycles += usual.parallelCycles);
      const wanted =
        usual.parallelCycles > 0 && sharableCycles > JOBS_BEFORE_THREADS * limits.parallelCycles ? threads : 1;
      return withThreads(wanted, (engine, allowed) => {
        const arrays = new Array<Floats | undefined>(usual.lengths.length);
        for (let input = 0, next = 0; input < program.inputs.length; input++) {
          arrays[input] = (residents && fixed.get(input)) ?? (inputs[next++].data as Floats);
        }
        const address = residents ? residents.placeIn(engine) : 0;
        const plan =
          address === undefined ? (withoutResidents ??= schedule(program, algebra, new Map(), limits)) : usual;
        runSchedule(engine, allowed, plan, algebra, address ?? 0, arrays);
        return outputs.map((value, index) => ({ data: arrays[value]!, shape: shapes[index], dtype }));
      });
    },
    dispose: () => residents?.dispose(),
  };
}
