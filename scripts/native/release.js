// Cross-compiles the addon into prebuilds/, for the targets that are named or else for all, and checks each binary.
import { addonIn, compileAddon, onEveryCore, ROOT, run } from "./compile.js";
import { faultsOf } from "./inspect.js";
import { KERNELS, TARGETS } from "./targets.js";

const ZIG_VERSION = "0.15.2";

async function build(name) {
  const target = TARGETS[name];
  if (!target) throw new Error(`There is no target "${name}". The targets are ${Object.keys(TARGETS).join(", ")}.`);
  await compileAddon(addonIn(ROOT, name), {
    // `zig c++` would link a C++ library.
    compiler: ["zig", "cc", "-target", target.triple],
    flags: ["-fPIC", "-g0", "-Werror"],
    kernels: KERNELS[name.split("-")[1]].map((kernels) => ({ ...kernels, flags: kernels.zigFlags })),
    baseline: ["-mcpu=baseline"],
    linking: ["-mcpu=baseline", "-O2", "-s"],
    isRelease: true,
    async inspect(binary, units) {
      const faults = await faultsOf(target, binary, units);
      if (faults.length > 0) throw new Error(`The addon for ${name} is unfit: ${faults.join("; ")}.`);
    },
  });
  console.log(`prebuilds/${name}`);
}

try {
  const version = (await run("zig", "version")).trim();
  if (version !== ZIG_VERSION) throw new Error(`A release is built with zig ${ZIG_VERSION}, but this is ${version}.`);
  await run("llvm-objdump", "--version");
  await onEveryCore(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TARGETS), build);
} catch (error) {
  console.error(error.code === "ENOENT" ? `${error.path} is not on the PATH: see docs/native.md.` : error.message);
  process.exitCode = 1;
}
