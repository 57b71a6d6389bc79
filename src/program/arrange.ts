// Rewrites of a program that has sparse inputs.
import { elementCount, formatShape, sameList } from "../core/dense.js";
import { bytesPerElement, isFloat } from "../core/dtype.js";
import { EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { formatStep, shapeOf, sizeOf, type Label } from "../core/network.js";
import { needsDense, semiringName } from "../core/semiring.js";
import { labelsOf, readsOf, type Program, type Step } from "./program.js";

/**
 * What a step asks of a kernel. With `s` for a sparse matrix:
 * "product" is s ij,j…->i…, "transposed" is s ij,i…->j…, and "sampled" is i…,j…->ij under a mask.
 * "paired" is a product of two sparse matrices that sums one label, on either axis of each, and keeps the other two.
 * "entries" is any other step that reads a sparse matrix.
 */
export type StepKind = "dense" | "product" | "transposed" | "sampled" | "paired" | "entries";

export function stepKind(program: Program, step: Step): StepKind {
  const { sparse } = program;
  if (!sparse || !readsOf(step).some((value) => sparse[value])) return "dense";
  const { args, labels, mask } = step;
  const [a, b] = args.map((arg) => labelsOf(program, arg));
  if (!b || [a, b, labels].some((term) => new Set(term).size < term.length)) return "entries";
  const [isSparseA, isSparseB] = args.map((arg) => sparse[arg] !== undefined);
  const rest = b.slice(1);
  if (mask !== undefined) {
    const isSampled = sameList(a, [labels[0], ...rest]) && b[0] === labels[1] && !isSparseA && !isSparseB;
    return isSampled ? "sampled" : "entries";
  }
  if (isSparseA && isSparseB) {
    const outer = [...a, ...b].filter((label) => !a.includes(label) || !b.includes(label));
    return outer.length === 2 && sameList(outer.toSorted(), labels.toSorted()) ? "paired" : "entries";
  }
  if (!isSparseA || !sameList(rest, labels.slice(1))) return "entries";
  if (sameList(a, [labels[0], b[0]])) return "product";
  return sameList(a, [b[0], labels[0]]) ? "transposed" : "entries";
}

/** Whether a step's kernel reads the rows of its second argument in any order, as the matrix's indices name them. */
export function readsByColumn(program: Program, step: Step): boolean {
  const kind = stepKind(program, step);
  const blockShape = program.sparse?.[step.args[0]]?.pattern?.blockShape ?? [];
  return kind === "product" || kind === "sampled" || (kind === "transposed" && elementCount(blockShape) > 1);
}

/** Puts dense sums and transposes around each sparse step, so that it has one of the fast kinds if it can. */
export function arrangeSparse(program: Program): Program {
  const isSparse = program.sparse!;
  const steps: Step[] = [];
  const valueOf = program.inputs.map((_, input) => input);
  const outputs = new Set(program.outputs);
  const labelsAt = (value: number): readonly number[] => labelsOf({ ...program, steps }, value);
  const emit = (step: Step): number => program.inputs.length + steps.push(step) - 1;
  const laidOut = (value: number, labels: readonly number[]): number =>
    sameList(labelsAt(value), labels) ? value : emit({ args: [value], labels });

  /** A sparse argument with a diagonal, or a label that only it has, is first summed to a vector or a scalar. */
  function narrowed(value: number, needed: readonly number[]): number {
    if (!isSparse[value]) return value;
    const labels = [...new Set(labelsAt(value))].filter((label) => needed.includes(label));
    return labels.length < 2 ? emit({ args: [value], labels }) : value;
  }

  function product(matrix: number, dense: number, labels: readonly number[], isOutput: boolean): number {
    const ends = labelsAt(matrix);
    const [kept, summed] = labels.includes(ends[0]) ? ends : ends.toReversed();
    if (labels.includes(summed) || !labels.includes(kept) || labelsAt(dense).includes(kept)) {
      return emit({ args: [matrix, dense], labels });
    }
    const order = isOutput && labels[0] === kept ? labels : [...new Set(labelsAt(dense))];
    const rest = order.filter((label) => label !== kept && labels.includes(label));
    const result = emit({ args: [matrix, laidOut(dense, [summed, ...rest])], labels: [kept, ...rest] });
    return isOutput ? laidOut(result, labels) : result;
  }

  function masked(a: number, b: number, labels: readonly number[], mask: number): number {
    const has = (value: number, axis: number): boolean => labelsAt(value).includes(labels[axis]);
    const [left, right] = has(a, 0) ? [a, b] : [b, a];
    if (isSparse[a] || isSparse[b] || !has(left, 0) || has(left, 1) || !has(right, 1) || has(right, 0)) {
      return emit({ args: [a, b], labels, mask });
    }
    const summed = [...new Set(labelsAt(left))].filter((label) => labelsAt(right).includes(label));
    const args = [laidOut(left, [labels[0], ...summed]), laidOut(right, [labels[1], ...summed])] as const;
    return emit({ args, labels, mask });
  }

  function rewrite({ args, labels, mask }: Step, isOutput: boolean): number {
    const [first, second] = args.map((arg) => valueOf[arg]);
    if (args.length === 1) {
      return emit({ args: [first], labels, mask });
    }
    const a = narrowed(first, [...labelsAt(second), ...labels]);
    const b = narrowed(second, [...labelsAt(a), ...labels]);
    if (mask !== undefined) return masked(a, b, labels, mask);
    if (!isSparse[a] === !isSparse[b]) return emit({ args: [a, b], labels });
    return isSparse[a] ? product(a, b, labels, isOutput) : product(b, a, labels, isOutput);
  }

  for (const step of program.steps) valueOf.push(rewrite(step, outputs.has(valueOf.length)));
  return { ...program, steps, outputs: program.outputs.map((value) => valueOf[value]) };
}

/** The most elements of a sparse matrix, or of a product of two, that a step may make dense. */
const MOST_DENSIFIED = 2 ** 26;

/** Refuses what cannot be done with absent entries left out. */
export function checkSparse(program: Program, sliced: readonly number[]): void {
  const { semiring, dtype } = program;
  const name = semiringName(semiring);
  if (needsDense(semiring)) {
    const message = `The reduction "${name}" takes no sparse operand. For one over each row's entries, use spmm.`;
    throw new EinpathError("unsupported", message);
  }
  if (semiring.mul === "add" && !isFloat(dtype)) {
    const message = `Under "${name}" a sparse operand's absent entries are infinite, which ${dtype} cannot hold.`;
    throw new EinpathError("unsupported", message);
  }
  refuseDensifying(program, sliced);
}

/** Refuses a step that would make a large sparse matrix dense. A slice of one that is not a result may be small. */
function refuseDensifying(program: Program, sliced: readonly number[]): void {
  const { inputs, sizes, names, outputs, dtype } = program;
  const isSparse = program.sparse!;
  program.steps.forEach((step, index) => {
    const { args, labels, mask } = step;
    if (mask !== undefined || !["entries", "paired"].includes(stepKind(program, step))) return;
    const terms = args.map((arg) => labelsOf(program, arg));
    const spanned = labels.filter((label) => terms.some((term, side) => isSparse[args[side]] && term.includes(label)));
    const isDenseAlready = terms.some(
      (term, side) => !isSparse[args[side]] && spanned.every((label) => term.includes(label)),
    );
    const held = outputs.includes(inputs.length + index) ? spanned : spanned.filter((label) => !sliced.includes(label));
    if (isDenseAlready || spanned.length < 2 || sizeOf(held, sizes) <= MOST_DENSIFIED) return;
    const named = (term: readonly number[]): Label[] => term.map((label) => names[label]);
    const size = sizeOf(labels, sizes);
    throw new EinpathError(
      "limit",
      `The step ${formatStep(terms.map(named), named(labels))} would make a sparse matrix dense: ` +
        `shape ${formatShape(shapeOf(labels, sizes))}, ${size.toLocaleString("en-US")} elements, ` +
        `${formatBytes(size * bytesPerElement(dtype))}. The limit is ${MOST_DENSIFIED.toLocaleString("en-US")} elements. ` +
        `Contract a dense operand with it first, or use sddmm for a product at its entries alone.`,
    );
  });
}

/**
 * Turns the adjoint of each sparse input in `wrt` into a masked step. `program` comes from `withAdjoints`, whose
 * adjoints lack the labels that they are constant along.
 */
export function maskAdjoints(program: Program, wrt: readonly number[], isSparse: readonly boolean[]): Program {
  const steps: Step[] = [...program.steps];
  const outputs = [...program.outputs];
  wrt.forEach((mask, index) => {
    if (!isSparse[mask]) return;
    const labels = program.inputs[mask];
    const adjoint = outputs[index + 1];
    const step = steps[adjoint - program.inputs.length];
    if (step.labels.length === 2) steps[adjoint - program.inputs.length] = { args: step.args, labels, mask };
    else outputs[index + 1] = program.inputs.length + steps.push({ args: [adjoint], labels, mask }) - 1;
  });
  return { ...program, steps, outputs };
}
