import { scaleLinear } from "d3-scale";
import type { Column, Frame } from "./frame.js";
import { element, pathData, rect, text } from "./markup.js";
import { heading, LINE, stacked, wrapped, type Section } from "./section.js";
import { roomOf } from "./sheet.js";
import { addLogs, peakOf, type Subject } from "./subject.js";
import { LETTER } from "./theme.js";
import { describeStep, formatCount, formatShare, shareOf, stepNumber } from "./wording.js";

const TOP = 26;
const BOTTOM = TOP + 84;
const DECADE = Math.LN10 / Math.LN2;
const WIDEST_BAR = 44;
/** Values within this many doublings of each other are drawn to scale. */
const LINEAR_SPAN = 7;

/** Cost and memory, over one axis of steps. */
export function drawCharts(subject: Subject, frame: Frame): Section {
  const within = subject.sliced.size > 0 ? " in one slice" : "";
  const [costHeading, ...rest] = [
    ...drawChart(frame, subject.costs, "Cost", `Multiply-adds of each step${within}`, frame.heatClass),
    ...drawChart(frame, subject.live, "Memory", `Elements of step results alive${within}`, () => "memory"),
  ];
  const { height, content } = stacked(rest);
  const targets = frame.columns.map((column) => {
    const box = { x: column.x, y: TOP - 16, width: column.width, height: height - TOP + 8 };
    const title = frame.sheet.hasTooltips && element("title", {}, describeColumn(subject, column).join("\n"));
    return element("rect", { ...box, class: "column", "data-step": column.dearest }, title);
  });
  return stacked([costHeading, { height, content: [content, targets] }, drawStepAxis(frame)]);
}

function describeColumn(subject: Subject, { first, last, dearest }: Column): string[] {
  const [title, ...details] = describeStep(subject, dearest);
  if (first === last) return [title, ...details];
  const total = subject.costs.slice(first, last + 1).reduce(addLogs);
  return [
    `${title}, the costliest of ${stepNumber(first)} to ${stepNumber(last)}`,
    ...details,
    `Those steps together: ${formatShare(shareOf(subject, total))} of all multiply-adds`,
  ];
}

/** Maps a log2 to a height, and gives the log2 of each grid line. */
function scaleFor(values: readonly number[]): { y(log2: number): number; ticks: number[]; isLog: boolean } {
  const most = Math.max(0, values[peakOf(values)]);
  const least = values.reduce((low, value) => (value > -Infinity ? Math.min(low, value) : low), most);
  if (most - least <= LINEAR_SPAN && most < 1000) {
    const scale = scaleLinear([0, 2 ** most * (1 + 1e-9)], [BOTTOM, TOP]);
    const ticks = scale.ticks(3).filter(Number.isInteger).map(Math.log2);
    return { y: (log2) => scale(2 ** log2), ticks, isLog: false };
  }
  const scale = scaleLinear([Math.max(0, Math.ceil(least / DECADE) - 1), most / DECADE], [BOTTOM, TOP]).clamp(true);
  const ticks = scale.ticks(3).filter(Number.isInteger);
  return { y: (log2) => scale(log2 / DECADE), ticks: ticks.map((power) => power * DECADE), isLog: true };
}

function drawChart(
  { sheet, left, right, columns, pitch }: Frame,
  values: readonly number[],
  title: string,
  note: string,
  classOf: (log2: number) => string,
): [heading: Section, plot: Section] {
  const bars = columns.map(({ first, last }) => values[peakOf(values, first, last)]);
  const { y, ticks, isLog } = scaleFor(bars);
  const middles = columns.map(({ x, width }) => x + width / 2);
  const peak = peakOf(bars);
  // One notation for the whole axis.
  const formatTick = (tick: number): string =>
    isLog && tick > 0 && ticks.at(-1)! > 23 ? `1e${Math.round(tick / DECADE)}` : formatCount(tick);
  const line = (level: number): string => pathData`M${left} ${Math.round(level) + 0.5}H${right}`;
  const plot = {
    height: BOTTOM + 20,
    content: [
      element("path", { class: "rule", d: [BOTTOM, ...ticks.map(y)].map(line).join("") }),
      ticks.map((tick) => text(left - 8, y(tick) + 4, "muted small end", formatTick(tick))),
      bars.map((value, index) => {
        const height = value === -Infinity ? 0 : Math.max(1, BOTTOM - y(value));
        const width = Math.min(WIDEST_BAR, 0.8 * columns[index].width);
        return rect(middles[index] - width / 2, BOTTOM - height, width, height, classOf(value));
      }),
      bars.map((value, index) => {
        const x = Math.max(left + 16, Math.min(right - 12, middles[index]));
        const classes = `small middle halo ${index === peak ? "strong" : "muted"}`;
        return (index === peak || pitch >= 56) && text(x, y(value) - 6, classes, formatCount(value));
      }),
    ],
  };
  return [heading(sheet, title, isLog ? `${note}, on a log scale.` : `${note}.`), plot];
}

function drawStepAxis({ sheet, left, isEven, pitch, xs }: Frame): Section {
  const labelWidth = 10 + 7 * stepNumber(xs.length - 1).length;
  const fitsAll = isEven && pitch >= labelWidth;
  // The roundest numbers come first, and each later one is kept only where there is room.
  const round = (isEven ? [10] : [3, 30, 300, 3000]).flatMap((count) =>
    scaleLinear([0, xs.length], [0, 1]).ticks(count),
  );
  const steps = fitsAll
    ? [...xs.keys()]
    : [1, xs.length, ...round].map((number) => number - 1).filter((step) => step in xs);
  const gap = fitsAll ? 0 : labelWidth + (isEven ? 0 : 16);
  const placed: number[] = [];
  for (const step of steps) if (placed.every((other) => Math.abs(xs[other] - xs[step]) >= gap)) placed.push(step);

  const note = "Costly steps are given more room. Where steps share a bar, it shows the highest.";
  const lines = isEven ? [] : wrapped(note, roomOf(sheet) / LETTER);
  return {
    height: isEven ? 26 : 32 + LINE * lines.length,
    content: [
      text(left - 20, 0, "muted small end", "step"),
      placed.map((step) => text(xs[step], 0, "muted small middle", stepNumber(step))),
      lines.map((line, index) => text(sheet.width / 2, 22 + LINE * index, "muted small middle", line)),
    ],
  };
}
