// The tree in the files that OMEinsumContractionOrders' writejson makes. A leaf is {"isleaf": true, "tensorindex"},
// which counts operands from 1, and any other node is {"isleaf": false, "args", "eins"}.
import { counted, describe, EinpathError } from "../core/errors.js";
import type { Tree, TreeStep } from "../plan/tree.js";

interface Nested {
  readonly isleaf?: unknown;
  readonly tensorindex?: unknown;
  readonly args?: unknown;
}

export function isNestedEinsum(tree: unknown): boolean {
  return "isleaf" in Object(tree) || "args" in Object(tree);
}

/** The steps of a nested einsum. Their labels follow from the network, so each node's "eins" is not read. */
export function treeFromNested(root: unknown, operandCount: number): Tree {
  const refuse = (fault: string): never => {
    throw new EinpathError("path", `The "tree" ${fault}.`);
  };
  const unused = new Set(Array(operandCount).keys());
  const steps: TreeStep[] = [];
  const add = (step: TreeStep): number => operandCount + steps.push(step) - 1;

  // A tree can be as deep as it has operands, so the walk keeps a stack of its own.
  const pending: { node: Nested | null; isEntered?: boolean }[] = [{ node: root as Nested }];
  const results: number[] = [];
  while (pending.length > 0) {
    const { node, isEntered } = pending.pop()!;
    const { isleaf, tensorindex, args } = node ?? {};
    if (isleaf === true) {
      const operand = typeof tensorindex === "number" ? tensorindex - 1 : NaN;
      if (!(Number.isInteger(operand) && operand >= 0 && operand < operandCount)) {
        refuse(`has the "tensorindex" ${describe(tensorindex)}, where a number from 1 to ${operandCount} belongs`);
      }
      if (!unused.delete(operand)) refuse(`has the "tensorindex" ${tensorindex} twice`);
      results.push(operand);
    } else if (!Array.isArray(args) || args.length === 0) {
      refuse(`has a node that is not a leaf and has no "args": ${describe(node)}`);
    } else if (isEntered) {
      const made = results.splice(-args.length);
      results.push(made.length === 1 ? add([made[0]]) : made.reduce((left, right) => add([left, right])));
    } else {
      pending.push({ node, isEntered: true });
      for (const arg of args.toReversed()) pending.push({ node: arg });
    }
  }
  if (unused.size > 0) {
    refuse(`leaves out ${counted(unused.size, "input")}, the first with the "tensorindex" ${[...unused][0] + 1}`);
  }
  return steps.length > 0 ? steps : [[0]];
}
