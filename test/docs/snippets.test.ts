// Every ```js block of the manual runs on the built package. A ```text block right after it is what it must print.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { afterAll, describe, expect, test } from "vitest";

const root = fileURLToPath(new URL("../../", import.meta.url));
const pages = ["README.md", ...readdirSync(join(root, "docs")).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith(".md"),
);
const textOf = (page) => readFileSync(join(root, page), "utf8");
const node = (file, args = [], cwd = root) => promisify(execFile)(process.execPath, [file, ...args], { cwd });

// A user's project: einpath is installed in it, and the other packages are found in the folder above.
const outer = mkdtempSync(join(tmpdir(), "einpath-docs-"));
const project = join(outer, "project");
mkdirSync(join(project, "node_modules"), { recursive: true });
symlinkSync(root, join(project, "node_modules", "einpath"), "junction");
symlinkSync(join(root, "node_modules"), join(outer, "node_modules"), "junction");
afterAll(() => rmSync(outer, { recursive: true }));

const snippets = pages.flatMap((page) =>
  [...textOf(page).matchAll(/^```js\n(.*?)^```\n(?:\n```text\n(.*?)^```)?/gms)].map(([, code, printed], index) => ({
    name: `${page} #${index + 1}`,
    code,
    printed,
  })),
);

test("the manual has snippets", () => expect(snippets.length).toBeGreaterThan(10));

test.concurrent.each(snippets)("$name prints what it says", async ({ code, printed }) => {
  const folder = mkdtempSync(join(project, "snippet-"));
  writeFileSync(join(folder, "snippet.mjs"), code);
  const { stdout } = await node("snippet.mjs", [], folder);
  expect(stdout).toBe(printed ?? "");
});

test.each(pages)("the links of %s lead somewhere", (page) => {
  const prose = textOf(page)
    .replace(/^```.*?^```/gms, "")
    .replace(/`[^`\n]*`/g, "");
  for (const [, path, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const target = readFileSync(path ? join(root, dirname(page), path) : join(root, page), "utf8");
    const anchors = [...target.matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
    if (anchor) expect(anchors).toContain(anchor);
  }
});

describe("each example agrees with its independent answer, or else it fails", () => {
  test.each([
    "tour",
    "viterbi",
    "bayesian-network",
    "independent-set",
    "ising",
    "decoder",
    "coupled-cluster",
    "graph-layers --nodes 3000 --max-memory-mb 1",
  ])("%s", async (command) => {
    const [name, ...flags] = command.split(" ");
    expect((await node(`examples/${name}.js`, flags)).stdout).not.toBe("");
  });
});
