// Finds and opens the addon. Nothing here names a file in a way that a bundler would follow.
import { existsSync, readFileSync } from "node:fs";
import nodeModule from "node:module";
import { dirname, join } from "node:path";
import { messageOf } from "../../core/errors.js";

/** A file from which einpath's package can be found: this one, or the bundle that holds it. */
export function ownFile(): string | undefined {
  try {
    // A bundler that writes CommonJS leaves `import.meta` empty, and says nothing of that inside a `try`.
    // `__filename` would bring in tsup's shim, which throws in such a bundle.
    return import.meta.url ?? module.filename;
  } catch {
    return undefined;
  }
}

/** musl's loader may be installed beside glibc's, so only what is in this process tells. */
function usesMusl(): boolean {
  try {
    return readFileSync("/proc/self/maps", "latin1").includes("ld-musl");
  } catch {
    // Node's permission model hides /proc. A report needs no permission, but is slow to make.
    return !(process.report.getReport() as { header: { glibcVersionRuntime?: string } }).header.glibcVersionRuntime;
  }
}

/** The folder of `prebuilds` for this machine. scripts/native/targets.js has the same names. */
function platformName(): string {
  return `${process.platform}-${process.arch}${process.platform === "linux" && usesMusl() ? "-musl" : ""}`;
}

/** Throws the reason if there is none. */
export function addonFile(): string {
  let root: string;
  try {
    const { resolve } = Reflect.apply(nodeModule.createRequire, undefined, [ownFile()]) as NodeJS.Require;
    root = dirname(resolve(["einpath", "package.json"].join("/")));
  } catch (cause) {
    throw new Error("the addon is in einpath's package, which is not installed beside this bundle.", { cause });
  }
  const name = platformName();
  const file = join(root, "prebuilds", name, "einpath.node");
  if (existsSync(file)) return file;
  throw new Error(
    `this copy of einpath has no addon for ${name}. Building one takes a C++ compiler: see docs/native.md.`,
  );
}

export function openAddon(file: string): unknown {
  const addon = { exports: {} };
  try {
    process.dlopen(addon, file);
  } catch (cause) {
    throw new Error(`the addon failed to load: ${messageOf(cause)}`, { cause });
  }
  return addon.exports;
}
