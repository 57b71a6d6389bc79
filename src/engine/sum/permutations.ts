// Terms that are one product with its result's axes in several orders. X − Xᵀ + Y − Yᵀ is Z − Zᵀ, with Z = X + Y.
import { file, spellProduct, UNIT, type Term } from "./terms.js";

/** A result with its axes in another order, as for `transpose`, times a coefficient. */
export interface Image {
  readonly axes: readonly number[];
  readonly coefficient: number;
}

/** Its value is the sum of the images of the sum of the terms. */
export interface Family {
  readonly terms: Term[];
  readonly images: readonly Image[];
  /** The images that may stand in for a term without changing that value. Their coefficients are ±1. */
  readonly symmetries: readonly Image[];
}

/** Trying each of a product's images as the first takes time that grows with their square. */
const MOST_TRIED = 144;

interface Occurrence {
  readonly term: Term;
  /** Of the product as it is spelt. */
  readonly axes: readonly number[];
}

export function familiesOf(terms: readonly Term[]): Family[] {
  const byProduct = new Map<string, Occurrence[]>();
  for (const term of terms) {
    const { key, labels } = spellProduct(term);
    file(byProduct, key, { term, axes: term.output.map((label) => labels.indexOf(label)) });
  }
  const families = new Map<string, Family>();
  for (const occurrences of byProduct.values()) {
    // A coefficient can move inside only if all have it, since no division is exact.
    const size = Math.abs(occurrences[0].term.coefficient);
    const isCommon = occurrences.every(({ term }) => Math.abs(term.coefficient) === size);
    const views = occurrences.slice(0, occurrences.length > MOST_TRIED ? 1 : undefined).map((first) => {
      const images = occurrences.map(({ term, axes }) => ({
        axes: axes.map((axis) => first.axes.indexOf(axis)),
        coefficient: isCommon ? term.coefficient / first.term.coefficient : term.coefficient,
      }));
      const spelt = images.map(({ axes, coefficient }) => `${axes}*${coefficient}`);
      return { term: first.term, images, key: spelt.sort().join(" ") };
    });
    const { term, images, key } = views.reduce((least, view) => (view.key < least.key ? view : least));
    if (!families.has(key)) {
      const symmetries = images
        .filter((_, at) => views[at]?.key === key)
        .map(({ axes, coefficient }) => ({ axes, coefficient: isCommon ? coefficient : UNIT }));
      families.set(key, { terms: [], images, symmetries });
    }
    families.get(key)!.terms.push(isCommon ? term : { ...term, coefficient: UNIT });
  }
  return [...families.values()];
}

/** Either the term's coefficient or the image's is ±1. */
export function imageOf(term: Term, { axes, coefficient }: Image): Term {
  return { ...term, output: axes.map((axis) => term.output[axis]), coefficient: coefficient * term.coefficient };
}
