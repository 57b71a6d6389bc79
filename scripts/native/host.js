// Builds the addon for this machine, with the system's compiler. Without one, the package runs on WebAssembly.
import { join } from "node:path";
import { compileAddon, ROOT } from "./compile.js";
import { hostName, KERNELS } from "./targets.js";

const compiler = (process.env.CXX || "c++").split(/\s+/);
const LIBRARIES = { linux: ["-pthread", "-ldl", "-Wl,--as-needed", "-s"], win32: ["-static"] };

try {
  if (!KERNELS[process.arch]) throw new Error(`there are no kernels for ${process.arch}`);
  await compileAddon({
    file: join(ROOT, "prebuilds", hostName(), "einpath.node"),
    compiler,
    linker: [...compiler, ...(LIBRARIES[process.platform] ?? [])],
    kernels: KERNELS[process.arch],
  });
} catch (error) {
  const reason = error.code === "ENOENT" ? `there is no C++ compiler called ${compiler[0]}` : error.message;
  console.warn(`einpath will run on WebAssembly, as its native kernels were not built: ${reason}`);
  if (process.env.EINPATH_REQUIRE_ALL) process.exit(1);
}
