import { MAX_OPERANDS, MAX_RANK, overLimit } from "../core/limits.js";
import { ELLIPSIS, type EquationText, type Group, type ParsedTerm } from "./equation.js";
import { refusal } from "./refusal.js";

// Tokens: an arrow, an ellipsis, a reserved character, or a label. What lies between them is ASCII whitespace.
const LETTER_TOKENS = /(-[ \t-\r]*>)|(\.[ \t-\r]*\.[ \t-\r]*\.)|([,.\->()])|[^ \t-\r]/gu;
const WORD_TOKENS = /(->)|(\.\.\.)|([,.\->()])|[^ \t-\r,.\->()]+/gu;

const STRAY: Readonly<Record<string, string>> = {
  ".": `A dot must be part of an ellipsis, "...".`,
  "-": `A "-" must be part of the arrow, "->".`,
  ">": `A ">" must be part of the arrow, "->".`,
  "(": "A group cannot hold another group.",
  ")": `This ")" closes no group.`,
  ",": "The output is one term, so it cannot have a comma.",
};

/** Splits an equation's text into terms. */
export function scan(text: string, words: boolean): { inputs: ParsedTerm[]; output?: ParsedTerm } {
  const source: EquationText = { text, words };
  const newTerm = (): { labels: string[]; starts: number[]; groups: Group[] } => ({
    labels: [],
    starts: [],
    groups: [],
  });
  let term = newTerm();
  const inputs = [term];
  let output: ParsedTerm | undefined;
  let open: { from: number; start: number } | undefined;
  const checkClosed = (): void => {
    if (open) throw refusal("equation", `This "(" is never closed.`, source, [[open.start, open.start + 1]]);
  };

  for (const match of text.matchAll(words ? WORD_TOKENS : LETTER_TOKENS)) {
    const [token, arrow, ellipsis, reserved] = match;
    const span = [match.index, match.index + token.length] as const;
    if (arrow || reserved === ",") checkClosed();
    if (arrow) {
      if (output) throw refusal("equation", `The equation has a second arrow.`, source, [span]);
      output = term = newTerm();
    } else if (reserved === "," && !output) {
      inputs.push((term = newTerm()));
      if (inputs.length > MAX_OPERANDS) throw overLimit("The equation", MAX_OPERANDS, "operands");
    } else if (reserved === "(" && !open) {
      open = { from: term.labels.length, start: match.index };
    } else if (reserved === ")" && open) {
      term.groups.push({ from: open.from, to: term.labels.length, spans: [[open.start, span[1]]] });
      open = undefined;
    } else if (reserved) {
      throw refusal("equation", STRAY[reserved], source, [span]);
    } else {
      term.labels.push(ellipsis ? ELLIPSIS : token);
      term.starts.push(match.index);
    }
    if (term.labels.length > MAX_RANK + 1 || term.groups.length > MAX_RANK) {
      throw overLimit(output ? "The output" : `Operand ${inputs.length - 1}`, MAX_RANK, "axes");
    }
  }
  checkClosed();
  return { inputs, output };
}
