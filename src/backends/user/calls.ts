import { sameList } from "../../core/dense.js";
import { EinpathError } from "../../core/errors.js";
import { formatStep, shapeOf } from "../../core/network.js";
import { getSymbol } from "../../parser/symbols.js";
import { labelsOf, type Program, type Step } from "../../program/program.js";
import type { BackendDefinition } from "./definition.js";

/** One call of a user's operation. `args` index a list that starts with the step's arguments and gains each result. */
export type OperationCall =
  | { readonly kind: "einsum"; readonly args: readonly number[]; readonly equation: string }
  | { readonly kind: "tensordot"; readonly args: readonly number[]; readonly axes: readonly [number[], number[]] }
  | { readonly kind: "transpose"; readonly args: readonly number[]; readonly axes: readonly number[] }
  | { readonly kind: "ones"; readonly args: readonly []; readonly shape: readonly number[] };

const LETTER_COUNT = 52;

/** The calls that make up a step. Like opt_einsum, it prefers `tensordot`, which usually reaches a BLAS. */
export function callsFor(definition: BackendDefinition<unknown>, program: Program, step: Step): OperationCall[] {
  const terms = step.args.map((value) => labelsOf(program, value));
  const labels = [...new Set(terms.flat())];
  const diagonal = terms.flatMap((term) => term.filter((label, axis) => term.indexOf(label) < axis))[0];
  const batch = step.labels.find((label) => terms.length === 2 && terms.every((term) => term.includes(label)));

  const byProducts =
    diagonal === undefined && batch === undefined ? asProducts(program, terms, step.labels) : undefined;
  const hasAll = byProducts?.every(({ kind }) => kind === "ones" || definition[kind]);
  const canEinsum = definition.einsum !== undefined && labels.length <= LETTER_COUNT;
  if (hasAll && !(canEinsum && byProducts!.some(({ kind }) => kind === "ones"))) return byProducts!;
  if (canEinsum) {
    const spell = (term: readonly number[]): string => term.map((label) => getSymbol(labels.indexOf(label))).join("");
    const equation = `${terms.map(spell).join(",")}->${spell(step.labels)}`;
    return [{ kind: "einsum", args: [...terms.keys()], equation }];
  }

  const named = (term: readonly number[]): (string | number)[] => term.map((label) => program.names[label]);
  const why = definition.einsum
    ? `it has ${labels.length} labels, and einsum is given at most ${LETTER_COUNT}`
    : `"${program.names[diagonal ?? batch]}" is a ${diagonal === undefined ? "batch label" : "diagonal"}, ` +
      "which transpose and tensordot cannot express. Give the backend an einsum";
  throw new EinpathError(
    "unsupported",
    `The backend "${definition.name}" cannot run the step ${formatStep(terms.map(named), named(step.labels))}: ${why}.`,
  );
}

/** A step with no diagonal and no batch label, as tensordots and at most one transpose. */
function asProducts(
  program: Program,
  terms: readonly (readonly number[])[],
  result: readonly number[],
): OperationCall[] {
  const calls: OperationCall[] = [];
  const values = [...terms];
  const emit = (call: OperationCall, labels: readonly number[]): number => {
    calls.push(call);
    return values.push(labels) - 1;
  };
  const dot = (a: number, b: number): number => {
    const shared = values[a].filter((label) => values[b].includes(label));
    const axesOf = (value: number): number[] => shared.map((label) => values[value].indexOf(label));
    const kept = [...values[a], ...values[b]].filter((label) => !shared.includes(label));
    return emit({ kind: "tensordot", args: [a, b], axes: [axesOf(a), axesOf(b)] }, kept);
  };

  // A sum over one argument's own labels is a product with ones.
  const [a, b] = terms.map((term, arg) => {
    const own = term.filter((label) => !result.includes(label) && !terms[1 - arg]?.includes(label));
    return own.length === 0 ? arg : dot(arg, emit({ kind: "ones", args: [], shape: shapeOf(own, program.sizes) }, own));
  });
  const last = b === undefined ? a : values[b].includes(result[0]) ? dot(b, a) : dot(a, b);
  if (calls.length === 0 || !sameList(values[last], result)) {
    emit({ kind: "transpose", args: [last], axes: result.map((label) => values[last].indexOf(label)) }, result);
  }
  return calls;
}
