import { element, text, type Content } from "./markup.js";
import { roomOf, type Sheet } from "./sheet.js";
import { LETTER } from "./theme.js";

/** A band of the picture, drawn with its top at 0. */
export interface Section {
  readonly height: number;
  readonly content: Content;
}

export const LINE = 16;

/** Breaks our own words into lines of at most `letters`. */
export function wrapped(words: string, letters: number): string[] {
  const lines: string[] = [];
  for (const word of words.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && longer.length <= letters) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

/** A title, with a note beside it if that fits, and otherwise below it. */
export function heading(sheet: Sheet, title: string, note: string): Section {
  const letters = roomOf(sheet) / LETTER;
  const below = 1.5 * title.length + note.length <= letters ? [] : wrapped(note, letters);
  const beside = below.length === 0 && element("tspan", { class: "muted", dx: 10 }, note);
  return {
    height: LINE * (1 + below.length),
    content: [
      text(sheet.margin, 14, "", element("tspan", { class: "heading" }, title), beside),
      below.map((line, index) => text(sheet.margin, 15 + LINE * (1 + index), "muted", line)),
    ],
  };
}

/** One section below another. */
export function stacked(sections: readonly Section[]): Section {
  let height = 0;
  const content = sections.map((section) => {
    const group = element("g", { transform: `translate(0 ${Math.round(height)})` }, section.content);
    height += section.height;
    return group;
  });
  return { height, content };
}
