// Counts and shapes as people type them, on the command line and in the playground.
import { describe, EinpathError } from "../core/errors.js";

/** A whole number written as 1000, 1,000, 1e6, 2^28 or 2**28. Anything else gives `undefined`. */
export function parseCount(text: string): number | undefined {
  const plain = text.trim().replace(/^\d{1,3}([,_ ]\d{3})+$/, (grouped) => grouped.replace(/\D/g, ""));
  const [, base, exponent = 1] = /^(\d+(?:\.\d+)?(?:e\+?\d+)?)(?: ?(?:\^|\*\*) ?(\d+))?$/i.exec(plain) ?? [];
  const count = Number(base) ** Number(exponent);
  return Number.isInteger(count) ? count : undefined;
}

/** Shapes written as "2x3, 3x4", or as Python and JavaScript print them. A scalar is "scalar", "()" or nothing. */
export function parseShapes(text: string): number[][] {
  const entries = text
    .trim()
    .replace(/torch\.Size\((\[[^[\]]*\])\)/g, "$1")
    // The brackets round a whole list, and then those round each shape.
    .replace(/^[[(]\s*([[(].*[\])])[\s,]*[\])]$/s, "$1")
    .replace(/[[(]([^[\]()]*)[\])]/g, (_, inside: string) => ` ${inside.match(/[^\s,x×]+/gi)?.join("x") ?? "scalar"} `)
    .split(/[,;]|(?<=\d|scalar)\s+(?=\d|scalar)/);
  return entries.map((entry, operand) => {
    const shape = entry.trim();
    const sizes = shape === "" || shape === "scalar" ? [] : shape.split(/[x×]/i).map(parseCount);
    if (sizes.every((size) => size !== undefined)) return sizes;
    throw new EinpathError(
      "shape",
      `Operand ${operand} cannot have the shape ${describe(shape)}. ` +
        `Write shapes as 2x3,3x4 or as (2,3),(3,4). A scalar is "scalar" or ().`,
    );
  });
}

/** Sizes of labels, written as "h=8,d=64". */
export function parseSizes(text: string): Record<string, number> {
  const entries = text.split(",").map((entry): [string, number] => {
    const [, label, count = ""] = /^\s*(\S+?)\s*=([^=]*)$/.exec(entry) ?? [];
    const size = parseCount(count);
    if (size !== undefined) return [label, size];
    throw new EinpathError("option", `${describe(entry)} is no label with a size. Write sizes as h=8,d=64.`);
  });
  const twice = entries.find(([label], at) => entries.findIndex(([other]) => other === label) < at);
  if (twice) throw new EinpathError("option", `The size of ${describe(twice[0])} is given twice.`);
  return Object.fromEntries(entries);
}
