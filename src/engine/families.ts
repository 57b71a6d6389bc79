// Calls that differ only in their sizes share a binding, and those whose sizes are near each other share an order.
// The order is searched for with rounded sizes, so it never depends on which of them came first.
import type { Network } from "../core/network.js";
import { Lru } from "../core/lru.js";
import { roundedUp } from "../core/size-classes.js";
import type { Outline } from "../operands/inputs.js";
import { bindGrouped, type Bound } from "../parser/groups.js";
import { parse } from "../parser/parse.js";
import { resized } from "../parser/resize.js";
import type { Schedule } from "../plan/tree.js";
import type { Program } from "../program/program.js";
import type { PlanOptions } from "./options.js";
import { hashOf, isAsked, questionOf, type Purpose, type Question } from "./question.js";

/** An order for a class of sizes, and its program once there is one. */
export interface Shared {
  readonly network: Network;
  readonly schedule: Schedule;
  program?: Pick<Program, "inputs" | "steps" | "outputs" | "names">;
}

interface Family {
  /** With every size above 1 as 2. */
  readonly question: Question;
  readonly bound: Bound;
  /** By rounded sizes. */
  readonly classes: Lru<string, Shared>;
}

/** With more, rounding errors add up, and a search is no longer brief anyway. */
const MOST_OPERANDS = 8;
/** Rounding up adds at most a sixteenth to a size. Two operands have but one order, so any size will do for them. */
const ORDER_BITS = 5;
const MOST_CLASSES = 128;

const families = /* @__PURE__ */ new Lru<number, Family>(128);

export function bindAnew(equation: unknown, operands: readonly Outline[], { labels, sizes }: PlanOptions): Bound {
  const shapes = operands.map(({ shape }) => shape);
  return bindGrouped(parse(equation, labels === "words", sizes), shapes, sizes);
}

/** Whether the order is the library's own to choose, or needs no sizes, and nothing asks for exact ones. */
export function mayShare(operands: readonly Outline[], options: PlanOptions, purpose: Purpose): boolean {
  const { optimize = "auto", maxIntermediateSize, timeLimitMs, minimize } = options;
  if (!purpose.aboutToRun || purpose.constants || purpose.isExact || operands.length > MOST_OPERANDS) return false;
  if ((maxIntermediateSize ?? timeLimitMs ?? minimize) !== undefined) return false;
  const isOurs = optimize === "auto" || optimize === false || Array.isArray(optimize);
  return isOurs && operands.every(({ storedEntries }) => storedEntries === undefined);
}

/** A call's own binding, its class's sizes, and where that class's order is kept. */
export function bindInFamily(
  equation: unknown,
  operands: readonly Outline[],
  options: PlanOptions,
  purpose: Purpose,
): { bound: Bound; rounded: number[]; classes: Family["classes"] } {
  const forms = operands.map(({ shape }) => ({ shape: shape.map(formOf) }));
  const hash = hashOf(equation, forms, options, purpose);
  let family = families.peek(hash);
  let bound =
    family &&
    isAsked(family.question, equation, forms, options, purpose) &&
    resized(family.bound, operands, options.sizes);
  // A label in a group may have become 1, or ceased to be, and then it broadcasts otherwise.
  if (
    !family ||
    !bound ||
    !bound.network.sizes.every((size, label) => formOf(size) === formOf(family!.bound.network.sizes[label]))
  ) {
    bound = bindAnew(equation, operands, options);
    family = { question: questionOf(equation, forms, options, purpose), bound, classes: new Lru(MOST_CLASSES) };
    families.set(hash, family);
  }
  const bits = operands.length > 2 ? ORDER_BITS : 1;
  return { bound, rounded: bound.network.sizes.map((size) => roundedUp(size, bits)), classes: family.classes };
}

function formOf(size: number): number {
  return size < 2 ? size : 2;
}
