// Compiled, never run: each `@ts-expect-error` must be needed, and nothing else may be an error.
import { expectTypeOf } from "vitest";
import {
  argContract,
  contract,
  contractAsync,
  contractExpression,
  contractPath,
  contractScaled,
  gradient,
  tensor,
} from "../../src/index.js";
import type { ContractOptions, DType, Operand, Sink, Source, Tensor } from "../../src/index.js";

const a = tensor([[1]], { dtype: "float32" });
const z = tensor([[1]], { dtype: "complex64" });
declare const text: string;
declare const many: Tensor<"float32">[];
declare const options: ContractOptions;
declare const unknownTensor: Tensor;
declare const operand: Operand;
// eslint-disable-next-line @typescript-eslint/no-explicit-any
declare const anything: any;
declare const file: Source;
declare const sink: Sink;

export function mistakes() {
  // @ts-expect-error: too few operands
  contract("ij,jk->ik", a);
  // @ts-expect-error: too many operands
  contract("ij,jk->ik", a, a, a);
  // @ts-expect-error: options are not an operand
  contract("ij,jk", a, { optimize: "greedy" });
  // @ts-expect-error: too many operands before the options
  contract("ij", a, a, { optimize: "greedy" });
  // @ts-expect-error: x is in no operand
  contract("ij,jk->ix", a, a);
  // @ts-expect-error: the same with a spread
  contract("ij,jk->ix", ...many);
  // @ts-expect-error: the same in words
  contract("row col -> size", a, { labels: "words" });
  // @ts-expect-error: a misspelt word, all of whose letters are in the operand
  contract("batch row -> batch rwo", a, { labels: "words" });
  // @ts-expect-error: the same for shapes
  contractPath("batch row -> batch rwo", [a], { labels: "words" });
  // @ts-expect-error: sizes has another label
  contract("ij->i(jc)", a, { sizes: { d: 3 } });
  // @ts-expect-error: an open group
  contract("(ij,j)k->ik", a, a);
  // @ts-expect-error: a group in a group
  contract("(i(jk))->ijk", a);
  // @ts-expect-error: a group that never opened
  contract("ij)", a);
  // @ts-expect-error: the same when asynchronous
  void contractAsync("ij,jk->ix", a, a);
  // @ts-expect-error: too few when asynchronous
  void contractAsync("ij,jk->ik", a);
  // @ts-expect-error: too few shapes
  contractPath("ij,jk", [[2, 3]]);
  // @ts-expect-error: too few operands for a best assignment
  argContract("i,i->", [1], { semiring: "max-plus" });
  // @ts-expect-error: too many operands for a scaled value
  contractScaled("i->", [1], [2]);
  // @ts-expect-error: too few operands for a gradient
  gradient("i,i->", [1], { wrt: [0] });
  // @ts-expect-error: an expression's output label is in no operand
  contractExpression("i->j", [[1]]);
  // @ts-expect-error: a misspelt option
  contract("ij", a, { optimise: "greedy" });
  // @ts-expect-error: a misspelt backend
  contract("ij", a, { backend: "wsam" });
  // @ts-expect-error: text is no operand
  contract(text, "1");
}

export function validCalls() {
  contractPath("ij,jk,", [[2, 3], a, []]);
  contractPath("ij,jk", many, options);
  argContract("i,i->", [1], [2], { semiring: "max-plus" });
  contractScaled("i,i", ...many);
  gradient("i,i->", [1], [2], { cotangent: 1 }).gradients[0].toArray();
  contractExpression("i,i", [[2], a], { constants: { 1: a } })([1, 2], { dtype: "float32" });
  contract("b n (h d) -> b h n d", a, { labels: "words", sizes: { h: 8 } });
  contract("h w -> h (w rgb) ()", a, { labels: "words", sizes: { rgb: 3 }, onProgress: ({ done }) => done });
  contract("hw->h(wc)", a, { sizes: { c: 3 } });
  contract("hw->h(wc)", a, options);
  contract("hw,w->h(wc)", ...many, { sizes: { c: 3 } });
  contract("b...->b(...)", a);
  contract({ inputs: [["b", ["h", "d"]]], output: ["h", [], "b", "d"] }, a, { sizes: { h: 8 } });
  gradient("i->i3", [1], { sizes: { 3: 3 } });
  contractPath("hw->hwc", [a], { sizes: { c: 3 } });
  contractExpression("h w -> h w rgb", [a], { labels: "words", sizes: { rgb: 3 } });
  contract("", 1);
  contract(",->", 1, 2n);
  contract("ij,jk", a, a, undefined);
  contract("...ij, ...jk -> ... i k", a, a, options);
  contract("ij->...ij", a);
  contract("i,j - > ij", [1], Float32Array.of(1));
  contract("𝛼×,×β\n->\t𝛼β", a, a);
  contract("batch row, batch col -> row col", a, a, { labels: "words" });
  contract("ij,jk", ...many);
  contract("ij,jk", a, ...many, { seed: 1 });
  contract("ij,jk", ...([a, a] as const));
  contract("ij,jk", anything, anything, anything);
  contract("ij,jk", operand, operand, { optimize: [[0, 1]] });
  contract("ij,jk", a, a, { optimize: ({ inputs }) => [inputs.map((_, i) => i)], onProgress: ({ done }) => done });
  contract(text, a, a, a);
  contract(anything, a, a);
  contract(`${text}->ik`, a, a, a);
  contract(`ij,${text}->x`, a, a, a);
  contract(text ? "ij,jk->ik" : "ab,bc->ac", a, a);
  contract({ inputs: [[0, "x"], ["..."]], output: [0] }, a, a);
  contract(
    "ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl,lm,mn,no,op,pq,qr,rs,st,tu,uv,vw,wx,xy,yz,zA,AB,BC,CD,DE,EF,FG,GH,HI,IJ,JK,KL,LM,MN,NO,OP,PQ,QR,RS,ST,TU,UV,VW,WX,XY,YZ,Z0,01,12,23,34,45,56,67,78,89,9α,αβ,βγ,γδ,δε,εζ,ζη,ηθ,θι,ικ,κλ,λμ,μν,νξ,ξο,οπ,πρ,ρσ,στ,τυ,υφ,φχ,χψ,ψω,ωа,аб,бв,вг,гд,де,еж,жз,зи,ий,йк,кл,лм,мн,но,оп,пр,рс,ст->aт",
    ...many,
  );
}

export function genericCallers<E extends string, T extends Tensor, Rest extends Operand[]>(
  equation: E,
  x: T,
  ...rest: Rest
): Tensor[] {
  return [
    contract(equation, x, x),
    contract("ij, jk -> ik", x, x),
    contract("ij,jk", ...rest),
    contract("ij", x, options),
  ];
}

export function genericDTypes<D extends DType, Floats extends Float32Array | Float64Array>(x: Tensor<D>, data: Floats) {
  contract("i,i", contract("i", x), x);
  contract("i,i", { data, shape: [2] }, x, options);
  void contractAsync("i,i", x, x);
  contractPath("i,i", [x, x]);
  gradient("i,i", x, x);
  // @ts-expect-error: too few operands
  contract("i,i", x);
}

export async function resultTypes() {
  expectTypeOf(contract("ij,jk", a, a).data).toEqualTypeOf<Float32Array>();
  expectTypeOf(contract(text, ...many, { seed: 1 }).dtype).toEqualTypeOf<"float32">();
  expectTypeOf(contract("ij,jk", [[1]], a).item()).toEqualTypeOf<number>();
  expectTypeOf(contract("ij,jk", [[1]], a).data).toEqualTypeOf<Float64Array>();
  expectTypeOf(contract("ij,jk", a, z).dtype).toEqualTypeOf<"complex64">();
  expectTypeOf(contract("ij,j", z, Int32Array.of(1)).dtype).toEqualTypeOf<"complex128">();
  expectTypeOf(contract("i,i", [1n], new Int16Array(1)).data).toEqualTypeOf<BigInt64Array>();
  expectTypeOf(contract("i,i", [true], [false]).item()).toEqualTypeOf<boolean>();
  expectTypeOf(contract("i", { data: new Float32Array(1), shape: [1] }).dtype).toEqualTypeOf<"float32">();
  expectTypeOf(contract("i", [1], { dtype: "int32" }).data).toEqualTypeOf<Int32Array>();
  expectTypeOf(contract("i", [1], { semiring: "or-and" }).dtype).toEqualTypeOf<DType>();
  expectTypeOf(contract("ij", a, options).dtype).toEqualTypeOf<DType>();
  expectTypeOf(contract("ij", unknownTensor).dtype).toEqualTypeOf<DType>();
  expectTypeOf(contract("ij", operand).dtype).toEqualTypeOf<DType>();
  expectTypeOf(contract("ij", anything).dtype).toEqualTypeOf<DType>();
  expectTypeOf((await contractAsync("ij,jk", a, a)).data).toEqualTypeOf<Float32Array>();
  expectTypeOf((await contractAsync("ij,jk", file, a)).shape).toEqualTypeOf<number[]>();
  expectTypeOf(await contractAsync("ij,jk", file, a, { out: sink })).toEqualTypeOf<Source>();
}

export function tensorsKeepTheDTypeOfTheirValues() {
  const matrix = tensor([1, 2, 3, 4], { shape: [2, 2] });
  expectTypeOf(contract("ij,ij->", matrix, matrix).item()).toEqualTypeOf<number>();
  expectTypeOf(tensor([[1]]).dtype).toEqualTypeOf<"float64">();
  expectTypeOf(tensor([]).dtype).toEqualTypeOf<"float64">();
  expectTypeOf(tensor([1n]).dtype).toEqualTypeOf<"int64">();
  expectTypeOf(tensor([1, { re: 0, im: 1 }]).dtype).toExtend<"float64" | "complex128">();
  expectTypeOf(tensor(new Float32Array(1)).dtype).toEqualTypeOf<"float32">();
  expectTypeOf(tensor(z).dtype).toEqualTypeOf<"complex64">();
  expectTypeOf(tensor(z, { dtype: "complex128" }).dtype).toEqualTypeOf<"complex128">();
  expectTypeOf(tensor([1], { dtype: options.dtype }).dtype).toEqualTypeOf<DType>();
  expectTypeOf(tensor(operand).dtype).toEqualTypeOf<DType>();
  expectTypeOf(tensor(anything).dtype).toEqualTypeOf<DType>();
  return <Values extends Operand>(values: Values): Tensor => contract("i,i", tensor(values), a);
}
