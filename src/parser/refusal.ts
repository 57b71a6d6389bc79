import { EinpathError, type ErrorCode } from "../core/errors.js";
import type { EquationText, Span } from "./equation.js";

/** An error that shows the equation with the spans marked, and names the likely slip if the text shows one. */
export function refusal(code: ErrorCode, message: string, source: EquationText, spans: readonly Span[]): EinpathError {
  const { text } = source;
  if (text === undefined) return new EinpathError(code, message);
  const slip = findSlip(text);
  if (slip) return new EinpathError("equation", `${slip.hint} ${message}${pointInto(text, [slip.span])}`);
  const hint = !source.words && /[\p{L}_]{3}[ \t]+[\p{L}_]|[\p{L}_][ \t]+[\p{L}_]{3}/u.test(text) ? WORDS_HINT : "";
  return new EinpathError(code, `${message}${message.endsWith(WORDS_HINT) ? "" : hint}${pointInto(text, spans)}`);
}

export const WORDS_HINT = ` Each character is a label; if you meant words, pass { labels: "words" }.`;

// These characters are valid labels, so they are blamed only once something has gone wrong.
const SLIPS: readonly [RegExp, string][] = [
  [/=>|[→⟶⇒➔➜]|[–—−]>/u, `Write the arrow as "->".`],
  [/\u00a0|\u202f/, "The equation has a no-break space, which counts as a label: type a plain space."],
  [/[\u2000-\u200d\u2060\u3000\ufeff]/, "The equation has an invisible Unicode character, which counts as a label."],
  [/…/, `Write an ellipsis as three dots, "...".`],
  [/[，、]/, `Separate terms with a plain comma, ",".`],
];

/** `getSymbol` reaches these characters after thousands of labels, so a longer equation means them. */
const LONGEST_TYPED_EQUATION = 2000;

function findSlip(text: string): { hint: string; span: Span } | undefined {
  if (text.length > LONGEST_TYPED_EQUATION) return undefined;
  for (const [pattern, hint] of SLIPS) {
    const match = pattern.exec(text);
    if (!match) continue;
    const found = match[0];
    const shown = /^[\s\p{Cf}]$/u.test(found)
      ? `U+${found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`
      : `"${found}"`;
    return { hint: `Found ${shown}. ${hint}`, span: [match.index, match.index + found.length] };
  }
  return undefined;
}

const CONTEXT = 40;

/** The text, or an excerpt round each span if it is long, over a line of carets. */
function pointInto(text: string, spans: readonly Span[]): string {
  const excerpt = (from: number, to: number, marked: readonly Span[]): string => {
    let line = from > 0 ? "…" : "";
    let carets = from > 0 ? " " : "";
    let at = from;
    for (const character of text.slice(from, to)) {
      line += /[\t-\r]/.test(character) ? " " : character;
      carets += marked.some(([start, end]) => start <= at && at < end) ? "^" : " ";
      at += character.length;
    }
    return `\n  ${line}${to < text.length ? "…" : ""}\n  ${carets}`.trimEnd();
  };
  if (text.length <= 2.5 * CONTEXT) return excerpt(0, text.length, spans);
  return spans.map((span) => excerpt(Math.max(0, span[0] - CONTEXT), span[0] + CONTEXT, [span])).join("");
}
