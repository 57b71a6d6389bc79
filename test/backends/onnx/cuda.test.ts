// The graphs that CUDA would get, checked against its limits and run on the CPU.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import fc from "fast-check";
import { ModelProtoSchema } from "onnx-buf";
import { InferenceSession } from "onnxruntime-node";
import { expect, onTestFinished, test } from "vitest";
import { CPU, CUDA } from "../../../src/backends/onnx/devices.js";
import { encodeModel } from "../../../src/backends/onnx/encode.js";
import { resultData } from "../../../src/backends/onnx/executable.js";
import { onnxBackend } from "../../../src/backends/onnx/index.js";
import { lowerForOnnx } from "../../../src/backends/onnx/lower.js";
import { installedCpu, openSession, sessionOptions } from "../../../src/backends/onnx/runtime.js";
import { labelsOf } from "../../../src/program/program.js";
import { expectRight, programOf, programs } from "./programs.js";
import { expectReduced, reductions } from "./reductions.js";

const ARITHMETIC = /MatMul|Reduce|Mul|Add|Sub/;

const cudaGraphsOnCpu = {
  compile: (program, constants) => ({
    async run(inputs) {
      const graph = lowerForOnnx(
        program,
        { ...CUDA, transposedProducts: (await installedCpu()).transposedProducts },
        constants,
      );
      for (const { op, inputs, output } of graph.nodes) {
        for (const { dims } of [...inputs, output]) expect(dims.length, op).toBeLessThanOrEqual(8);
        // CUDA does add integers, which the offsets of a diagonal need.
        if (ARITHMETIC.test(op) && !(op === "Add" && output.constant)) expect(output.type, op).toMatch(/^float/);
      }
      const session = await openSession(graph, CPU, 1);
      const arrays = await session.run(inputs.map(({ data }) => data)).finally(session.release);
      const shapeOf = (value) => labelsOf(program, value).map((label) => program.sizes[label]);
      const { dtype, outputs } = program;
      return arrays.map((data, at) => ({ data: resultData(data, dtype), shape: shapeOf(outputs[at]), dtype }));
    },
  }),
};

const reversal = programOf("abcdefghijkl,l->kjihgfedcba", [Array(12).fill(2), [2]], "float32");

test("contractions of many axes stay within 8 axes and float arithmetic", async () => {
  await expectRight(cudaGraphsOnCpu, reversal);
  const wide = programs({ dtypes: CUDA.dtypes, sizes: [2], labelCount: 13 });
  await fc.assert(
    fc.asyncProperty(wide, (program) => expectRight(cudaGraphsOnCpu, program)),
    { numRuns: 60 },
  );
});

test("so do reductions", async () => {
  const wide = reductions(CUDA.dtypes, { sizes: [2], maxRank: 12 });
  await fc.assert(
    fc.asyncProperty(wide, (reduction) => expectReduced(cudaGraphsOnCpu, reduction)),
    { numRuns: 60 },
  );
});

test("the runtime's optimiser does not join the Transposes again", async () => {
  const folder = mkdtempSync(join(tmpdir(), "einpath-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const optimizedModelFilePath = join(folder, "model.onnx");
  const graph = lowerForOnnx(reversal, CUDA);
  const options = { ...sessionOptions(graph, CPU, 1), optimizedModelFilePath };
  await (await InferenceSession.create(encodeModel(graph), options)).release();

  const { node } = fromBinary(ModelProtoSchema, readFileSync(optimizedModelFilePath)).graph;
  const ranks = node.filter(({ opType }) => opType === "Transpose").map(({ attribute }) => attribute[0].ints.length);
  expect(ranks.length).toBeGreaterThan(1);
  expect(Math.max(...ranks)).toBeLessThanOrEqual(8);
});

test.each([
  ["onnx-cuda", "int32"],
  ["onnx-cuda", "int64"],
  ["onnx-webgpu", "int32"],
  ["onnx-webgpu", "float64"],
  ["onnx-webgpu", "complex128"],
])("%s refuses %s before anything runs", (name, dtype) => {
  expect(() => onnxBackend(name).compile(programOf("i,i->", [[2], [2]], dtype))).toThrow(
    expect.objectContaining({ code: "unsupported", message: expect.stringContaining(`cannot compute in ${dtype}`) }),
  );
});
