/** The colours of cost, from cheap to dear, gain contrast with the page in both themes. */
const LIGHT = {
  page: "#ffffff",
  panel: "#f6f7f9",
  ink: "#1b2230",
  muted: "#5d6879",
  rule: "#e4e7ec",
  link: "#b4bdcb",
  sliced: "#087f7a",
  slicedLink: "#63c5bd",
  memory: "#6b8fd6",
  heat: ["#939eb0", "#f3cf7a", "#f7ab55", "#f08043", "#dd5043", "#b72a50", "#7f1259"],
};

const DARK: Theme = {
  page: "#12161d",
  panel: "#1b212b",
  ink: "#e8ecf2",
  muted: "#98a3b3",
  rule: "#2a323f",
  link: "#505c70",
  sliced: "#4fd6c9",
  slicedLink: "#27847e",
  memory: "#6288d2",
  heat: ["#6b778d", "#7d4a94", "#b04a8c", "#de5571", "#f7794f", "#fcab4a", "#fde27a"],
};

type Theme = typeof LIGHT;

export const HEAT_LEVELS = LIGHT.heat.length;
export const SANS = `system-ui,-apple-system,'Segoe UI',Roboto,'Liberation Sans',Arial,sans-serif`;
export const MONO = `ui-monospace,Menlo,Consolas,'Liberation Mono',monospace`;
/** The width of a cell of 12px monospaced text. */
export const CELL = 7.3;
/** The mean width of a letter of 12px prose, in the widest of those fonts. */
export const LETTER = 6.3;

/** Written out twice, since many SVG tools do not know CSS variables. */
export function inBothThemes(rules: (theme: Theme) => string): string {
  return `${rules(LIGHT)}@media(prefers-color-scheme:dark){${rules(DARK)}}`;
}

/** A picture pasted into a page must not restyle it. */
function scoped(rules: Record<string, string>): string {
  return Object.entries(rules)
    .map(([selector, style]) => `.einpath-plan ${selector}{${style}}`)
    .join("");
}

export function pictureStyle(): string {
  const shapes = scoped({
    text: `font-family:${SANS};font-size:12px`,
    ".mono": `font-family:${MONO};white-space:pre`,
    ".title": "font-size:20px;font-weight:700",
    ".equation": "font-size:14px",
    ".figure": "font-size:22px;font-weight:700",
    ".heading": "font-size:14px;font-weight:700",
    ".strong": "font-weight:700",
    ".small": "font-size:11px",
    ".middle": "text-anchor:middle",
    ".end": "text-anchor:end",
    ".link": "fill:none;stroke-linecap:round",
    ".sliced": "font-weight:700;text-decoration:underline",
    ".column": "fill-opacity:0",
    ".column:hover": "fill-opacity:.08",
  });
  const colours = (theme: Theme): string =>
    scoped({
      text: `fill:${theme.ink}`,
      ".page": `fill:${theme.page}`,
      ".panel": `fill:${theme.panel}`,
      ".muted": `fill:${theme.muted}`,
      ".halo": `stroke:${theme.page};stroke-width:4px;stroke-linejoin:round;paint-order:stroke`,
      ".rule": `stroke:${theme.rule}`,
      ".link": `stroke:${theme.link}`,
      ".link.cut": `stroke:${theme.slicedLink}`,
      ".sliced": `fill:${theme.sliced}`,
      ".memory": `fill:${theme.memory}`,
      ".column": `fill:${theme.ink}`,
      ".edged": `stroke:${theme.page};stroke-width:.8px`,
      ...Object.fromEntries(theme.heat.map((colour, level) => [`.heat${level}`, `fill:${colour}`])),
    });
  return shapes + inBothThemes(colours);
}
