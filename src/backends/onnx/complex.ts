// Complex numbers on real operators. A term's real and imaginary parts lie along one more label, `part`.
import type { Edge } from "./graph.js";
import { permute } from "./permute.js";
import { plainFactor, type ProductFactor, type Factoring } from "./product.js";
import { foldHalves, slice } from "./reduce.js";
import { among, around, divisorBetween, elementsIn, newLabel, without, type Lowering, type OnnxTerm } from "./term.js";

/**
 * a × b is re(a) × b + im(a) × ib: a real product that sums over the parts of a, with b and ib stacked.
 * It takes four real multiplications, as BLIS's 1m method does, and only the smaller operand is copied.
 */
export function complexFactoring(lowering: Lowering, part: number): Factoring {
  const stack = newLabel(lowering, 2);
  return (larger, smaller) => {
    const labels = larger.labels.map((label) => (label === part ? stack : label));
    return [plainFactor(lowering, { edge: larger.edge, labels }), stackedFactor(lowering, smaller, part, stack)];
  };
}

function stackedFactor(lowering: Lowering, term: OnnxTerm, part: number, stack: number): ProductFactor {
  const { graph } = lowering;
  const plain = plainFactor(lowering, term);
  return {
    labels: [...without(term.labels, [part]), stack, part],
    constant: plain.constant,
    seconds: (order) => {
      // Concat copies one run of the labels after `stack` at a time.
      const runs = plain.constant ? 0 : elementsIn(lowering, order.slice(0, order.indexOf(stack) + 1));
      return plain.seconds(without(order, [stack])) + runs * 4e-9;
    },
    arrange: (order) => {
      const arranged = permute(lowering, term, without(order, [stack]));
      const axis = order.indexOf(stack);
      const halves = [arranged, timesI(lowering, arranged, part)].map((half) => around(lowering, half, axis, axis));
      const [outer, , inner] = halves[0].dims!;
      return graph.apply("Concat", halves, [outer, 2, inner], { axis: 1 });
    },
  };
}

/** Swaps the parts and negates one. A product with a table of 0 and ±1 would turn infinities into NaN. */
function timesI(lowering: Lowering, term: OnnxTerm, part: number): OnnxTerm {
  const { graph } = lowering;
  const axis = term.labels.indexOf(part);
  const source = around(lowering, term, axis, axis + 1);
  const swapped = graph.apply("Gather", [source, graph.list([1, 0])], source.dims!, { axis: 1 });
  const [outer, , inner] = source.dims!;
  // Broadcasting is slow along a short last axis, so there the signs are written out many times over.
  const repeats = inner < 16 ? divisorBetween(outer, 1, 64)! : 1;
  const [width, rest] = inner < 16 ? [2 * inner * repeats, 1] : [2, inner];
  const signs = Array.from({ length: width }, (_, at) => (Math.floor((at * rest) / inner) % 2 === 0 ? -1 : 1));
  const [dims, signDims] = rest === 1 ? [[outer / repeats, width], [width]] : [source.dims!, [2, 1]];
  const edge = graph.apply("Mul", [graph.view(swapped, dims), graph.literal(source.type, signDims, signs)], dims);
  return { edge, labels: term.labels };
}

/** The product of the entries along every label but `kept`, which includes `part`. */
export function complexProduct(lowering: Lowering, term: OnnxTerm, kept: readonly number[], part: number): OnnxTerm {
  const { graph } = lowering;
  const reduced = without(term.labels, kept);
  if (reduced.length === 0) return term;
  const rest = without(among(term.labels, kept), [part]);
  const planar = around(lowering, permute(lowering, term, [part, ...reduced, ...rest]), 1, 1 + reduced.length);
  const edge = foldHalves(graph, planar, (a, b) => {
    const [[reA, imA], [reB, imB]] = [a, b].map((both) => [0, 1].map((at) => slice(graph, both, 0, at, at + 1)));
    const apply = (op: string, x: Edge, y: Edge): Edge => graph.apply(op, [x, y], reA.dims!);
    const re = apply("Sub", apply("Mul", reA, reB), apply("Mul", imA, imB));
    const im = apply("Add", apply("Mul", reA, imB), apply("Mul", imA, reB));
    return graph.apply("Concat", [re, im], a.dims!, { axis: 0 });
  });
  return { edge, labels: [part, ...rest] };
}
