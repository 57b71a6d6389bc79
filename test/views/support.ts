import { ARRAYS, elementCount, isComplex, type Plain } from "../support/naive.js";

/** The bits of -2 to 2. */
const BITS = { float16: [0xc000, 0xbc00, 0, 0x3c00, 0x4000], bfloat16: [0xc000, 0xbf80, 0, 0x3f80, 0x4000] };
const INTEGERS = { int8: Int8Array, uint8: Uint8Array, int16: Int16Array, uint16: Uint16Array };

/** The same values, which lie from -2 to 2, in a narrow type. */
export function narrowed({ data, shape }: Plain, dtype: string) {
  const stored = BITS[dtype] ? Uint16Array.from(data, (x) => BITS[dtype][x + 2]) : INTEGERS[dtype].from(data);
  return { data: stored, shape, dtype };
}

/** The same elements among sevens, with the axes in some order and direction, and gaps between them. */
export function scattered({ data, shape, dtype }, seed: number) {
  let state = seed;
  const below = (limit) => Math.floor(((state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32) * limit);
  const order = shape.reduce((axes, _, axis) => axes.toSpliced(below(axes.length + 1), 0, axis), []);
  const stride = [];
  let [span, offset] = [1 + below(2), below(3)];
  for (const axis of order) {
    stride[axis] = below(4) ? span : -span;
    if (stride[axis] < 0) offset += span * Math.max(0, shape[axis] - 1);
    span *= Math.max(1, shape[axis]) + below(2);
  }
  const parts = isComplex(dtype) ? 2 : 1;
  const buffer = new data.constructor((span + 3) * parts).fill(dtype === "int64" ? 7n : 7);
  for (let element = 0; element < elementCount(shape); element++) {
    let [at, rest] = [offset, element];
    for (let axis = shape.length - 1; axis >= 0; rest = Math.floor(rest / shape[axis--])) {
      at += (rest % shape[axis]) * stride[axis];
    }
    for (let part = 0; part < parts; part++) buffer[at * parts + part] = data[element * parts + part];
  }
  return { data: buffer, shape, dtype, stride, offset };
}

export function conjugated(tensor: Plain): Plain {
  return isComplex(tensor.dtype) ? { ...tensor, data: tensor.data.map((x, at) => (at % 2 ? 0 - x : x)) } : tensor;
}

export function combined(a: Plain, b: Plain, add = (x, y) => x + y): Plain {
  const data = ARRAYS[a.dtype].from(a.data, (x, at) => (a.dtype === "bool" ? x | b.data[at] : add(x, b.data[at])));
  return { ...a, data };
}
