import { scaleLinear } from "d3-scale";

import type { Frame } from "./frame.js";
import { layOut, MOST_DRAWN, type Branch } from "./layout.js";
import { element, pathData, rect, text, type Content, type Markup } from "./markup.js";
import { heading, stacked, type Section } from "./section.js";
import { peakOf, type Subject } from "./subject.js";
import { CELL, HEAT_LEVELS } from "./theme.js";
import { briefTerm, caption, clipped, describeStep, formatCount, grouped, marked, shapeRuns } from "./wording.js";

/** Above the tree, and between the rows of its legend. */
const TOP = 18;
const LEGEND_ROW = 20;

/** The tree flows from left to right, with each step above its bars in the charts. */
export function drawTree(subject: Subject, frame: Frame): Section {
  const { network, tree, costs, sizes, labels, sliced } = subject;
  const { sheet, namesOperands, isEven, xs, pitch } = frame;
  const count = network.inputs.length;
  const { branches, height } = layOut(subject, frame);
  const root = branches.at(-1)!;
  const steps = branches.filter(({ node }) => node >= count);
  const xOf = (node: number): number => (node < count ? frame.left - 8 : xs[node - count]);

  const largest = Math.max(1, sizes[peakOf(sizes)]);
  const thinnest = namesOperands ? 1.5 : isEven ? 1 : 0.6;
  const thickness = scaleLinear([Math.max(0, largest - 24), largest], [thinnest, pitch < 12 && isEven ? 3.5 : 6]).clamp(
    true,
  );
  const isCrowded = !isEven && tree.length <= MOST_DRAWN;
  const widest = isCrowded ? 7 : Math.max(3.5, Math.min(13, 0.55 * pitch));
  const radius = scaleLinear(
    [0, 1],
    [isCrowded ? (steps.length > 1000 ? 1 : 1.6) : Math.max(2.2, 0.42 * widest), widest],
  );

  // Links that look alike are one path. The thick ones come last, so that they lie on top.
  const paths = new Map<number, string[]>();
  const stubs: string[] = [];
  const addLink = (node: number, data: string): void => {
    const key = 2 * Math.round(2 * thickness(sizes[node])) + Number(labels[node].some((label) => sliced.has(label)));
    if (!paths.has(key)) paths.set(key, []);
    paths.get(key)!.push(data);
  };
  for (const { node, y, children } of steps) {
    for (const child of children) addLink(child.node, linkData(xOf(child.node), child.y, xOf(node), y));
  }
  // Unnamed operands are stubs, where there is room for them.
  if (isEven && !namesOperands) {
    const reach = Math.min(13, (0.45 * height) / branches.filter(({ children }) => children.length === 0).length);
    for (const { node, y } of steps) {
      for (const [at, arg] of tree[node - count].entries()) {
        const side = tree[node - count].every((other) => other < count) ? at : node;
        if (arg < count) stubs.push(linkData(xOf(node) - 1.2 * reach, y + (side % 2 ? reach : -reach), xOf(node), y));
      }
    }
  }
  addLink(root.node, linkData(xOf(root.node), root.y, frame.right + (namesOperands ? 4 : 12), root.y));
  const links = [...paths]
    .sort(([a], [b]) => a - b)
    .map(([key, data]) =>
      element("path", { class: key % 2 ? "link cut" : "link", "stroke-width": (key >> 1) / 2, d: data.join("") }),
    );

  const dots = steps
    .toSorted((a, b) => costs[a.node - count] - costs[b.node - count] || 0)
    .map(({ node, y }) => {
      const step = node - count;
      // Steps that share a bar lie close together, and large or edged dots would hide each other.
      const isSqueezed = isCrowded && Math.abs(xs[step] - (xs[step + 1] ?? xs[step - 1])) < 2;
      const r = Math.min(radius(frame.heat(costs[step])), isSqueezed ? 3.5 : widest);
      const classes = frame.heatClass(costs[step]) + (r > 2 && !isSqueezed ? " edged" : "");
      const title = sheet.hasTooltips && element("title", {}, describeStep(subject, step).join("\n"));
      return element("circle", { cx: xs[step], cy: y, r, class: classes, "data-step": step }, title);
    });

  const note = namesOperands
    ? "Operands enter on the left. Each dot is a step, which turns its inputs into one tensor."
    : tree.length > MOST_DRAWN
      ? `Each dot is a step. There is room for ${grouped(steps.length)}: the costliest of each bar, and those that join them.`
      : "From left to right. Each dot is a step, and each line a tensor waiting to be used.";
  const content = element(
    "g",
    { transform: `translate(0 ${TOP})` },
    element("path", { class: "link", d: stubs.join("") }),
    links,
    namesOperands && drawNames(subject, frame, branches),
    dots,
  );
  const drawing = { height: TOP + height + 26, content };
  return stacked([heading(sheet, "Order of steps", note), drawLegend(subject, frame), drawing]);
}

/** Level until it nears its step, and then an S-bend. */
function linkData(x0: number, y0: number, x1: number, y1: number): string {
  if (y0 === y1) return pathData`M${x0} ${y0}H${x1}`;
  const bend = Math.min(x1 - x0, 12 + 1.5 * Math.abs(y1 - y0), 70);
  return pathData`M${x0} ${y0}H${x1 - bend}C${x1 - bend / 2} ${y0} ${x1 - bend / 2} ${y1} ${x1} ${y1}`;
}

/** The labels and shape of each operand and of the result, and of each intermediate that has room. */
function drawNames(subject: Subject, { sheet, left, right, xs, pitch }: Frame, branches: readonly Branch[]): Content {
  const { network, labels } = subject;
  const count = network.inputs.length;
  const drawCaption = (node: number, x: number, y: number, cells: number, classes: string): Markup => {
    const [term, shape] = caption(subject, labels[node], cells);
    return text(x, y, `mono ${classes}`, marked(term), element("tspan", { class: "muted" }, marked(shape)));
  };
  const drawInput = ({ node, y }: Branch, parent: Branch): Content => {
    if (node < count) {
      return [
        text(sheet.margin, y + 4, "muted small", `#${node}`),
        drawCaption(node, left - 18, y + 4, sheet.operandCells, "end"),
      ];
    }
    // On the side that its link does not bend to.
    const baseline = y + (parent.y < y ? 18 : -10);
    return pitch >= 84 && drawCaption(node, xs[node - count] + 15, baseline, (pitch - 20) / CELL, "halo");
  };
  const { y } = branches.at(-1)!;
  const cells = sheet.resultCells;
  return [
    branches.map((parent) => parent.children.map((child) => drawInput(child, parent))),
    text(right + 14, y - 12, "muted small", "result"),
    text(right + 14, y + 4, "mono", marked(briefTerm(subject, network.output, cells))),
    text(right + 14, y + 20, "mono muted", marked(clipped(shapeRuns(subject, network.output), cells))),
  ];
}

/** The keys stand side by side, and go on to another row where the sheet ends. */
function drawLegend({ sliced, costs }: Subject, { sheet, heatDomain }: Frame): Section {
  let [x, y] = [sheet.margin, 18];
  const key = (width: number, draw: () => Content): Content => {
    if (x > sheet.margin && x + width > sheet.width - sheet.margin) [x, y] = [sheet.margin, y + LEGEND_ROW];
    const content = draw();
    x += width + 24;
    return content;
  };
  const line = (at: number, width: number, classes: string): Markup =>
    element("path", { class: classes, "stroke-width": width, d: pathData`M${x + at} ${y}h16` });
  const [cheapest, dearest] = heatDomain;
  const low = `${cheapest > 0 && costs.some((cost) => cost < cheapest - 1e-9) ? "≤ " : ""}${formatCount(cheapest)}`;
  const high = formatCount(dearest);
  const start = 96 + 6.8 * low.length;
  const swatch = Math.min(21, Math.floor(sheet.width / 30));
  const end = start + swatch * HEAT_LEVELS;
  const content = [
    key(end + 5 + 6.8 * high.length, () => [
      text(x, y + 4, "muted", "Multiply-adds"),
      text(x + start - 6, y + 4, "small end", low),
      Array.from({ length: HEAT_LEVELS }, (_, level) =>
        rect(x + start + level * swatch, y - 4, swatch - 1, 8, `heat${level}`),
      ),
      text(x + end + 5, y + 4, "small", high),
    ]),
    key(172, () => [line(0, 1.5, "link"), line(24, 6, "link"), text(x + 52, y + 4, "muted", "Small, large tensor")]),
    sliced.size > 0 && key(136, () => [line(2, 4, "link cut"), text(x + 28, y + 4, "muted", "Has a sliced label")]),
  ];
  return { height: y + 10, content };
}
