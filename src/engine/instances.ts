import type { Backend } from "../backends/backend.js";
import { copyOf, type Dense } from "../core/dense.js";
import { andThen, drive, type MaybePromise, type Task } from "../core/drive.js";
import type { DType } from "../core/dtype.js";
import type { Semiring } from "../core/semiring.js";
import { isSink, type Input } from "../core/source.js";
import { isSparse } from "../core/sparse.js";
import { operandSubject } from "../operands/inputs.js";
import { castEntries } from "../operands/sparse/entries.js";
import { lower } from "../program/lower.js";
import { foldConstants } from "./constants.js";
import { Contraction, type Call } from "./contraction.js";
import type { Planned } from "./planning.js";
import { extend } from "./sparse-support.js";

/** An expression compiled for one backend and dtype. */
interface Instance {
  readonly backend: Backend;
  readonly dtype: DType;
  /** A promise while the constant steps run, so that calls made meanwhile wait for them and do not repeat them. */
  contraction: MaybePromise<Contraction>;
  /** The one result of an expression whose operands are all constant. */
  result?: Dense[];
}

/** What an expression has compiled, with its constants. Nothing is freed while a call is in flight. */
export class Instances {
  readonly #planned: Planned;
  readonly #semiring: Semiring;
  readonly #constants: ReadonlyMap<number, Dense>;
  #instances: Instance[] = [];
  #holders = 1;

  constructor(planned: Planned, semiring: Semiring, constants: ReadonlyMap<number, Dense>) {
    this.#planned = planned;
    this.#semiring = semiring;
    this.#constants = constants;
  }

  run(backend: Backend, dtype: DType, call: Call): MaybePromise<Input[]> {
    this.#holders++;
    let results: MaybePromise<Input[]> | undefined;
    try {
      const instance = this.#instanceFor(backend, dtype, call);
      results = andThen(instance.contraction, (contraction) =>
        call.operands.length > 0 || isSink(call.out) ? contraction.run(call) : runOnce(instance, contraction, call),
      );
      return results instanceof Promise ? results.finally(() => this.release()) : results;
    } finally {
      if (!(results instanceof Promise)) this.release();
    }
  }

  /** The expression calls this once, and so does each run. The last call frees what the backends hold. */
  release(): void {
    if (--this.#holders > 0) return;
    for (const { backend, contraction } of this.#instances.splice(0)) {
      (contraction as Contraction).dispose();
      for (const value of (contraction as Contraction).held.values()) backend.free?.(value);
    }
  }

  #instanceFor(backend: Backend, dtype: DType, call: Call): Instance {
    for (const known of this.#instances) if (known.backend === backend && known.dtype === dtype) return known;
    const compiling = drive(this.#compile(backend, dtype, call.options.threads));
    const instance: Instance = { backend, dtype, contraction: compiling };
    this.#instances.push(instance);
    if (compiling instanceof Promise) {
      compiling.then(
        (contraction) => (instance.contraction = contraction),
        () => (this.#instances = this.#instances.filter((other) => other !== instance)),
      );
    }
    return instance;
  }

  *#compile(backend: Backend, dtype: DType, threads: number | undefined): Task<Contraction> {
    const { network, schedule } = this.#planned;
    const program = lower(network, schedule, dtype, this.#semiring);
    const constants = new Map<number, Dense>();
    for (const [input, tensor] of this.#constants)
      constants.set(input, castEntries(tensor, dtype, operandSubject(input)));
    if (constants.size === 0) return new Contraction(backend, program, schedule.sliced);
    const folding = [...constants.values()].some(isSparse) ? extend(backend) : backend;
    // A user's backend may refuse any one step, and must do so before the constant steps run.
    if (backend.converts && !program.sizes.includes(0)) backend.compile(program);
    const folded = yield* foldConstants(folding, program, constants, schedule.sliced, { threads });
    return new Contraction(backend, folded.program, schedule.sliced, folded.held);
  }
}

/** Only a finished result is kept, so that no call depends on another's signal, or on whether it may wait. */
function runOnce(instance: Instance, contraction: Contraction, call: Call): MaybePromise<Input[]> {
  const running = instance.result ?? contraction.run({ ...call, out: undefined });
  return andThen(running, (results) => (instance.result = results as Dense[]).map(copyOf));
}
