// Bundles the thread that runs chunks into a string, so that it starts from any bundle, with no file to find.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import "./wasm.js";

const source = new URL("../../src/", import.meta.url);

const { outputFiles } = await build({
  stdin: {
    contents: `import { parentPort } from "node:worker_threads";
      import { serveBatches } from "./chunks/thread-server.js";
      serveBatches(parentPort);`,
    resolveDir: fileURLToPath(source),
  },
  bundle: true,
  minify: true,
  write: false,
  charset: "utf8",
  platform: "node",
  format: "cjs",
  target: "node20",
  // Evaluated code would look for packages in the working directory, so it is given a file and a `require` of our own.
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "anchor" },
  banner: { js: `((anchor) => ((require) => {` },
  footer: {
    js: `})(anchor ? require("node:module").createRequire(anchor) : require))(require("node:worker_threads").workerData)`,
  },
});

writeFileSync(
  new URL("platform/node/chunk-thread.generated.ts", source),
  `export const SOURCE: string = ${JSON.stringify(outputFiles[0].text)};\n`,
);
