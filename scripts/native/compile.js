// Compiles and links the addon, unless the file that is there came from the same sources and commands.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import headers from "node-api-headers";

export const ROOT = fileURLToPath(new URL("../../", import.meta.url));
const SOURCES = join(ROOT, "src/kernels/native");

const FLAGS =
  `-std=c++17 -O2 -fPIC -fno-exceptions -fno-rtti -fvisibility=hidden -ffp-contract=fast -fno-strict-aliasing
  -DNAPI_VERSION=8 -Wall -Wextra -Wshadow -Wno-psabi`.split(/\s+/);

const filesIn = (folder) =>
  readdirSync(join(SOURCES, folder))
    .sort()
    .map((name) => join(folder, name));

/**
 * `compiler` and `linker` are commands with their first arguments. `kernels` is a list of { name, bytes, flags }, and
 * `baseline` has the flags for the code that must run on any processor.
 */
export async function compileAddon({ file, compiler, linker, kernels, baseline = [] }) {
  const [, version] = /ABI_VERSION = (\d+)/.exec(readFileSync(join(SOURCES, "abi.ts"), "utf8"));
  const units = [
    ...kernels.map(({ name, bytes, flags }) => [
      ...flags,
      `-DKERNELS=${name}`,
      `-DVECTOR_BYTES=${bytes}`,
      "simd/kernels.cpp",
    ]),
    ...filesIn("addon")
      .filter((name) => name.endsWith(".cpp"))
      .map((name) => [...baseline, `-DABI_VERSION=${version}`, "-isystem", headers.include_dir, name]),
  ];
  const hash = createHash("sha256").update(JSON.stringify([FLAGS, compiler, linker, units]));
  for (const name of [...filesIn("simd"), ...filesIn("addon")]) hash.update(readFileSync(join(SOURCES, name)));
  const [digest, stamp] = [hash.digest("hex"), `${file}.sha256`];
  if (existsSync(file) && existsSync(stamp) && readFileSync(stamp, "utf8") === digest) return;

  // An addon from older sources must not outlive a failed build.
  rmSync(file, { force: true });
  mkdirSync(dirname(file), { recursive: true });
  const folder = mkdtempSync(`${file}-`);
  const run = async ([command, ...args]) => {
    const { stderr } = await promisify(execFile)(command, args, { cwd: SOURCES, maxBuffer: 2 ** 26 });
    process.stderr.write(stderr);
  };
  try {
    const objects = units.map((_, index) => join(folder, `${index}.o`));
    const queue = units.entries();
    const compileNext = async () => {
      for (const [index, unit] of queue) await run([...compiler, ...FLAGS, ...unit, "-c", "-o", objects[index]]);
    };
    const outcomes = await Promise.allSettled(Array.from({ length: availableParallelism() }, compileNext));
    for (const { reason } of outcomes) if (reason) throw reason;
    await run([...linker, "-shared", ...objects, "-o", join(folder, "einpath.node")]);
    renameSync(join(folder, "einpath.node"), file);
    writeFileSync(stamp, digest);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
