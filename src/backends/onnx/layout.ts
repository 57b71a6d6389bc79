// Chooses how one product meets memory. A Transpose often costs more than the product that it prepares, so
// labels that stand in the way become broadcast batch axes, and either operand may be the left matrix.
import { sameList } from "../../core/dense.js";
import { broadcastSeconds, matMulSeconds, streamSeconds } from "./cost.js";
import type { ElementType } from "./graph.js";
import { permuteSeconds } from "./permute.js";
import { among, elementsIn, runsOf, without, type Lowering } from "./term.js";

/** An operand, as the search sees it. */
export interface ProductSide {
  readonly labels: readonly number[];
  readonly constant: boolean;
  /** The cost of laying it out in `order`. */
  seconds(order: readonly number[]): number;
}

/** What becomes of a result: it is returned in `order`, or its reader sums some labels and shares others. */
export type Use =
  | { readonly order: readonly number[] }
  | { readonly summed: readonly number[]; readonly batch: readonly number[] }
  | undefined;

interface Product {
  readonly type: ElementType;
  /** The larger first. */
  readonly sides: readonly [ProductSide, ProductSide];
  readonly summed: readonly number[];
  readonly use: Use;
}

/** `[outer, m, k] × [outer, k, n] → [outer, m, n]`, where each side has only its own labels of `outer`. */
export interface MatMulLayout {
  readonly seconds: number;
  /** Which side is the left matrix. */
  readonly left: 0 | 1;
  readonly outer: readonly number[];
  readonly m: readonly number[];
  readonly k: readonly number[];
  readonly n: readonly number[];
  readonly transA: boolean;
  readonly transB: boolean;
}

/** An element-wise product of both sides, broadcast to `order`. What is to be summed is summed afterwards. */
export interface MulLayout {
  readonly seconds: number;
  readonly order: readonly number[];
}

/** A side's kept labels: those of its matrix, and those that count matrices. */
interface Split {
  readonly outer: readonly number[];
  readonly inner: readonly number[];
}

/** Below this many elements a Transpose costs less than looking for a way round it. */
const SEARCH_FROM = 2048;

export function chooseLayout(lowering: Lowering, product: Product): MatMulLayout | MulLayout {
  const { sides, summed } = product;
  const [a, b] = sides.map((side) => side.labels);
  const kept = without([...a, ...without(b, a)], summed);
  const search = Math.max(elementsIn(lowering, a), elementsIn(lowering, kept)) >= SEARCH_FROM;
  // With a sum to follow, Mul is an option only if its result is no larger than an operand.
  const canMul = summed.length === 0 || (search && without(b, a).length === 0);
  const layouts = [
    ...(canMul ? mulLayouts(lowering, product) : []),
    ...(summed.length > 0 || search ? matMulLayouts(lowering, product, search) : []),
  ];
  return layouts.reduce((best, layout) => (layout.seconds < best.seconds ? layout : best));
}

/** Groups labels into axes on which each side is either whole or broadcast. */
export function broadcastAxes(labels: readonly number[], sides: readonly ProductSide[]): number[][] {
  return runsOf(labels, (label) => Number(sides[0].labels.includes(label)) - Number(sides[1].labels.includes(label)));
}

function* mulLayouts(lowering: Lowering, { type, sides, summed, use }: Product): Generator<MulLayout> {
  const [a, b] = sides.map((side) => side.labels);
  const [shared, onlyA, onlyB] = [among(a, b), without(a, b), without(b, a)];
  const orders = [
    [...onlyB, ...a],
    [...a, ...onlyB],
    [...shared, ...onlyB, ...onlyA],
    [...onlyB, ...onlyA, ...shared],
  ];
  if (use && "order" in use) orders.push([...summed, ...use.order]);
  for (const order of orders) {
    const axes = broadcastAxes(order, sides);
    if (axes.length > lowering.device.maxRank) continue;
    const count = elementsIn(lowering, order);
    const seconds =
      sides[0].seconds(among(order, a)) +
      sides[1].seconds(among(order, b)) +
      broadcastSeconds(type, count, elementsIn(lowering, axes.at(-1) ?? [])) +
      sumSeconds(lowering, type, order, summed) +
      useSeconds(lowering, type, without(order, summed), use);
    yield { seconds, order };
  }
}

function* matMulLayouts(lowering: Lowering, product: Product, search: boolean): Generator<MatMulLayout> {
  const { sides, summed, use } = product;
  const [a, b] = sides.map((side) => side.labels);
  const own = [without(a, b), without(b, a)];
  const [splitsA, splitsB] = sides.map((side, at) => splitsOf(side.labels, own[at], product, search));
  const sums = distinct(search ? [among(a, summed), among(b, summed)] : [among(a, summed)]);

  for (const left of [0, 1] as const) {
    for (const k of sums) {
      for (const splitA of splitsA) {
        for (const splitB of splitsB) {
          const [m, n] = left === 0 ? [splitA.inner, splitB.inner] : [splitB.inner, splitA.inner];
          yield* withTransposes(lowering, product, { left, outer: interleave(splitA.outer, splitB.outer), m, k, n });
        }
      }
      if (use && "order" in use) {
        // Writes the result in its final order, however small that makes the matrices.
        const n = trailing(use.order, own[1 - left]);
        const m = trailing(without(use.order, n), own[left]);
        yield* withTransposes(lowering, product, { left, outer: without(use.order, [...m, ...n]), m, k, n });
      }
    }
  }
}

/** Costs one grouping of the labels with each matrix stored either way round. */
function* withTransposes(
  lowering: Lowering,
  { type, sides, use }: Product,
  grouping: Pick<MatMulLayout, "left" | "outer" | "m" | "k" | "n">,
): Generator<MatMulLayout> {
  const { left, outer, m, k, n } = grouping;
  const { maxRank, transposedProducts } = lowering.device;
  if (broadcastAxes(outer, sides).length + 2 > maxRank) return;
  const [x, y] = [sides[left], sides[1 - left]];
  const [outerX, outerY] = [among(outer, x.labels), among(outer, y.labels)];
  const flags = transposedProducts.includes(type) ? [false, true] : [false];
  const secondsX = flags.map((flag) => x.seconds(flag ? [...outerX, ...k, ...m] : [...outerX, ...m, ...k]));
  const secondsY = flags.map((flag) => y.seconds(flag ? [...outerY, ...n, ...k] : [...outerY, ...k, ...n]));
  const later = useSeconds(lowering, type, [...outer, ...m, ...n], use);
  const [batch, rows, depth, columns] = [outer, m, k, n].map((labels) => elementsIn(lowering, labels));
  const prepacked = y.constant && outerY.length === 0;

  for (const transA of m.length > 0 ? flags : [false]) {
    for (const transB of n.length > 0 || m.length === 0 ? flags : [false]) {
      const multiply = matMulSeconds(type, { batch, m: rows, k: depth, n: columns, transA, transB, prepacked });
      const seconds = secondsX[Number(transA)] + secondsY[Number(transB)] + multiply + later;
      yield { left, outer, m, k, n, transA, transB, seconds };
    }
  }
}

function splitsOf(labels: readonly number[], own: number[], { summed, use }: Product, search: boolean): Split[] {
  const kept = without(labels, summed);
  const batch = without(kept, own);
  if (!search) return [{ outer: batch, inner: own }];

  const orders = [own];
  if (use && "order" in use) orders.push(among(use.order, own));
  if (use && "summed" in use) {
    const [next, rest] = [among(own, use.summed), without(own, use.summed)];
    const [shared, free] = [among(rest, use.batch), without(rest, use.batch)];
    orders.push([...shared, ...free, ...next], [...next, ...shared, ...free]);
  }
  const splits = distinct(orders).map((inner) => ({ outer: batch, inner }));

  // As it lies: the matrix is the side's own labels that follow the summed ones, or else that come just before.
  const after = trailing(labels, own);
  const inPlace = after.length > 0 ? after : trailing(kept, own);
  return inPlace.length < own.length ? [...splits, { outer: without(kept, inPlace), inner: inPlace }] : splits;
}

/** What the reader of a result in `order` will spend on laying it out again. */
function useSeconds(lowering: Lowering, type: ElementType, order: readonly number[], use: Use): number {
  if (use === undefined) return 0;
  if ("order" in use) return permuteSeconds(lowering, type, order, use.order);

  const summed = among(order, use.summed);
  const own = without(without(order, summed), use.batch);
  const moved = permuteSeconds(lowering, type, order, [...among(order, use.batch), ...own, ...summed]);
  const after = trailing(order, own);
  const before = without(order, after);
  if (trailing(before, summed).length < summed.length) return moved;
  // It can be read in place, as a batch of matrices, at a price for each.
  const matrix = [...summed, ...(after.length > 0 ? after : trailing(without(before, summed), own))];
  const extraMatrices = elementsIn(lowering, without(order, matrix)) - elementsIn(lowering, among(order, use.batch));
  return Math.min(moved, extraMatrices * 300e-9);
}

function sumSeconds(lowering: Lowering, type: ElementType, order: number[], summed: readonly number[]): number {
  if (summed.length === 0) return 0;
  const count = elementsIn(lowering, order);
  const together = trailing(order, summed).length === summed.length || sameList(order.slice(0, summed.length), summed);
  return streamSeconds(type, count) * (together ? 1 : 5);
}

/** The longest end of `labels` that lies within `allowed`. */
function trailing(labels: readonly number[], allowed: readonly number[]): number[] {
  return labels.slice(labels.findLastIndex((label) => !allowed.includes(label)) + 1);
}

/** All labels of both lists, in the first one's order, and in the second's too where the two agree. */
function interleave(first: readonly number[], second: readonly number[]): number[] {
  const merged = [...first];
  let before = merged.length;
  for (const label of [...second].reverse()) {
    if (first.includes(label)) before = merged.indexOf(label);
    else merged.splice(before, 0, label);
  }
  return merged;
}

function distinct(lists: number[][]): number[][] {
  return lists.filter((list, at) => lists.findIndex((other) => sameList(other, list)) === at);
}
