/** The room that a picture is drawn in. Text is the same size on every sheet, so a narrow one wraps and abridges. */
export interface Sheet {
  readonly width: number;
  readonly margin: number;
  /** The most cells of text beside an operand, and beside the result. */
  readonly operandCells: number;
  readonly resultCells: number;
  /** A page holds its plan on every sheet, and needs the words about each step only once. */
  readonly hasTooltips: boolean;
}

/** For a desktop, a tablet and a phone. A picture on its own has the first. */
export const SHEETS: readonly Sheet[] = [
  { width: 960, margin: 32, operandCells: 32, resultCells: 14, hasTooltips: true },
  { width: 640, margin: 20, operandCells: 20, resultCells: 11, hasTooltips: false },
  { width: 360, margin: 12, operandCells: 10, resultCells: 6, hasTooltips: false },
];

/** The width between the margins. */
export function roomOf({ width, margin }: Sheet): number {
  return width - 2 * margin;
}
