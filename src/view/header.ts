import { counted } from "../core/errors.js";
import { element, text } from "./markup.js";
import { LINE, stacked, wrapped, type Section } from "./section.js";
import { roomOf, type Sheet } from "./sheet.js";
import { peakOf, type Subject } from "./subject.js";
import { CELL, LETTER } from "./theme.js";
import { clipped, formatCount, marked, termRuns, widthOf, type Run } from "./wording.js";

const TILE = { narrowest: 190, gap: 10, padding: 16 };
const LIST_INDENT = 144;
const MOST_LINES = 3;

export function titleOf({ network, tree }: Subject): string {
  return `${counted(network.inputs.length, "operand")} contracted in ${counted(tree.length, "step")}`;
}

/** The equation and the plan's totals. */
export function drawHeader(subject: Subject, sheet: Sheet): Section {
  const titles = wrapped(titleOf(subject), roomOf(sheet) / (2 * LETTER));
  const title = {
    height: 24 + 24 * titles.length,
    content: titles.map((line, index) => text(sheet.margin, 42 + 24 * index, "title", line)),
  };
  return stacked([title, drawEquation(subject, sheet), drawTiles(subject, sheet), drawSliced(subject, sheet)]);
}

/** A long equation loses its middle, so that the output still shows. */
function drawEquation(subject: Subject, sheet: Sheet): Section {
  const { inputs, output } = subject.network;
  const cells = Math.floor(roomOf(sheet) / (1.2 * CELL));
  const outputCells = Math.floor(cells / 4);
  const whole = clipped(termRuns(subject, [...inputs, output]), cells);
  const ending = [{ text: " → " }, ...clipped(termRuns(subject, [output]), outputCells)];
  const isCut = whole.at(-1)!.text === "…" && inputs.length > 1;
  const shown = isCut ? [...clipped(whole, cells - outputCells - 4), ...ending] : whole;
  return { height: 34, content: text(sheet.margin, 18, "mono equation muted", marked(shown)) };
}

function drawTiles(subject: Subject, sheet: Sheet): Section {
  const { live } = subject;
  const isSliced = subject.sliced.size > 0;
  const tiles = [
    [subject.cost, isSliced ? "multiply-adds over all slices" : "multiply-adds"],
    [subject.largest, "elements in the largest result"],
    [live[peakOf(live)], "elements alive at the peak"],
    ...(isSliced ? [[subject.slices, "slices, each run on its own"] as const] : []),
  ] as const;
  const across = roomOf(sheet) >= TILE.narrowest * tiles.length ? tiles.length : 2;
  const width = (roomOf(sheet) + TILE.gap) / across - TILE.gap;
  const names = tiles.map(([, name]) => wrapped(name, (width - TILE.padding) / LETTER));
  const height = 48 + LINE * Math.max(...names.map((lines) => lines.length));
  return {
    height: Math.ceil(tiles.length / across) * (height + TILE.gap),
    content: tiles.map(([log2], index) => {
      const x = sheet.margin + (index % across) * (width + TILE.gap);
      const y = Math.floor(index / across) * (height + TILE.gap);
      return [
        element("rect", { x, y, width, height, rx: 8, class: "panel" }),
        text(x + TILE.padding, y + 31, "figure", formatCount(log2)),
        names[index].map((line, at) => text(x + TILE.padding, y + 50 + LINE * at, "muted", line)),
      ];
    }),
  };
}

function drawSliced(subject: Subject, sheet: Sheet): Section {
  const { size } = subject.sliced;
  if (size === 0) return { height: 16, content: [] };
  const lines = slicedLines(subject, (roomOf(sheet) - LIST_INDENT) / CELL - 1);
  return {
    height: 24 + 18 * lines.length,
    content: [
      text(sheet.margin, 12, "muted", `Sliced over ${counted(size, "label")}`),
      lines.map((runs, index) => text(sheet.margin + LIST_INDENT, 12 + 18 * index, "mono", marked(runs))),
    ],
  };
}

/** The sliced labels, wrapped. */
function slicedLines(subject: Subject, cells: number): Run[][] {
  const lines: Run[][] = [[]];
  for (const label of subject.sliced) {
    const runs = [...termRuns(subject, [[label]]), { text: " " }];
    if (widthOf([...lines.at(-1)!, ...runs]) > cells && lines.push([]) > MOST_LINES) break;
    lines.at(-1)!.push(...clipped(runs, cells));
  }
  if (lines.length > MOST_LINES) lines[MOST_LINES - 1].push({ text: "…" });
  return lines.slice(0, MOST_LINES);
}
