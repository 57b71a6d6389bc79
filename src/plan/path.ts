import { counted, describe, EinpathError } from "../core/errors.js";
import type { Tree, TreeStep } from "./tree.js";

/** The list that a path's positions index: the live nodes, oldest first, as a Fenwick tree of their count. */
class LiveNodes {
  readonly #sums: Int32Array;
  #next = 0;
  length = 0;

  constructor(operandCount: number, stepCount: number) {
    this.#sums = new Int32Array(operandCount + stepCount + 1);
    while (this.length < operandCount) this.append();
  }

  append(): number {
    this.#change(this.#next, 1);
    return this.#next++;
  }

  remove(node: number): void {
    this.#change(node, -1);
  }

  positionOf(node: number): number {
    let position = 0;
    for (let i = node; i > 0; i -= i & -i) position += this.#sums[i];
    return position;
  }

  at(position: number): number {
    const sums = this.#sums;
    let node = 0;
    for (let stride = 1 << (31 - Math.clz32(sums.length)); stride > 0; stride >>= 1) {
      if (node + stride < sums.length && sums[node + stride] <= position) position -= sums[(node += stride)];
    }
    return node;
  }

  #change(node: number, by: number): void {
    this.length += by;
    for (let i = node + 1; i < this.#sums.length; i += i & -i) this.#sums[i] += by;
  }
}

function refuse(message: string): never {
  throw new EinpathError("path", message);
}

/** Checks a path in opt_einsum's form. A step of three or more positions is expanded left to right. */
export function treeFromPath(path: unknown, operandCount: number): Tree {
  if (!Array.isArray(path)) refuse(`A path is a list of steps, such as [[0, 1], [0, 1]], not ${describe(path)}.`);
  // numpy.einsum_path puts this word before its steps.
  const steps: unknown[] = path[0] === "einsum_path" ? path.slice(1) : path;
  const live = new LiveNodes(operandCount, operandCount + steps.length);
  const tree: TreeStep[] = [];

  for (const [index, step] of steps.entries()) {
    if (!Array.isArray(step) || step.length === 0) {
      refuse(`Step ${index} of the path must be a list of positions, such as [0, 1], not ${describe(step)}.`);
    }
    const refuseStep = (fault: string): never => refuse(`Step ${index} of the path, ${describe(step)}, ${fault}.`);
    const nodes = Array.from(step, (position) => {
      if (!Number.isInteger(position)) refuseStep(`has ${describe(position)} where a whole number belongs`);
      if (position < 0 || position >= live.length) {
        refuseStep(
          `names position ${position}, but the list then holds ${counted(live.length, "operand")}. ` +
            `Positions count from 0, and each step removes its operands and appends its result`,
        );
      }
      return live.at(position);
    });
    if (new Set(nodes).size < nodes.length) refuseStep("names a position twice");

    for (const node of nodes) live.remove(node);
    tree.push(nodes.length === 1 ? [nodes[0]] : [nodes[0], nodes[1]]);
    let result = live.append();
    for (const node of nodes.slice(2)) {
      tree.push([result, node]);
      live.remove(result);
      result = live.append();
    }
  }
  if (live.length > 1) {
    refuse(
      `The path is incomplete: after its ${counted(steps.length, "step")}, ` +
        `${counted(live.length, "operand")} of ${operandCount} are left instead of one.`,
    );
  }
  return tree.length > 0 ? tree : [[0]];
}

/** The path that `treeFromPath` turns into this tree. */
export function pathFromTree(tree: Tree, operandCount: number): number[][] {
  const live = new LiveNodes(operandCount, tree.length);
  return tree.map((step) => {
    const positions = step.map((node) => live.positionOf(node));
    for (const node of step) live.remove(node);
    live.append();
    return positions;
  });
}
