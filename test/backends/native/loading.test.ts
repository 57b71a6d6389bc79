// Wherever the addon cannot be had, everything runs on WebAssembly, and listBackends says why.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { promisify } from "node:util";
import * as esbuild from "esbuild";
import * as vite from "vite";
import { describe, expect, test } from "vitest";
import { addonFile } from "../../../src/platform/node/native.js";
import { scratchDirectory } from "../../io/support.js";
import { hasNative } from "../../support/backends.js";
import { IMPORTS, ON_NATIVE, onWasm, printedBy, PROBE, REQUIRES, root } from "./child.js";

const probe = (options = {}, flags = []) => printedBy([...flags, "--eval", REQUIRES + PROBE], options);

/** A copy of some of the repository, with no addon. */
function copyOf(...paths) {
  const folder = scratchDirectory();
  for (const path of ["package.json", ...paths]) cpSync(join(root, path), join(folder, path), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"), "junction");
  return folder;
}

describe.runIf(hasNative)("EINPATH_NATIVE", () => {
  const withValue = (EINPATH_NATIVE) => probe({ variables: { EINPATH_NATIVE } });
  const [own, foreign] = process.arch === "x64" ? ["avx2", "neon"] : ["neon", "avx2"];

  test("may be empty", async () => expect(await withValue("")).toEqual(ON_NATIVE));
  test("chooses the kernels", async () => expect(await withValue(own)).toEqual({ ...ON_NATIVE, detail: own }));
  test("turns them off", async () => expect(await withValue("off")).toEqual(onWasm("EINPATH_NATIVE is off")));
  test.each([foreign, "./other.node"])("is told of the choices when it is %s", async (value) =>
    expect(await withValue(value)).toEqual(onWasm(`is "${value}", but the choices here are off, `)),
  );
});

describe.runIf(hasNative)("the addon", () => {
  test("is done without if it is damaged", async () => {
    const cwd = copyOf("dist");
    const file = join(cwd, relative(root, addonFile()));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, "This is no library.");
    expect(await probe({ cwd })).toEqual(onWasm("the addon failed to load"));
  });

  test("is done without if there was no compiler, and the build succeeds", async () => {
    const cwd = copyOf("dist", "scripts/native", "src/kernels/native");
    const stale = join(cwd, "prebuilds/darwin-arm64/einpath.node");
    mkdirSync(dirname(stale), { recursive: true });
    writeFileSync(stale, "From older sources.");
    const build = (EINPATH_REQUIRE_ALL) => {
      const env = { ...process.env, CXX: "no-such-compiler", EINPATH_REQUIRE_ALL };
      return promisify(execFile)(process.execPath, ["scripts/native/host.js"], { cwd, env });
    };
    expect((await build("")).stderr).toContain("there is no C++ compiler called no-such-compiler");
    expect(existsSync(stale)).toBe(false);
    expect(await probe({ cwd })).toEqual(onWasm("Building one takes a C++ compiler"));
    await expect(build("1")).rejects.toMatchObject({ code: 1 });
  });

  test("is done without under --no-addons", async () =>
    expect(await probe({}, ["--no-addons"])).toEqual(onWasm("addons is disabled")));

  const permission = process.allowedNodeEnvironmentFlags.has("--permission") ? "permission" : "experimental-permission";
  const confined = [`--${permission}`, `--allow-fs-read=${root}*`, "--no-warnings"];
  test("needs only --allow-addons under the permission model", async () => {
    expect(await probe({}, confined)).toEqual(onWasm("addons is disabled"));
    expect(await probe({}, [...confined, "--allow-addons"])).toEqual(ON_NATIVE);
  });

  test("works in realms like Jest's, each of which loads it again and gets arrays of its own", async () => {
    const stdin = { contents: `${IMPORTS} globalThis.einpath = { contract, contractAsync };`, resolveDir: root };
    const { outputFiles } = await esbuild.build({ stdin, bundle: true, platform: "node", write: false });
    const bundle = join(scratchDirectory(), "bundle.cjs");
    writeFileSync(bundle, outputFiles[0].text);
    const inside = `(async () => {
      const ones = { data: new Float32Array(200 * 200).fill(1), shape: [200, 200] };
      const args = ["ij,jk->ik", ones, ones, { backend: "native" }];
      const results = [einpath.contract(...args), await einpath.contractAsync(...args)];
      return results.every(({ data }) => data instanceof Float32Array && data.every((sum) => sum === 200));
    })()`;
    const code = `const source = fs.readFileSync(${JSON.stringify(bundle)}, "utf8") + ${JSON.stringify(inside)};
      const scope = { process, require, Buffer, URL, TextDecoder, atob, performance, setTimeout, clearTimeout };
      const run = () => vm.runInNewContext(source, { ...scope, module: { filename: path.resolve("test.js") } });
      Promise.all([run(), run(), run()]).then((answers) => console.log(JSON.stringify(answers)));`;
    expect(await printedBy(["--eval", code])).toEqual([true, true, true]);
  });
});

/** Each bundles a file with all that it imports, and gives the warnings. */
const BUNDLERS = {
  async esbuild(input, outfile, format) {
    const options = { entryPoints: [input], outfile, format, bundle: true, platform: "node", logLevel: "silent" };
    return (await esbuild.build(options)).warnings.map(({ text }) => text);
  },
  async Vite(input, outfile, format) {
    const warnings = [];
    const warn = (message) => warnings.push(message);
    const output = { format, entryFileNames: relative(dirname(outfile), outfile) };
    await vite.build({
      root: dirname(input),
      configFile: false,
      logLevel: "warn",
      customLogger: { ...vite.createLogger("silent"), warn, warnOnce: warn },
      ssr: { noExternal: true },
      build: { ssr: input, outDir: dirname(outfile), rollupOptions: { output } },
    });
    return warnings;
  },
};

describe.runIf(hasNative).each(Object.keys(BUNDLERS))("a bundle for Node by %s", (bundler) => {
  test.each([
    ["esm", "app.mjs"],
    ["cjs", "app.cjs"],
  ])("as %s comes with no warning, and uses the addon if einpath is installed beside it", async (format, name) => {
    const [project, elsewhere] = [scratchDirectory(), scratchDirectory()];
    mkdirSync(join(project, "node_modules"));
    symlinkSync(root, join(project, "node_modules/einpath"), "junction");
    writeFileSync(join(project, "main.mjs"), IMPORTS + PROBE);
    expect(await BUNDLERS[bundler](join(project, "main.mjs"), join(project, "out", name), format)).toEqual([]);
    expect(await printedBy([join(project, "out", name)], { cwd: elsewhere })).toEqual(ON_NATIVE);

    cpSync(join(project, "out"), elsewhere, { recursive: true });
    expect(await printedBy([join(elsewhere, name)], { cwd: project })).toEqual(onWasm("not installed beside"));
  });
});

test("the browser build holds none of the native backend", () => {
  const textOf = (folder) =>
    readdirSync(join(root, folder))
      .filter((name) => name.endsWith("js"))
      .map((name) => readFileSync(join(root, folder, name), "utf8"))
      .join();
  const [node, browser] = [textOf("dist"), textOf("dist/browser")];
  for (const sign of ["dlopen", "EINPATH_NATIVE", "// src/backends/native/", "// src/kernels/native/"]) {
    expect([sign, node.includes(sign), browser.includes(sign)]).toEqual([sign, true, false]);
  }
});
