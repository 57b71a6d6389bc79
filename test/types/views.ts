// Compiled, never run: each `@ts-expect-error` must be needed, and nothing else may be an error.
import { expectTypeOf } from "vitest";
import { conj, contract, subarray, tensor, type Tensor, type View } from "../../src/index.js";
import { readNpy, readNpz, readSafetensors } from "../../src/io/index.js";

const a = tensor([[1]], { dtype: "float32" });

export function viewsKeepTheirDType() {
  expectTypeOf(subarray(a, [null, [0, null, 2]])).toEqualTypeOf<View<"float32">>();
  expectTypeOf(conj(subarray(tensor(a, { dtype: "complex64" }), [0]))).toEqualTypeOf<View<"complex64">>();
  expectTypeOf(contract("i,i->", subarray(a, [0]), conj(new Float32Array(1))).dtype).toEqualTypeOf<"float32">();
  contract("ij->ij", a, { out: subarray(a, []), accumulate: true });
  // @ts-expect-error A slice is not text.
  subarray(a, ["0:1"]);
}

export async function filesGiveOperands(files: string[]) {
  expectTypeOf(await Promise.all(files.map(readNpy))).toEqualTypeOf<Tensor[]>();
  expectTypeOf((await readNpz("a.npz")).get("a")).toEqualTypeOf<Tensor | undefined>();
  const weights = (await readSafetensors("a.safetensors")).get("w")!;
  contract("ij,jk->ik", subarray(weights, [[0, 2]]), await readNpy("a.npy", { widen: false }));
}
