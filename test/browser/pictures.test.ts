import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { contractPath } from "../../src/index.js";
import { planToHtml, planToSvg } from "../../src/view/index.js";
import { AWKWARD_LABELS, chainOf } from "../view/plans.js";
import { hasChromium, isInView, PHONE, useBrowser, useFolder } from "./harness.js";

const three = contractPath("ij,jk,kl->il", [
  [2, 50],
  [50, 50],
  [50, 900],
]);
const awkward = chainOf(AWKWARD_LABELS, { maxIntermediateSize: 1 });

describe.skipIf(!hasChromium)("a saved picture", () => {
  const open = useBrowser();
  const folder = useFolder();

  function saved(name, text) {
    writeFileSync(join(folder, name), text);
    return pathToFileURL(join(folder, name)).href;
  }

  test("shows a step's details on hover and from the keyboard", async () => {
    const { page, complaints } = await open(saved("three.html", planToHtml(three)));
    const card = page.locator("#card");
    expect(await card.isVisible()).toBe(false);
    await page.hover("circle[data-step='1']");
    expect(await card.innerText()).toMatch(/^Step 2\s+Operand 2\s+kl \(50×900\).*90,000, 94.7% of all.*1,900 alive$/s);
    await page.hover("rect[data-step='0']");
    expect(await card.innerText()).toMatch(/^Step 1\s/);
    expect(await page.locator(".lit").evaluateAll((lit) => lit.map((mark) => mark.dataset.step))).toEqual(["0", "0"]);
    await page.press("svg", "ArrowRight");
    expect(await card.innerText()).toMatch(/^Step 2\s/);
    await page.press("svg", "Escape");
    expect(await card.isVisible()).toBe(false);
    expect(complaints).toEqual([]);
  });

  test("follows the light or dark setting", async () => {
    const { page } = await open(saved("three.svg", planToSvg(three)));
    const brightness = (selector) => page.$eval(selector, (node) => Number(/\d+/.exec(getComputedStyle(node).fill)[0]));
    expect((await brightness(".page")) - (await brightness(".title"))).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: "dark" });
    expect((await brightness(".page")) - (await brightness(".title"))).toBeLessThan(-200);
  });

  test.each([
    ["svg", planToSvg],
    ["html", planToHtml],
  ])("as %s keeps labels as text, and asks for nothing", async (extension, draw) => {
    const url = saved(`awkward.${extension}`, draw(awkward));
    // Without the page's own policy, which would hide a label that had become markup.
    const { page, complaints, requests } = await open(url, { bypassCSP: true });
    let seen = await page.evaluate(() => document.documentElement.textContent);
    for (let step = 0; extension === "html" && step < awkward.steps.length; step++) {
      await page.press("svg", "ArrowRight");
      seen += await page.textContent("#card");
      expect(await page.locator("#card :not(b, i, span)").count()).toBe(0);
    }
    expect(seen).toContain("<img src=x onerror=ran=1>");
    expect(await page.locator("parsererror, img, image").count()).toBe(0);
    expect(await page.locator("script").count()).toBe(extension === "html" ? 1 : 0);
    expect(await page.evaluate(() => globalThis.ran)).toBeUndefined();
    expect({ complaints, requests }).toEqual({ complaints: [], requests: [url] });
  });

  const plans = [
    ["three operands", three],
    ["awkward labels", awkward],
    ["a long chain", chainOf([...Array(500).keys()])],
    ["large counts", contractPath("abc,cde,efa->bdf", Array(3).fill([99, 99, 99]), { maxIntermediateSize: 9e3 })],
  ];

  test.each(plans)("of %s is readable at any width: no text is small, covered or past an edge", async (_, plan) => {
    const { page } = await open(saved("fit.html", planToHtml(plan)));
    // Each side of each change of layout.
    for (const width of [360, 390, 602, 603, 701, 903, 904, 1366]) {
      await page.setViewportSize({ width, height: 800 });
      expect(await page.locator("svg:visible").count()).toBe(1);
      const faults = await page.locator("svg:visible").evaluate((picture) => {
        const frame = picture.getBoundingClientRect();
        const scale = frame.width / picture.viewBox.baseVal.width;
        const texts = [...picture.querySelectorAll("text")].map((node) => [node, node.getBoundingClientRect()]);
        const slack = 2 * scale;
        const meet = (a, b) =>
          a.left < b.right && b.left < a.right && a.top + slack < b.bottom && b.top + slack < a.bottom;
        const isOutside = (box) => box.left < frame.left || box.right > frame.right || box.bottom > frame.bottom;
        const isCovered = (box) => texts.some(([, other]) => other !== box && meet(box, other));
        const isSmall = (node) => scale * parseFloat(getComputedStyle(node).fontSize) < 10;
        const unreadable = texts.filter(([node, box]) => isOutside(box) || isCovered(box) || isSmall(node));
        return unreadable.map(([node]) => node.textContent);
      });
      const pageWidth = await page.evaluate(() => document.documentElement.scrollWidth);
      expect({ faults, pageWidth }).toEqual({ faults: [], pageWidth: width });
      expect((await page.locator("td:nth-child(2)").first().boundingBox()).width).toBeGreaterThan(180);
    }
  });

  test.each(plans)("of %s opens each card within a phone's screen", async (_, plan) => {
    const { page, complaints } = await open(saved("phone.html", planToHtml(plan)), PHONE);
    const columns = await page.locator("svg:visible rect.column").all();
    for (const column of [columns[0], columns[columns.length >> 1], columns.at(-1)]) {
      await column.tap({ force: true });
      expect(await page.innerText("#card b")).toMatch(/^Step \d/);
      expect(await isInView(page.locator("#card"))).toBe(true);
      expect(await page.$eval("#card", (card) => card.scrollWidth - card.clientWidth)).toBe(0);
    }
    expect(complaints).toEqual([]);
  });
});
