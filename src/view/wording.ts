import type { Label } from "../core/network.js";
import { element, type Content } from "./markup.js";
import type { Subject } from "./subject.js";

/** "90,000" or "1.25e18", from a log2. */
export function formatCount(log2: number): string {
  if (2 ** log2 < 9_999_999.5) return grouped(Math.round(2 ** log2));
  const log10 = log2 * Math.log10(2);
  // Rounding may carry into the exponent: 9.998e7 is 1e8.
  const [mantissa, carry] = (10 ** (log10 % 1)).toExponential(2).split("e+");
  return `${Number(mantissa)}e${Math.floor(log10) + Number(carry)}`;
}

/** Steps are numbered from 1, as in the plan's table. */
export function stepNumber(step: number): string {
  return grouped(step + 1);
}

/** As `toLocaleString("en-US")`, which is too slow for thousands of captions. */
export function grouped(integer: number): string {
  return String(integer).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** The part of the plan's multiply-adds that a cost within each slice comes to, from 0 to 1. */
export function shareOf({ cost, slices }: Subject, log2: number): number {
  return cost === -Infinity ? 0 : Math.min(1, 2 ** (log2 + slices - cost));
}

export function formatShare(share: number): string {
  return share > 0 && share < 0.001 ? "under 0.1%" : `${(100 * share).toFixed(1)}%`;
}

/** A run of text. A sliced label is a run of its own. */
export interface Run {
  readonly text: string;
  readonly isSliced?: boolean;
}

const LONGEST_NAME = 64;
const MOST_LISTED = 6;
/** XML cannot hold most of these, and the rest are invisible or reorder the text around them. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Noncharacter_Code_Point}]/gu;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufefc]/;
const WIDE = /[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff01-\uff60\u{1f000}-\u{3ffff}]/u;

function nameOf(name: Label): string {
  const whole = String(name);
  const shown = (whole.length > 2 * LONGEST_NAME ? `${[...whole].slice(0, LONGEST_NAME).join("")}…` : whole).replace(
    UNPRINTABLE,
    (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`,
  );
  // A left-to-right mark keeps the axes in their order.
  return RIGHT_TO_LEFT.test(shown) ? `${shown}\u200e` : shown;
}

/** Terms as in an equation, with an arrow before the last of several. Lazy, since most of a long one is cut. */
export function* termRuns(
  { network, sliced, isCompact }: Subject,
  terms: readonly (readonly number[])[],
): Generator<Run> {
  for (const [index, term] of terms.entries()) {
    if (index > 0) yield { text: index === terms.length - 1 ? " → " : ", " };
    if (term.length === 0) yield { text: "()" };
    for (const [axis, label] of term.entries()) {
      if (axis > 0 && !isCompact) yield { text: " " };
      yield { text: nameOf(network.names[label]), isSliced: sliced.has(label) };
    }
  }
}

/** "2×50", with every slice of a sliced axis counted. */
export function* shapeRuns({ network, sliced }: Subject, term: readonly number[]): Generator<Run> {
  if (term.length === 0) yield { text: "scalar" };
  for (const [axis, label] of term.entries()) {
    if (axis > 0) yield { text: "×" };
    yield { text: String(network.sizes[label]), isSliced: sliced.has(label) };
  }
}

/** The inputs of a step, and then its result. */
export function stepTerms({ network, tree, labels }: Subject, step: number): (readonly number[])[] {
  return [...tree[step], network.inputs.length + step].map((node) => labels[node]);
}

/** In cells of a monospaced font. */
export function widthOf(runs: readonly Run[]): number {
  return [...plain(runs)].reduce((sum, character) => sum + (WIDE.test(character) ? 2 : 1), 0);
}

/** As much as fits in `cells`, with an ellipsis for the rest. A short label is never cut, as "120" would read "12". */
export function clipped(runs: Iterable<Run>, cells: number): Run[] {
  const kept: Run[] = [];
  for (const run of runs) {
    const width = widthOf([run]);
    if (width > cells) {
      const isWorthCutting = kept.length === 0 || width > 12;
      const start = isWorthCutting ? [...run.text].slice(0, cells / (WIDE.test(run.text) ? 2 : 1)) : [];
      return [...kept, { ...run, text: start.join("") }, { text: "…" }];
    }
    cells -= width;
    kept.push(run);
  }
  return kept;
}

/** A term's labels or, if they are many and do not fit in `cells`, how many there are. */
export function briefTerm(subject: Subject, term: readonly number[], cells: number): Run[] {
  const runs = clipped(termRuns(subject, [term]), cells);
  return term.length > 4 && runs.at(-1)!.text === "…" ? [{ text: `(${term.length} axes)` }] : runs;
}

/** A tensor's labels, and then its shape if that fits too. */
export function caption(subject: Subject, term: readonly number[], cells: number): [labels: Run[], shape: Run[]] {
  const labels = briefTerm(subject, term, cells);
  const shape = [{ text: subject.isCompact ? " " : "  " }, ...shapeRuns(subject, term)];
  return [labels, widthOf([...labels, ...shape]) <= cells ? shape : []];
}

function plain(runs: readonly Run[]): string {
  return runs.map(({ text }) => text).join("");
}

export function marked(runs: readonly Run[], tag: "tspan" | "span" = "tspan"): Content {
  return runs.map(({ text, isSliced }) => (isSliced ? element(tag, { class: "sliced" }, text) : text));
}

/** What hovering over a step says. The first line is a heading, and each other is a name and its value. */
export function describeStep(subject: Subject, step: number): string[] {
  const { network, tree, costs, sizes, live, sliced } = subject;
  const result = network.inputs.length + step;
  const terms = stepTerms(subject, step);
  const describeNode = (node: number, at: number): string => {
    const isOperand = node < network.inputs.length;
    const role =
      node === result
        ? "Result"
        : isOperand
          ? `Operand ${node}`
          : `From step ${stepNumber(node - network.inputs.length)}`;
    const shape =
      terms[at].length > MOST_LISTED ? `${terms[at].length} axes` : plain([...shapeRuns(subject, terms[at])]);
    return `${role}: ${plain(clipped(termRuns(subject, [terms[at]]), 36))} (${shape})`;
  };
  const slicedHere = [...new Set(terms.flat())].filter((label) => sliced.has(label));
  const within = sliced.size > 0 ? " in each slice" : "";
  return [
    `Step ${stepNumber(step)}`,
    ...[...tree[step], result].map(describeNode),
    ...(slicedHere.length > 0 ? [`Sliced: ${plain(clipped(termRuns(subject, [slicedHere]), 36))}`] : []),
    `Multiply-adds: ${formatCount(costs[step])}${within}, ${formatShare(shareOf(subject, costs[step]))} of all`,
    `Elements: ${formatCount(sizes[result])} made, ${formatCount(live[step])} alive${within}`,
  ];
}
