import { fromBinary } from "@bufbuild/protobuf";
import { ModelProtoSchema } from "onnx-buf";
import { InferenceSession } from "onnxruntime-node";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { onnxBackend } from "../../../src/backends/onnx/index.js";
import { coreCount } from "../../../src/platform/node/threads.js";
import { expectSameTensor } from "../../support/compare.js";
import { expectRight, naiveOutputs, operandsOf, programOf } from "./programs.js";

const cpu = onnxBackend("onnx-cpu");
const create = InferenceSession.create;
const dot = (length) => programOf("i,i->", [[length], [length]], "float64");
const outer = (size, dtype = "float32") => programOf("i,j->ij", [[size], [size]], dtype);
const settled = () => new Promise((resolve) => setImmediate(resolve));

/** Each session that the test has opened, with its options and a spy on its release. */
let opened;

beforeEach(() => {
  opened = [];
  vi.spyOn(InferenceSession, "create").mockImplementation(async (model, options) => {
    const session = await create.call(InferenceSession, model, options);
    opened.push({ model, options, release: vi.spyOn(session, "release"), run: vi.spyOn(session, "run") });
    return session;
  });
});
afterEach(() => vi.restoreAllMocks());

const liveCount = () => opened.filter(({ release }) => release.mock.calls.length === 0).length;

test("one session serves every call, concurrent ones and equal programs too", async () => {
  const calls = [0, 1, 2].map((seed) => operandsOf(dot(31), seed));
  const executable = cpu.compile(dot(31));
  expect(opened.length).toBe(0);
  const results = await Promise.all(calls.map((operands) => executable.run(operands, {})));
  results.forEach(([result], at) => expectSameTensor(result, naiveOutputs(dot(31), calls[at])[0]));
  await cpu.compile(dot(31)).run(calls[0], {});
  expect(opened.length).toBe(1);
});

test("equal programs with different constants keep them apart", async () => {
  for (const seed of [0, 5]) {
    const operands = operandsOf(dot(32), seed);
    const [result] = await cpu.compile(dot(32), new Map([[1, operands[1]]])).run([operands[0]], {});
    expectSameTensor(result, naiveOutputs(dot(32), operands)[0]);
  }
  expect(opened.map(({ options }) => options.externalData.length)).toEqual([1, 1]);
});

test("dispose lets a run in flight finish, and then releases once", async () => {
  const [executable, operands] = [cpu.compile(dot(33)), operandsOf(dot(33))];
  const running = executable.run(operands, {});
  executable.dispose();
  executable.dispose();
  expectSameTensor((await running)[0], naiveOutputs(dot(33), operands)[0]);
  await settled();
  expect(opened.map(({ release }) => release.mock.calls.length)).toEqual([1]);
});

test("sessions that nobody disposes are bounded, even when all run at once, and one that left opens again", async () => {
  const all = Array.from({ length: 300 }, (_, at) => dot(100 + at));
  const executables = all.map((program) => cpu.compile(program));
  const check = async (at) => {
    const operands = operandsOf(all[at]);
    expectSameTensor((await executables[at].run(operands, {}))[0], naiveOutputs(all[at], operands)[0]);
  };
  await Promise.all(all.map((_, at) => check(at)));
  await settled();
  expect(liveCount()).toBe(256);
  await check(0);
  expect(opened.length).toBe(301);
});

test("only large graphs get a pool of threads, never more than asked, and it does not spin between runs", async () => {
  await cpu.compile(dot(34)).run(operandsOf(dot(34)), {});
  const executable = cpu.compile(outer(600));
  for (const threads of [1, 2]) await executable.run(operandsOf(outer(600)), { threads });
  expect(opened.map(({ options }) => options.intraOpNumThreads)).toEqual(coreCount() > 1 ? [1, 1, 2] : [1, 1]);
  expect(opened.at(-1).options.extra.session).toEqual({ force_spinning_stop: "1", intra_op: { allow_spinning: "0" } });
});

test("a session that fails to open is an EinpathError, and is tried again", async () => {
  vi.mocked(InferenceSession.create).mockRejectedValueOnce(new Error("bad allocation"));
  const failure = { name: "EinpathError", code: "backend", message: expect.stringContaining("bad allocation") };
  await expect(cpu.compile(dot(35)).run(operandsOf(dot(35)), {})).rejects.toMatchObject(failure);
  await expectRight(cpu, dot(35));
});

test("a cancelled call rejects with its reason", async () => {
  const controller = new AbortController();
  const running = cpu.compile(dot(36)).run(operandsOf(dot(36)), { signal: controller.signal });
  controller.abort("stop");
  await expect(running).rejects.toBe("stop");
});

test("a failure of a run is reported with the runtime's words", async () => {
  const [executable, operands] = [cpu.compile(outer(202)), operandsOf(outer(202))];
  await executable.run(operands, {});
  opened[0].run.mockRejectedValueOnce(new Error("out of memory"));
  await expect(executable.run(operands, {})).rejects.toThrow(/out of memory/);
});

/** Calls a program twice with operand 1 as a constant, and returns that. */
async function callTwice(program) {
  const operands = operandsOf(program);
  const [expected] = naiveOutputs(program, operands);
  const executable = cpu.compile(program, new Map([[1, operands[1]]]));
  for (let call = 0; call < 2; call++) expectSameTensor((await executable.run([operands[0]], {}))[0], expected);
  return operands[1];
}

test("a constant is laid out once, by a session that is then closed", async () => {
  await callTwice(
    programOf(
      "rij,ioj->ro",
      [
        [8, 9, 10],
        [9, 40, 10],
      ],
      "float32",
    ),
  );
  expect(opened.map(({ run, release }) => [run.mock.calls.length, release.mock.calls.length])).toEqual([
    [1, 1],
    [2, 0],
  ]);
  const operators = opened.map(({ model }) =>
    fromBinary(ModelProtoSchema, model).graph.node.map(({ opType }) => opType),
  );
  expect(operators.map((list) => list.includes("Transpose"))).toEqual([true, false]);
});

test("a large constant that the runtime would not pack is read where it lies", async () => {
  const constant = await callTwice(programOf("i,io->o", [[400], [400, 400]], "float64"));
  expect(opened.map(({ options }) => options.externalData)).toEqual([[]]);
  expect(Object.values(opened[0].run.mock.calls[1][0]).at(-1).data).toBe(constant.data);
});
