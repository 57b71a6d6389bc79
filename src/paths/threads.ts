import { startPlanner } from "#platform/planner";
import { EinpathError, messageOf } from "../core/errors.js";
import type { Watch } from "./watch.js";
import type { Answer, PlannerQuestion } from "./worker.js";
import { WORKER_SOURCE } from "./worker.generated.js";

/** A thread waits this long for another search, so that one after another they start warm. */
const IDLE_MS = 2000;

const idle = /* @__PURE__ */ new Map<PlannerThread, ReturnType<typeof setTimeout>>();

/** A worker thread that answers one question at a time. It keeps the process alive only while it is taken. */
export class PlannerThread {
  /** Whether it has ever answered, and so was able to start. */
  started = false;
  readonly #port: ReturnType<typeof startPlanner>;
  #failure: EinpathError | undefined;
  #pending: { resolve(value: unknown): void; reject(error: unknown): void; watch: Watch } | undefined;

  static take(): PlannerThread {
    for (const [thread, timer] of idle) {
      clearTimeout(timer);
      idle.delete(thread);
      thread.#port.hold(true);
      if (!thread.#failure) return thread;
    }
    return new PlannerThread();
  }

  private constructor() {
    this.#port = startPlanner(
      WORKER_SOURCE,
      (answer) => this.#receive(answer as Answer),
      (cause) => {
        this.#failure ??= new EinpathError("limit", `A planning thread failed: ${messageOf(cause)}`, { cause });
        this.#pending?.reject(this.#failure);
      },
    );
  }

  ask<Value>(question: PlannerQuestion, watch: Watch): Promise<Value> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#pending = { resolve, reject, watch };
      this.#port.send(question);
    });
  }

  /** Keeps the thread for the next search. */
  release(): void {
    this.#port.hold(false);
    const timer = setTimeout(() => this.stop(), IDLE_MS);
    timer.unref?.();
    idle.set(this, timer);
  }

  stop(): void {
    idle.delete(this);
    this.#pending = undefined;
    this.#port.stop();
  }

  #receive(answer: Answer): void {
    const pending = this.#pending;
    this.started = true;
    try {
      if ("report" in answer) return pending?.watch.report(...answer.report);
      if ("refusal" in answer) throw new EinpathError(...answer.refusal);
      pending?.resolve(answer.value);
    } catch (error) {
      pending?.reject(error);
    }
    this.#pending = undefined;
  }
}
