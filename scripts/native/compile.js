// Compiles and links the addon. Beside each binary is a stamp that says which sources and commands made it.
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
const [, VERSION] = /ABI_VERSION = (\d+)/.exec(readFileSync(join(SOURCES, "abi.ts"), "utf8"));

const FLAGS = `-std=c++17 -O2 -fno-exceptions -fno-rtti -fvisibility=hidden -ffp-contract=fast -fno-strict-aliasing
  -DNAPI_VERSION=8 -Wall -Wextra -Wshadow -Wno-psabi`.split(/\s+/);

const filesIn = (folder) =>
  readdirSync(join(SOURCES, folder))
    .sort()
    .map((name) => join(folder, name));

const digestOf = (parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");

const SOURCES_DIGEST = digestOf([
  JSON.stringify([VERSION, FLAGS]),
  readFileSync(new URL("targets.js", import.meta.url)),
  ...[...filesIn("simd"), ...filesIn("addon")].map((name) => readFileSync(join(SOURCES, name))),
]);

export const addonIn = (root, name) => join(root, "prebuilds", name, "einpath.node");

/** Undefined unless the binary is there, and came from the sources as they are now. */
export function stampOf(file) {
  if (!existsSync(file) || !existsSync(`${file}.json`)) return undefined;
  const stamp = JSON.parse(readFileSync(`${file}.json`, "utf8"));
  return stamp.sources === SOURCES_DIGEST ? stamp : undefined;
}

/** What a command prints. Its warnings are passed on. */
export async function run(command, ...args) {
  const { stdout, stderr } = await promisify(execFile)(command, args, { cwd: SOURCES, maxBuffer: 2 ** 30 });
  process.stderr.write(stderr);
  return stdout;
}

/** Calls `work` on each item, as many at once as there are cores. After a failure, it lets the others end. */
export async function onEveryCore(items, work) {
  const queue = items.values();
  const takeNext = async () => {
    for (const item of queue) await work(item);
  };
  for (const { reason } of await Promise.allSettled(Array.from({ length: availableParallelism() }, takeNext))) {
    if (reason) throw reason;
  }
}

/**
 * Builds `file`, unless the same sources and commands already have. `compiler` is a command with its first arguments,
 * and `kernels` a list of { name, bytes, flags }. `flags` is for all code, and `baseline` for the code that must run on
 * any processor. `inspect` sees the binary and its objects before the binary is put in place, and may throw.
 */
export async function compileAddon(file, { inspect, ...recipe }) {
  const { compiler, kernels, flags = [], baseline = [], linking = [], isRelease = false } = recipe;
  const commands = digestOf([JSON.stringify(recipe)]);
  if (stampOf(file)?.commands === commands) return;

  // An addon from older sources must not outlive a failed build.
  for (const old of [file, `${file}.json`]) rmSync(old, { force: true });
  mkdirSync(dirname(file), { recursive: true });
  const folder = mkdtempSync(`${file}-`);
  const units = [
    ...kernels.map(({ name, bytes, flags }) => ({
      kernels: name,
      args: [...flags, `-DKERNELS=${name}`, `-DVECTOR_BYTES=${bytes}`, "simd/kernels.cpp"],
    })),
    ...filesIn("addon")
      .filter((name) => name.endsWith(".cpp"))
      .map((name) => ({ args: [...baseline, `-DABI_VERSION=${VERSION}`, "-isystem", headers.include_dir, name] })),
  ].map((unit, index) => ({ ...unit, object: join(folder, `${index}.o`) }));
  try {
    await onEveryCore(units, ({ args, object }) => run(...compiler, ...FLAGS, ...flags, ...args, "-c", "-o", object));
    const binary = join(folder, "einpath.node");
    await run(...compiler, "-shared", ...units.map(({ object }) => object), ...linking, "-o", binary);
    await inspect?.(binary, units);
    renameSync(binary, file);
    writeFileSync(`${file}.json`, JSON.stringify({ sources: SOURCES_DIGEST, commands, isRelease }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
