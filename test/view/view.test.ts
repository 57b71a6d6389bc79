import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { contractPath } from "../../src/index.js";
import * as view from "../../src/view/index.js";
import { hasSharedData, sharedPath } from "../support/shared-data.js";
import { AWKWARD_LABELS, chainOf } from "./plans.js";

const { planToHtml, planToSvg } = view;
const three = contractPath("ij,jk,kl->il", [
  [2, 50],
  [50, 50],
  [50, 900],
]);

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const figuresOf = (svg) => matches(svg, /class="figure">(.*?)</g);

/** The dots, in the order of their steps. */
function dotsOf(svg) {
  const pattern = /<circle cx="(.*?)" cy=".*?" r="(.*?)" class="heat(\d).*?" data-step="(\d+)"><title>(.*?)</gs;
  return [...svg.matchAll(pattern)]
    .map(([, x, r, heat, step, title]) => ({ x: +x, r: +r, heat: +heat, step: +step, title }))
    .sort((a, b) => a.step - b.step);
}

/** XML's rules, for a document with no comments, CDATA or empty-element tags. Every coordinate must be finite. */
function expectWellFormed(svg) {
  expect(svg).toMatch(/^[\n\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
  const open = [];
  const rest = svg.replace(/<(\/?)(\w+)((?: [\w-]+="[^"<&]*")*)>/g, (_, closes, name, attributes) => {
    if (/NaN|Infinity|undefined|(width|height| r)="-/.test(attributes)) throw new Error(`Bad number in${attributes}`);
    if (!closes) open.push(name);
    else if (open.pop() !== name) throw new Error(`Stray </${name}>`);
    return "";
  });
  expect(open).toEqual([]);
  expect(rest).not.toMatch(/[<>]|&(?!(amp|lt|gt|quot);)|NaN|Infinity/);
}

test("the entry point exports just its documented names", () => {
  expect(Object.keys(view).sort()).toEqual(["planToHtml", "planToSvg"]);
});

test("a picture has the plan's totals, and a dot for each step that is sized and coloured by cost", () => {
  const svg = planToSvg(three);
  expectWellFormed(svg);
  expect(figuresOf(svg)).toEqual(["95,000", "1,800", "1,900"]);
  const [cheap, dear] = dotsOf(svg);
  expect(cheap.title).toContain("Result: ik (2×50)\nMultiply-adds: 5,000, 5.3% of all");
  for (const key of ["x", "r", "heat"]) expect(dear[key]).toBeGreaterThan(cheap[key]);
  expect(planToHtml(three)).toContain(svg);
});

test.each([
  [9_999_999, "9,999,999"],
  [10_000_000, "1e7"],
  [99_980_000, "1e8"],
  [1_615_040_000, "1.62e9"],
  [1_614_960_000, "1.61e9"],
  [1e15, "1e15"],
])("a count of %d is shown as %s", (count, shown) => {
  expect(figuresOf(planToSvg(contractPath("i->", [[count]])))[0]).toBe(shown);
});

test("a plan, its JSON and the text of that draw the same", () => {
  expect(planToSvg(three.toJSON())).toBe(planToSvg(three));
  expect(planToHtml(`\ufeff${JSON.stringify(three)}`)).toBe(planToHtml(three));
});

test.each([[undefined], ["ij,jk"], [[[0, 1]]], [{ ...three.toJSON(), sizes: [2] }]])("%j is refused", (given) => {
  expect(() => planToSvg(given)).toThrow(expect.objectContaining({ name: "EinpathError", code: "path" }));
});

test("sliced labels are marked, and no others", () => {
  const svg = planToSvg(readFileSync(new URL("../fixtures/plan-v1.json", import.meta.url), "utf8"));
  expect(new Set(matches(svg, /class="sliced">(.*?)</g))).toEqual(new Set(["l", "9"]));
  expect(figuresOf(svg)).toEqual(["360", "5", "7", "9"]);
  expect(planToSvg(three)).not.toMatch(/class="(sliced|link cut)"/);
});

test("a sparse operand's saving is shown", () => {
  const plan = contractPath("ij,jk->ik", [{ shape: [100, 100], storedEntries: 50 }, [100, 7]]);
  expect(figuresOf(planToSvg(plan))[0]).toBe("350");
  expect(dotsOf(planToSvg(plan))[0].title).toContain("Multiply-adds: 350, 100.0% of all");
});

test("any small plan draws, with the figures of the plan", () => {
  const terms = fc.array(fc.array(fc.nat(5), { maxLength: 3 }), { minLength: 1, maxLength: 40, size: "max" });
  const sizes = fc.array(fc.nat(4), { minLength: 6, maxLength: 6 });
  const limits = fc.constantFrom(undefined, 2);
  fc.assert(
    fc.property(terms, sizes, limits, (inputs, sizeOf, maxIntermediateSize) => {
      const shapes = inputs.map((term) => term.map((label) => sizeOf[label]));
      const plan = contractPath({ inputs }, shapes, { optimize: "greedy", maxIntermediateSize });
      const svg = planToSvg(plan);
      const shown = (count) => count.toLocaleString("en-US");
      expectWellFormed(svg);
      expect(figuresOf(svg).slice(0, 3)).toEqual([plan.cost, plan.largestIntermediate, plan.peakSize].map(shown));
      expect(dotsOf(svg).map(({ title }) => /Multiply-adds: (\d+(,\d+)*)/.exec(title)[1])).toEqual(
        plan.steps.map(({ cost }) => shown(cost)),
      );
    }),
  );
});

test("labels stay text", () => {
  const svg = planToSvg(chainOf(AWKWARD_LABELS, { maxIntermediateSize: 1 }));
  expectWellFormed(svg);
  expect(svg).toContain("&lt;img src=x onerror=ran=1&gt;");
  expect(svg).toContain("\\u{d800}");
  expect(svg.length).toBeLessThan(40_000);
  const unit = fc.nat(0xffff).map((code) => String.fromCharCode(code));
  const labels = fc.uniqueArray(fc.string({ unit, minLength: 1 }), { minLength: 2 });
  fc.assert(fc.property(labels, (names) => expectWellFormed(planToSvg(chainOf(names)))));
});

test("counts past 1e308 are drawn, and so is the little that is alive after them", () => {
  const labels = [...Array(40).keys()];
  const inputs = [...labels.map((label) => [label]), labels, [40]];
  const shapes = inputs.map((term) => term.map((label) => (label < 40 ? 1e9 : 7)));
  const path = [...labels.map((step) => [0, step === 0 ? 1 : 41 - step]), [0, 1]];
  const svg = planToSvg(contractPath({ inputs, output: [40] }, shapes, { optimize: path }));
  expectWellFormed(svg);
  expect(figuresOf(svg)).toEqual(["2e360", "1e360", "1e360"]);
  expect(dotsOf(svg).at(-1).title).toContain("7 made, 8 alive");
});

test("a chain of 100,000 operands draws small, with its dearest step", () => {
  const count = 100_000;
  const names = [...Array(count + 1).keys()];
  const svg = planToSvg({
    ...three.toJSON(),
    inputs: names.slice(1).map((label) => [label - 1, label]),
    output: [0, count],
    sizes: names.map((label) => (label === 54_321 ? 1000 : label === 54_322 ? 3 : 2)),
    names,
    path: names.slice(2).map((_, step) => [0, step === 0 ? 1 : count - step - 1]),
  });
  expectWellFormed(svg);
  expect(svg.length).toBeLessThan(200_000);
  expect(dotsOf(svg).reduce((a, b) => (b.r > a.r ? b : a)).title).toMatch(/^Step 54,321\n.*Multiply-adds: 6,000,/s);
});

describe.skipIf(!hasSharedData)("a circuit of 3,369 tensors", () => {
  test("has every step, in order from left to right", () => {
    const { inputs, output, size_dict } = JSON.parse(
      readFileSync(sharedPath("networks/sycamore_53_20_0.json"), "utf8"),
    );
    const shapes = inputs.map((term) => term.map((label) => size_dict[label]));
    const plan = contractPath({ inputs, output }, shapes, { optimize: "greedy" });
    const svg = planToSvg({ ...plan.toJSON(), sliced: [700, 900] });
    expectWellFormed(svg);
    const xs = dotsOf(svg).map(({ x }) => x);
    expect(xs).toHaveLength(plan.steps.length);
    expect(xs).toEqual(xs.toSorted((a, b) => a - b));
  });
});
