// Runs vitest, with the arguments that follow a variant's name, on another build or another processor. It works in a
// copy of the repository, so the ordinary addon stays in place. The tests need `npm run generate` and dist/.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { addonIn, compileAddon, ROOT, run } from "./compile.js";
import { KERNELS } from "./targets.js";

const quoted = (word) => `'${word.replaceAll("'", `'\\''`)}'`;

/** Each gives the addon to test, the name of its platform, and the command that stands in for Node. */
const VARIANTS = {
  /** Under AddressSanitizer and UBSan. Its "avx512" has that set's vectors and tiles, in AVX2's instructions. */
  async sanitized() {
    const file = join(ROOT, "node_modules/.cache/einpath-sanitized/einpath.node");
    const sanitizers = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
    await compileAddon(file, {
      compiler: ["clang++", ...sanitizers],
      // Optimising such code takes longer than it saves.
      flags: ["-fPIC", "-O0", "-gline-tables-only", "-Werror", "-DWIDE_ON_AVX2"],
      kernels: KERNELS.x64.map((kernels) => ({ ...kernels, flags: KERNELS.x64[0].flags })),
      linking: ["-shared-libasan", "-pthread"],
    });
    const runtime = (await run("clang++", "-print-file-name=libclang_rt.asan-x86_64.so")).trim();
    // Node leaks at exit, and V8 catches WebAssembly's stray accesses by a signal.
    const options = "detect_leaks=0:handle_segv=0:allocator_may_return_null=1:malloc_context_size=0";
    return {
      file,
      name: "linux-x64",
      node: ["env", `LD_PRELOAD=${runtime}`, `ASAN_OPTIONS=${options}`, process.execPath],
    };
  },

  /** The release's binary, under qemu. QEMU_LD_PREFIX names an arm64 system that has Node. */
  async arm64() {
    const system = process.env.QEMU_LD_PREFIX;
    if (!system) throw new Error("Set QEMU_LD_PREFIX to the root of an arm64 system that has Node.");
    const node = ["qemu-aarch64", "-cpu", "cortex-a72", join(system, "usr/bin/node")];
    return { file: addonIn(ROOT, "linux-arm64"), name: "linux-arm64", node };
  },
};

const [variant, ...args] = process.argv.slice(2);
if (!Object.hasOwn(VARIANTS, variant)) throw new Error(`Name a variant: ${Object.keys(VARIANTS).join(" or ")}.`);
const { file, name, node } = await VARIANTS[variant]();

const folder = mkdtempSync(join(tmpdir(), `einpath-${variant}-`));
try {
  const copy = join(folder, "einpath");
  mkdirSync(copy);
  for (const path of ["package.json", "vitest.config.ts", "dist", "src", "test"]) {
    cpSync(join(ROOT, path), join(copy, path), { recursive: true });
  }
  cpSync(file, addonIn(copy, name));
  symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
  if (existsSync(join(ROOT, "../shared"))) symlinkSync(join(ROOT, "../shared"), join(folder, "shared"));

  // vitest itself runs on the ordinary Node, and forks the stand-in for the tests.
  const standIn = join(folder, "node");
  writeFileSync(standIn, `#!/bin/sh\nexec ${node.map(quoted).join(" ")} "$@"\n`, { mode: 0o755 });
  const config = `process.execPath = ${JSON.stringify(standIn)};\nexport { default } from "./vitest.config.ts";\n`;
  writeFileSync(join(copy, "variant.config.ts"), config);
  const vitest = [join(ROOT, "node_modules/vitest/vitest.mjs"), "run", "--config", "variant.config.ts", ...args];
  const env = { ...process.env, EINPATH_REQUIRE_ALL: "1" };
  process.exitCode = spawnSync(process.execPath, vitest, { cwd: copy, env, stdio: "inherit" }).status ?? 1;
} finally {
  rmSync(folder, { recursive: true });
}
