import { Tensor as TransformersTensor } from "@huggingface/transformers";
import { numpy as jnp, jit } from "@jax-js/jax";
import "@tensorflow/tfjs-backend-cpu";
import * as tf from "@tensorflow/tfjs-core";
import fc from "fast-check";
import * as math from "mathjs";
import ndarray from "ndarray";
import * as np from "numpy-ts";
import { Tensor as OrtTensor } from "onnxruntime-node";
import { describe, expect, test, vi } from "vitest";
import { contract, contractAsync, EinpathError, tensor } from "../../src/index.js";
import { foreignShape } from "../../src/operands/foreign.js";

tf.env().set("PROD", true);

const FLAT = [1, 2, 3, 4, 5, 6];
const NESTED = [FLAT.slice(0, 3), FLAT.slice(3)];
const hasFloat16 = "Float16Array" in globalThis;

function expectRead(operand, dtype, values) {
  const result = contract("...", operand);
  expect([result.dtype, result.toArray()]).toEqual([dtype, values]);
}

function expectRefusal(operand, message) {
  const call = () => contract(",...", 1, operand, {});
  expect(call).toThrow(EinpathError);
  expect(call).toThrow(/^Operand 1/);
  expect(call).toThrow(message);
}

describe.each([
  ["mathjs", () => math.matrix(NESTED), (a) => a.toArray()],
  ["onnxruntime", () => new OrtTensor("float32", FLAT, [2, 3]), (a) => [...a.data]],
  ["transformers.js", () => new TransformersTensor("float32", Float32Array.from(FLAT), [2, 3]), (a) => a.tolist()],
  ["scijs", () => ndarray(Float64Array.from(FLAT), [2, 3]), (a) => [...a.data]],
  ["TensorFlow.js", () => tf.tensor(NESTED), (a) => a.arraySync()],
  ["numpy-ts", () => np.array(NESTED), (a) => a.toArray()],
  ["jax-js", () => jnp.array(NESTED), (a) => a.ref.js()],
])("an array of %s", (_, make, valuesOf) => {
  test("contracts in any position, and is neither changed, freed nor shared with the result", async () => {
    const a = make();
    expect(contract("ij,ij", a, a).item()).toBe(91);
    expect((await contractAsync("j,ij->i", [1, 10, 100], a)).toArray()).toEqual([321, 654]);
    contract("ij->ij", a).data.fill(0);
    tensor(a).data.fill(0);
    expect(valuesOf(a).flat()).toEqual(FLAT);
  });

  test("gives its shape", () => expect(foreignShape(make())).toEqual([2, 3]));

  test("is refused once it has lost its methods", () => {
    const copy = { ...make() };
    // What is left of a scijs array is a valid { data, shape, stride, offset }.
    if (copy.stride) expectRead(copy, "float64", NESTED);
    else if (!copy.ort_tensor) expectRefusal(copy, /is an? .*object/);
    else expectRefusal(structuredClone(copy), /is an object/);
  });
});

test("nothing else has a foreign shape", () => {
  for (const value of [null, undefined, 3, [2, 3], { shape: [2] }, { dims: [2] }, tensor([1])]) {
    expect(foreignShape(value)).toBeUndefined();
  }
});

test("look-alikes are refused", () => {
  const data = Float32Array.from(FLAT);
  expectRefusal({ data, dims: [2, 3], type: "float32", location: "cpu" }, /keys data, dims/);
  expectRefusal({ data, shape: [2, 2], strides: [1, 2], storage: { offset: 1 }, dtype: "float32" }, /"strides"/);
  expectRefusal({ data: () => data, dataSync: () => data, shape: [6], dtype: "float32" }, /must be a typed array/);
  expectRefusal({ isMatrix: true, isDenseMatrix: true, _data: NESTED, _size: [2, 3] }, /keys isMatrix/);
  expectRefusal(math.matrix(NESTED).toJSON(), /keys mathjs/);
  expectRefusal(tf.buffer([2, 3], "float32", data), /TensorBuffer/);
  expectRefusal(
    Object.assign(math.matrix(NESTED), { _size: [3, 2] }),
    "has shape [3, 2], but its entries have shape [2, 3]",
  );
});

describe("mathjs", () => {
  test("Complex entries, bigints and empty axes", () => {
    expectRead(math.matrix([math.complex(1, 2), 3]), "complex128", [
      { re: 1, im: 2 },
      { re: 3, im: 0 },
    ]);
    expectRead(math.matrix([2n ** 60n + 1n]), "int64", [2n ** 60n + 1n]);
    expect(contract("ijk->kj", math.zeros(0, 3, 2)).shape).toEqual([2, 3]);
  });

  test("exact entries are not rounded", () => {
    expectRefusal(math.matrix([1, math.fraction(1, 3)]), /Fraction at \[1\]/);
    expectRefusal(math.matrix([math.bignumber(1)]), /at \[0\]/);
  });
});

describe.each([
  ["onnxruntime", (...args) => new OrtTensor(...args)],
  ["transformers.js", (...args) => new TransformersTensor(new OrtTensor(...args))],
])("%s", (_, make) => {
  test("dtypes", () => {
    expectRead(make("float16", Uint16Array.of(0x3e00, 0xc000), [2]), "float32", [1.5, -2]);
    expectRead(make("uint16", Uint16Array.of(0x3e00), [1]), "int32", [0x3e00]);
    expectRead(make("bool", [true, false], [2]), "bool", [true, false]);
    expectRead(make("int64", [-5n], []), "int64", -5n);
    expectRefusal(make("string", ["1"], [1]), 'dtype "string"');
    expectRefusal(make("uint64", [1n], [1]), 'dtype "uint64"');
    expectRefusal(make("int4", Uint8Array.of(0x7f), [1]), 'dtype "int4"');
  });

  test("a disposed tensor is refused", () => {
    const a = make("float32", [1], [1]);
    a.dispose();
    expectRefusal(a, /disposed/);
  });
});

test("a tensor on a GPU has a shape, and is refused until it is downloaded", async () => {
  const download = async () => Float32Array.from(FLAT);
  const a = OrtTensor.fromGpuBuffer({}, { dataType: "float32", dims: [2, 3], download });
  for (const operand of [a, new TransformersTensor(a)]) {
    expect(foreignShape(operand)).toEqual([2, 3]);
    expectRefusal(operand, /getData/);
  }
  await a.getData();
  expectRead(a, "float32", NESTED);
});

test("transformers.js views", () => {
  const a = new TransformersTensor("int32", Int32Array.from(FLAT), [2, 3]);
  for (const view of [a[1], a.view(3, 2), a.transpose(1, 0), a.unsqueeze_(0)]) expectRead(view, "int32", view.tolist());
});

const steps = fc.array(fc.constantFrom(1, 2, -1, -2), { minLength: 3, maxLength: 3 });
const starts = fc.array(fc.nat(2), { minLength: 3, maxLength: 3 });
const orders = fc.shuffledSubarray([0, 1, 2], { minLength: 3 });

describe("scijs ndarray", () => {
  const counting = Array.from({ length: 60 }, (_, i) => i);
  const stores = [counting, Int16Array.from(counting), Buffer.from(counting), { get: (i) => i, length: 60 }];
  const listOf = (a) => (a.dimension ? Array.from({ length: a.shape[0] }, (_, i) => listOf(a.pick(i))) : a.get());

  test("any view of any store reads as its own get does", () => {
    fc.assert(
      fc.property(fc.constantFrom(...stores), steps, starts, orders, (store, step, start, order) => {
        const corner = ndarray(store, [3, 4, 5]).lo(...start);
        const view = corner.step(...step).transpose(...order);
        for (const a of [view, view.pick(0), view.pick(0, 0, 0)]) expect(tensor(a).toArray()).toEqual(listOf(a));
      }),
    );
  });

  test("a nil view is not its parent's first element", () => {
    expectRefusal(ndarray(FLAT).pick(2).pick(), /nil ndarray/);
  });
});

describe("TensorFlow.js", () => {
  test("views and dtypes", () => {
    expectRead(tf.slice(tf.tensor(NESTED, [2, 3], "int32"), [1, 0]), "int32", [[4, 5, 6]]);
    expectRead(tf.variable(tf.reshape(tf.tensor(FLAT), [2, 3])), "float32", NESTED);
    expectRead(tf.tensor([true, false]), "bool", [true, false]);
    expectRead(tf.complex(1, 2), "complex64", { re: 1, im: 2 });
    expectRefusal(tf.tensor(["1"]), 'dtype "string"');
  });

  test("no tensor is made or freed, and a disposed one is refused", () => {
    const a = tf.complex([1], [2]);
    const { numTensors } = tf.memory();
    contract("i", a);
    expect(tf.memory().numTensors).toBe(numTensors);
    a.dispose();
    expectRefusal(a, /disposed/);
  });
});

describe("numpy-ts", () => {
  const dtypes = ["float64", "float32", "float16", "int8", "uint16", "int64", "bool", "complex64", "complex128"];
  const plain = (x) => (Array.isArray(x) ? x.map(plain) : typeof x === "object" ? [x.re, x.im] : Number(x));

  test("any view of any dtype reads as its own toArray does", () => {
    fc.assert(
      fc.property(fc.constantFrom(...dtypes), steps, starts, orders, (dtype, step, start, order) => {
        const values = dtype.startsWith("complex")
          ? np.multiply(np.arange(60), np.array([new np.Complex(1, -2)]))
          : np.arange(60);
        const base = values.astype(dtype).reshape(3, 4, 5);
        const view = np.transpose(base.slice(...start.map((from, axis) => `${from}::${step[axis]}`)), order);
        for (const a of [view, base.slice(`${start[0]}`)])
          expect(plain(tensor(a).toArray())).toEqual(plain(a.toArray()));
      }),
    );
  });

  test("broadcast views, bool and uint64", () => {
    expectRead(np.broadcast_to(np.array([7]), [3]), "float64", [7, 7, 7]);
    expectRead(np.array([1, 0], "bool"), "bool", [true, false]);
    expectRefusal(np.array([1], "uint64"), 'dtype "uint64"');
  });

  test("its memory may be reused while an asynchronous call waits", async () => {
    const a = np.array(FLAT);
    const sum = contractAsync("i,i", a, a, { backend: "onnx-cpu" });
    a.dispose();
    a.data.fill(0);
    expect((await sum).item()).toBe(91);
  });
});

describe("jax-js", () => {
  test("views, lazy arrays and dtypes keep their one reference", () => {
    const cases = [
      [jnp.array(NESTED).transpose().slice(1), "float32", [2, 5]],
      [jnp.arange(3), "int32", [0, 1, 2]],
      [jnp.ones([2]).add(1), "float32", [2, 2]],
      [jnp.array([true, false, true]), "bool", [true, false, true]],
      [jnp.array([2 ** 32 - 1], { dtype: jnp.uint32 }), "int64", [2n ** 32n - 1n]],
    ];
    for (const [a, dtype, values] of cases) {
      expectRead(a, dtype, values);
      expect(a.refCount).toBe(1);
    }
  });

  // jax-js has no float16 without Float16Array, which came with Node 24.
  test.runIf(hasFloat16)("float16", () => expectRead(jnp.array([1.5], { dtype: jnp.float16 }), "float32", [1.5]));

  test("a failed read gives its reference back", () => {
    const a = jnp.array(FLAT);
    vi.spyOn(a, "dataSync").mockImplementation(() => {
      throw new Error("device lost");
    });
    expectRefusal(a, /device lost/);
    expect(a.refCount).toBe(1);
  });

  test("a freed array and a tracer are refused", () => {
    const a = jnp.array(FLAT);
    a.dispose();
    expectRefusal(a, /freed/);
    expect(() => jit((x) => contract("i", x))(jnp.array(FLAT))).toThrow(/Operand 0 is a JaxprTracer/);
  });
});

test("a TensorFlow.js cast has its new dtype, whatever storage it kept", () => {
  const dtypes = ["bool", "int32", "float32"];
  for (const from of dtypes) {
    for (const to of dtypes) {
      expectRead(tf.cast(tf.tensor1d([1, 0], from), to), to, to === "bool" ? [true, false] : [1, 0]);
    }
  }
  expect(contract("i->", tf.cast(tf.tensor1d([1, 2], "int32"), "float32")).data).toEqual(Float32Array.of(3));
});

test("a view of a plain list is judged by the entries that it reaches", () => {
  expect(contract("i->", ndarray([1, 2, undefined]).hi(2)).item()).toBe(3);
  expectRead(ndarray([1n, "x", 2n, [0.5], 3n]).step(-2), "int64", [3n, 2n, 1n]);
  expectRead(ndarray([null, 1]).hi(0), "float64", []);
  expectRead({ data: [null, true, 7], shape: [1], offset: 1 }, "bool", [true]);
  expectRead({ data: [null, null, 1, 2], shape: [], offset: 1, dtype: "complex64" }, "complex64", { re: 1, im: 2 });
  expectRefusal(ndarray([null, 1, undefined]).lo(1), "undefined at [2]");
  expectRefusal(ndarray([1, 2], [3]), "reaches elements 0 to 2");
});
