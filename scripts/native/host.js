// Builds the addon for this machine, with the system's compiler. Without one, the package runs on WebAssembly.
import { rmSync } from "node:fs";
import { addonIn, compileAddon, ROOT, stampOf } from "./compile.js";
import { hostName, KERNELS, TARGETS } from "./targets.js";

const isWindows = process.platform === "win32";
const compiler = (process.env.CXX?.trim() || (isWindows ? "clang++" : "c++")).split(/\s+/);
const LINKING = { linux: ["-pthread", "-ldl", "-Wl,--as-needed", "-s"], win32: ["-static"] };

// `npm pack` runs this too. It must ship no binary of older sources, and must keep those of a release, which run on
// older systems than this one.
for (const file of Object.keys(TARGETS).map((name) => addonIn(ROOT, name))) {
  if (!stampOf(file)) rmSync(file, { force: true });
}
const file = addonIn(ROOT, hostName());
try {
  const kernels = KERNELS[process.arch];
  if (!kernels) throw new Error(`there are no kernels for ${process.arch}`);
  const recipe = { compiler, kernels, flags: isWindows ? [] : ["-fPIC"], linking: LINKING[process.platform] };
  if (!stampOf(file)?.isRelease) await compileAddon(file, recipe);
} catch (error) {
  const reason = error.code === "ENOENT" ? `there is no C++ compiler called ${compiler[0]}` : error.message;
  console.warn(`einpath will run on WebAssembly, as its native kernels were not built: ${reason}`);
  if (process.env.EINPATH_REQUIRE_ALL === "1") process.exit(1);
}
