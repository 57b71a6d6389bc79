// Joins a sum's equations to their operands' shapes.
import { formatShape, sameList, type Shape } from "../../core/dense.js";
import { EinpathError } from "../../core/errors.js";
import { quote, type Sizes } from "../../parser/equation.js";
import { bindGrouped } from "../../parser/groups.js";
import { parse } from "../../parser/parse.js";
import { resultShape } from "../grouping.js";
import { inTerm, type SumRequest } from "./request.js";
import type { Term } from "./terms.js";

/** An equation whose axes are not its labels. It is contracted by itself, and its term reads the result. */
export interface Grouped {
  readonly equation: unknown;
  readonly options: { readonly sizes?: Sizes };
  readonly values: readonly number[];
  readonly shape: Shape;
}

/** The results of grouped equations are the values that follow the operands. */
export function bindTerms(request: SumRequest): { terms: Term[]; grouped: Map<number, Grouped> } {
  const { operands, options } = request;
  const given = Object.entries(options.sizes ?? {}).filter(([, size]) => size !== undefined);
  const unused = new Set(given.map(([label]) => label));
  const grouped = new Map<number, Grouped>();
  const numbers = new Map<string, number>();
  let first: Shape | undefined;

  const terms = request.terms.map(({ equation, values, coefficient }, index): Term => {
    const parsed = inTerm(index, () => parse(equation, options.labels === "words", options.sizes));
    const written = new Set([...parsed.inputs, parsed.output].flatMap(({ labels }) => labels.map(String)));
    for (const label of written) unused.delete(label);
    const sizes = options.sizes && Object.fromEntries(given.filter(([label]) => written.has(label)));
    const shapes = values.map((value) => operands[value].shape);
    const bound = inTerm(index, () => bindGrouped(parsed, shapes, sizes));
    const shape = resultShape(bound);
    if (!sameList(shape, (first ??= shape))) {
      throw new EinpathError(
        "shape",
        `Term ${index} has a result of shape ${formatShape(shape)}, but that of term 0 is ${formatShape(first)}.`,
      );
    }
    if (!bound.grouping) {
      const factors = bound.network.inputs.map((labels, at) => ({ value: values[at], labels }));
      return { factors, output: bound.network.output, sizes: bound.network.sizes, coefficient };
    }
    const key = JSON.stringify([parsed, values]);
    if (!numbers.has(key)) {
      numbers.set(key, operands.length + numbers.size);
      // The plan outlives the call, and the caller may change an equation's lists.
      grouped.set(numbers.get(key)!, { equation: structuredClone(equation), options: { sizes }, values, shape });
    }
    const labels = [...shape.keys()];
    return { factors: [{ value: numbers.get(key)!, labels }], output: labels, sizes: shape, coefficient };
  });
  for (const label of unused) {
    throw new EinpathError("option", `Option sizes has ${quote(label)}, which is no label of any term.`);
  }
  return { terms, grouped };
}
