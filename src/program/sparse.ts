// Rewrites a program that has sparse inputs. Every step's result is dense, except a masked one's.
import { formatShape, sameList } from "../core/dense.js";
import { bytesPerElement } from "../core/dtype.js";
import { EinpathError } from "../core/errors.js";
import { formatBytes } from "../core/format.js";
import { formatStep, shapeOf, sizeOf, type Label } from "../core/network.js";
import { labelsOf, type Program, type Step } from "./program.js";

/** A step that is evaluated only at the stored entries of the input `mask`, whose labels it has. It is an output. */
export interface MaskedStep extends Step {
  readonly mask?: number;
}

/**
 * "dense" goes to the dense backend, and "entries" to the plain loops. The rest have SIMD kernels: "product" is
 * ij,j…->i…, "transposed" is ij,i…->j…, and "sampled" is i…,j…->ij under a mask.
 */
type Kind = "dense" | "entries" | "product" | "transposed" | "sampled";

export interface SparseStep extends MaskedStep {
  readonly kind: Kind;
}

export interface SparseProgram extends Program {
  readonly steps: readonly SparseStep[];
}

/** Puts dense sums and transposes around each sparse step, so that it has one of the fast forms if it can. */
export function arrange(program: Program, isSparse: readonly boolean[]): SparseProgram {
  const steps: SparseStep[] = [];
  const valueOf = program.inputs.map((_, input) => input);
  const outputs = new Set(program.outputs);
  const labelsAt = (value: number): readonly number[] => labelsOf({ ...program, steps }, value);
  const emit = (step: SparseStep): number => program.inputs.length + steps.push(step) - 1;
  const laidOut = (value: number, labels: readonly number[]): number =>
    sameList(labelsAt(value), labels) ? value : emit({ kind: "dense", args: [value], labels });

  /** A sparse argument with a diagonal, or a label that only it has, is first summed to a vector or a scalar. */
  function narrowed(value: number, needed: readonly number[]): number {
    if (!isSparse[value]) return value;
    const labels = [...new Set(labelsAt(value))].filter((label) => needed.includes(label));
    return labels.length < 2 ? emit({ kind: "entries", args: [value], labels }) : value;
  }

  function product(matrix: number, dense: number, labels: readonly number[], isOutput: boolean): number {
    const ends = labelsAt(matrix);
    const [kept, summed] = labels.includes(ends[0]) ? ends : ends.toReversed();
    if (labels.includes(summed) || !labels.includes(kept) || labelsAt(dense).includes(kept)) {
      return emit({ kind: "entries", args: [matrix, dense], labels });
    }
    const order = isOutput && labels[0] === kept ? labels : [...new Set(labelsAt(dense))];
    const rest = order.filter((label) => label !== kept && labels.includes(label));
    const kind = kept === ends[0] ? "product" : "transposed";
    const result = emit({ kind, args: [matrix, laidOut(dense, [summed, ...rest])], labels: [kept, ...rest] });
    return isOutput ? laidOut(result, labels) : result;
  }

  function masked(a: number, b: number, labels: readonly number[], mask: number): number {
    const has = (value: number, axis: number): boolean => labelsAt(value).includes(labels[axis]);
    const [left, right] = has(a, 0) ? [a, b] : [b, a];
    if (isSparse[a] || isSparse[b] || !has(left, 0) || has(left, 1) || !has(right, 1) || has(right, 0)) {
      return emit({ kind: "entries", args: [a, b], labels, mask });
    }
    const summed = [...new Set(labelsAt(left))].filter((label) => labelsAt(right).includes(label));
    const args = [laidOut(left, [labels[0], ...summed]), laidOut(right, [labels[1], ...summed])] as const;
    return emit({ kind: "sampled", args, labels, mask });
  }

  function rewrite({ args, labels, mask }: MaskedStep, isOutput: boolean): number {
    const [first, second] = args.map((arg) => valueOf[arg]);
    if (args.length === 1) {
      return emit({ kind: isSparse[first] || mask !== undefined ? "entries" : "dense", args: [first], labels, mask });
    }
    const a = narrowed(first, [...labelsAt(second), ...labels]);
    const b = narrowed(second, [...labelsAt(a), ...labels]);
    if (mask !== undefined) return masked(a, b, labels, mask);
    if (!isSparse[a] && !isSparse[b]) return emit({ kind: "dense", args: [a, b], labels });
    if (isSparse[a] && isSparse[b]) return emit({ kind: "entries", args: [a, b], labels });
    return isSparse[a] ? product(a, b, labels, isOutput) : product(b, a, labels, isOutput);
  }

  for (const step of program.steps) valueOf.push(rewrite(step, outputs.has(valueOf.length)));
  return { ...program, steps, outputs: program.outputs.map((value) => valueOf[value]) };
}

/** The most elements of a sparse matrix, or of a product of two, that a step may make dense. */
const MOST_DENSIFIED = 2 ** 26;

/** Refuses a step that would make a large sparse matrix dense. A slice of one that is not a result may be small. */
export function refuseDensifying(
  program: SparseProgram,
  isSparse: readonly boolean[],
  sliced: readonly number[],
): void {
  const { inputs, sizes, names, outputs, dtype } = program;
  program.steps.forEach(({ kind, args, labels, mask }, index) => {
    if (kind !== "entries" || mask !== undefined) return;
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
  const steps: MaskedStep[] = [...program.steps];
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
