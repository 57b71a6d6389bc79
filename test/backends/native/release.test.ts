// Needs `npm run build:native` and qemu, on x64 Linux: set EINPATH_TEST_RELEASE=1 to run it.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { addonIn } from "../../../scripts/native/compile.js";
import { faultsOf } from "../../../scripts/native/inspect.js";
import { TARGETS } from "../../../scripts/native/targets.js";
import { ON_NATIVE, onWasm, PROBE, REQUIRES, root } from "./child.js";

const names = Object.keys(TARGETS);
const run = async (command, ...args) => {
  const env = { ...process.env, EINPATH_NATIVE: "" };
  return (await promisify(execFile)(command, args, { cwd: root, env })).stdout;
};

describe.runIf(process.env.EINPATH_TEST_RELEASE === "1")("a release", () => {
  test("is packed whole, and the build that packing runs replaces none of it", async () => {
    const contents = () => names.map((name) => readFileSync(addonIn(root, name), "base64"));
    const before = contents();
    await run(process.execPath, "scripts/native/host.js");
    expect(contents().map((text, at) => text === before[at])).toEqual(Array(6).fill(true));

    const [{ files }] = Object.values(JSON.parse(await run("npm", "pack", "--dry-run", "--json", "--ignore-scripts")));
    const packed = files.map(({ path }) => path).filter((path) => path.startsWith("prebuilds"));
    expect(packed.toSorted()).toEqual(names.map((name) => `prebuilds/${name}/einpath.node`).toSorted());
  });

  test.concurrent.each([
    ["Nehalem", onWasm("this processor lacks AVX2")],
    ["Haswell", { ...ON_NATIVE, detail: "avx2" }],
  ])("contracts on a %s processor", async (processor, expected) => {
    const printed = await run("qemu-x86_64", "-cpu", processor, process.execPath, "--eval", REQUIRES + PROBE);
    expect(JSON.parse(printed)).toEqual(expected);
  });

  test.each(names)("has a binary for %s that would pass for no other", async (name) => {
    for (const other of names) {
      const faults = await faultsOf(TARGETS[other], addonIn(root, name), []);
      expect([other, faults.length === 0]).toEqual([other, other === name]);
    }
  });

  test("would not be built with misplaced instructions, or a need for newer libraries", async () => {
    const [x64, arm64] = [addonIn(root, "linux-x64"), addonIn(root, "linux-arm64")];
    const faultsWith = (unit) => faultsOf(TARGETS["linux-x64"], x64, [unit]);
    expect(await faultsWith({ args: ["pool.cpp"], object: x64 })).toEqual(["pool.cpp uses AVX"]);
    expect(await faultsWith({ kernels: "avx2", object: x64 })).toContain("the avx2 kernels use AVX-512");
    expect((await faultsWith({ kernels: "avx512", object: arm64 })).join()).toContain("widest registers");
    const ofNode = (await faultsOf(TARGETS["linux-x64"], process.execPath, [])).join();
    for (const fault of ["it needs libstdc++", "it needs glibc 2."]) expect(ofNode).toContain(fault);
  });
});
