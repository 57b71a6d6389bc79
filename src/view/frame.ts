import { scaleLinear, scaleQuantize } from "d3-scale";
import type { Sheet } from "./sheet.js";
import { peakOf, type Subject } from "./subject.js";
import { CELL, HEAT_LEVELS } from "./theme.js";
import { caption, widthOf } from "./wording.js";

/** Up to this many operands are named in the tree. */
const MOST_NAMED = 32;
/** Past this many steps, the dearest keep a column each and the others share. */
const MOST_COLUMNS = 320;
const OWN_COLUMNS = 60;
const SHARED_COLUMNS = 70;
/** The dearest step's column is then wider by this many times. */
const WIDENING = 4;
/** Colour and size tell apart the steps within this many doublings of the dearest. */
const HEAT_SPAN = { least: 3, most: 20 };

/** A run of steps that share one bar. */
export interface Column {
  readonly first: number;
  readonly last: number;
  readonly dearest: number;
  readonly x: number;
  readonly width: number;
}

/** The scales that the tree and the charts share. */
export interface Frame {
  readonly sheet: Sheet;
  readonly namesOperands: boolean;
  /** Whether every step has a column, and all of one width. */
  readonly isEven: boolean;
  readonly left: number;
  readonly right: number;
  readonly columns: readonly Column[];
  /** The mean width of a column. */
  readonly pitch: number;
  /** The position of each step. */
  readonly xs: readonly number[];
  /** The log2 costs at the two ends of the colour scale. */
  readonly heatDomain: readonly [number, number];
  /** From a log2 cost: a number from 0 to 1, and the class that colours it. */
  heat(cost: number): number;
  heatClass(cost: number): string;
}

export function frameOf(subject: Subject, sheet: Sheet): Frame {
  const { network, costs } = subject;
  const most = Math.max(0, costs[peakOf(costs)]);
  const least = costs.reduce((low, cost) => Math.min(low, Math.max(0, cost)), most);
  const heatDomain = [most - Math.min(HEAT_SPAN.most, Math.max(HEAT_SPAN.least, most - least)), most] as const;
  const heat = scaleLinear(heatDomain, [0, 1]).clamp(true);
  const heatClass = scaleQuantize(
    heatDomain,
    Array.from({ length: HEAT_LEVELS }, (_, level) => `heat${level}`),
  );

  const namesOperands = network.inputs.length <= MOST_NAMED && costs.length <= 2 * MOST_NAMED;
  const gutter = (term: readonly number[]): number =>
    58 + CELL * widthOf(caption(subject, term, sheet.operandCells).flat());
  const left = sheet.margin + Math.max(64, ...(namesOperands ? network.inputs.map(gutter) : []));
  const right = sheet.width - sheet.margin - (namesOperands ? 14 + CELL * sheet.resultCells : 16);

  const isEven = costs.length <= MOST_COLUMNS;
  const runs = isEven ? costs.map((_, step) => ({ first: step, last: step, dearest: step })) : runsOf(costs);
  const weights = runs.map(({ first, last }) => (isEven || first < last ? 1 : 1 + WIDENING * heat(costs[first])));
  const unit = (right - left) / weights.reduce((sum, weight) => sum + weight);
  let end = left;
  const columns = runs.map((run, index) => {
    const width = unit * weights[index];
    return { ...run, x: (end += width) - width, width };
  });
  const xs = columns.flatMap(({ first, last, x, width }) =>
    Array.from({ length: last - first + 1 }, (_, at) => x + (width * (at + 0.5)) / (last - first + 1)),
  );
  const pitch = (right - left) / columns.length;
  return { sheet, namesOperands, isEven, left, right, columns, pitch, xs, heatDomain, heat, heatClass };
}

function runsOf(costs: readonly number[]): Omit<Column, "x" | "width">[] {
  const threshold = costs.toSorted((a, b) => b - a || 0)[OWN_COLUMNS];
  // Strictly dearer than the rest, so that a plan of equal steps keeps an even axis.
  const standsAlone = (step: number): boolean => costs[step] > threshold;
  const longest = Math.ceil(costs.length / SHARED_COLUMNS);
  const runs = [];
  for (let first = 0, last = 0; first < costs.length; first = ++last) {
    const end = standsAlone(first) ? first : Math.min(first + longest, costs.length) - 1;
    while (last < end && !standsAlone(last + 1)) last++;
    runs.push({ first, last, dearest: peakOf(costs, first, last) });
  }
  return runs;
}
