// The built package, as other loaders and bundlers see it.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { compileFunction, createContext, runInContext } from "node:vm";
import { build } from "esbuild";
import ts from "typescript";
import { expect, test } from "vitest";
import manifest from "../../package.json";

const root = fileURLToPath(new URL("../../", import.meta.url));
const entries = Object.entries(manifest.exports).filter(([, target]) => typeof target === "object");
const specifierOf = (entry) => `einpath${entry.slice(1)}`;

/** The file that a loader with these conditions takes. */
function resolve(target, conditions) {
  if (typeof target === "string") return join(root, target);
  return resolve(target[Object.keys(target).find((key) => [...conditions, "default"].includes(key))], conditions);
}

/** A realm of its own, in which all JavaScript loads as CommonJS and native code stays outside, as in Jest. */
function sandbox() {
  const context = createContext({ process, Buffer, URL, TextDecoder, TextEncoder, atob, performance, setImmediate });
  const modules = new Map();
  function load(filename) {
    if (!/\.c?js$/.test(filename) || isBuiltin(filename)) return createRequire(import.meta.url)(filename);
    if (!modules.has(filename)) {
      const module = { exports: {} };
      modules.set(filename, module);
      const require = (name) => load(createRequire(filename).resolve(name));
      const scope = { module, exports: module.exports, require, __filename: filename, __dirname: dirname(filename) };
      const options = { parsingContext: context, filename };
      compileFunction(readFileSync(filename, "utf8"), Object.keys(scope), options)(...Object.values(scope));
    }
    return modules.get(filename).exports;
  }
  return { load, global: (name) => runInContext(name, context) };
}

test("with the conditions of Jest's jsdom, every entry point is CommonJS", () => {
  const { load } = sandbox();
  const loaded = entries.map(([, target]) => load(resolve(target, ["browser", "require"])));
  for (const module of loaded) expect(Object.keys(module)).not.toEqual([]);
  expect(loaded[0].contract("i,i", [1, 2], [3, 4], { backend: "wasm" }).item()).toBe(11);
});

test("ONNX Runtime works in a sandbox, gives arrays of the sandbox, and leaves it as it was", async () => {
  const { load, global } = sandbox();
  const { contractAsync } = load(resolve(manifest.exports["."], ["node", "require"]));
  for (const name of ["Float32Array", "Float64Array", "Int32Array", "BigInt64Array"]) {
    const operand = global(name).from([1, 2], name === "BigInt64Array" ? BigInt : Number);
    const calls = ["i,i->", "i,j->"].map((equation) =>
      contractAsync(equation, operand, operand, { backend: "onnx-cpu" }),
    );
    const [{ data }, outer] = await Promise.all(calls);
    expect([data.constructor === global(name), Number(data[0]), Number(outer.item())]).toEqual([true, 5, 9]);
    // The sandbox's other code sees no change.
    expect(new globalThis[name](1) instanceof global(name)).toBe(false);
  }
});

// Without require(esm), which came in Node 20.19, both forms load the CommonJS build.
const flagLists = process.features.require_module ? [[], ["--no-experimental-require-module"]] : [[]];
test.each(flagLists.flatMap((flags) => ["module", "commonjs"].map((type) => [type, flags])))(
  "a default import, which tsc allows, works as a %s with flags %j",
  async (type, flags) => {
    const source = entries.map(
      ([entry], at) => `import whole${at} from "${specifierOf(entry)}";
        console.log(Object.values(whole${at}).some((value) => typeof value === "function"));`,
    );
    const module = type === "module" ? ts.ModuleKind.ESNext : ts.ModuleKind.CommonJS;
    const code = ts.transpile(source.join("\n"), { module, esModuleInterop: true });
    const args = [...flags, `--input-type=${type}`, "--eval", code];
    const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: root });
    expect(stdout).toBe("true\n".repeat(entries.length));
  },
);

test.each(["browser", "node"])("esbuild bundles every entry point for %s with no warning", async (platform) => {
  const usable = entries.filter(([, target]) => platform === "node" || target.browser);
  const { warnings } = await build({
    stdin: { contents: usable.map(([entry]) => `export * from "${specifierOf(entry)}";`).join(""), resolveDir: root },
    external: Object.keys(manifest.peerDependencies),
    platform,
    format: "esm",
    bundle: true,
    write: false,
    logLevel: "silent",
  });
  expect(warnings.map(({ text }) => text)).toEqual([]);
});
