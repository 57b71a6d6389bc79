import { titleOf } from "./header.js";
import { HOVER_SCRIPT } from "./hover.js";
import { element, type Markup } from "./markup.js";
import { drawPicture } from "./picture.js";
import { SHEETS } from "./sheet.js";
import type { Subject } from "./subject.js";
import { inBothThemes, MONO, SANS } from "./theme.js";
import { briefTerm, formatCount, formatShare, marked, shareOf, stepNumber, stepTerms } from "./wording.js";

const TABLE_ROWS = 10;

/** A sheet gives way to the next before its smallest text shrinks below 10px, even beside a scroll bar. */
const LEAST_SCALE = 0.94;
const MOST_GROWTH = 160;

/** Shows the widest picture that the window has room for. */
function sheetStyle(): string {
  return SHEETS.map(({ width, margin }, index) => {
    const rules =
      `body{max-width:${width + MOST_GROWTH}px}section{margin:0 ${((100 * margin) / width).toFixed(1)}% 40px}` +
      `svg:nth-of-type(n){display:none}svg:nth-of-type(${index + 1}){display:block}`;
    return index === 0 ? rules : `@media(max-width:${Math.ceil(LEAST_SCALE * SHEETS[index - 1].width)}px){${rules}}`;
  }).join("\n");
}

function pageStyle(): string {
  const shapes = `
:root{color-scheme:light dark}
body{margin:0 auto;font:13px/1.5 ${SANS}}
svg{width:100%;height:auto}
${sheetStyle()}
svg:focus:not(:focus-visible){outline:0}
h2{font-size:15px;margin:12px 0 4px}
table{width:100%;border-collapse:collapse}
th,td{padding:5px 0 5px 20px;text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}
th{font-weight:400}
tr>:first-child{padding-left:0;text-align:left}
tr>:nth-child(2){width:100%;text-align:left;white-space:normal;overflow-wrap:anywhere}
td:nth-child(2){font:12px ${MONO}}
@media(max-width:700px){
tr{display:grid;grid-template-columns:3.4em 6fr 5fr 7fr;padding:5px 0}
th,td{padding:0;align-self:baseline;white-space:normal}
tr>:nth-child(2){grid-column:2/5}
tr>:nth-child(3){grid-column:2;text-align:left}
}
span.sliced{font-weight:700;text-decoration:underline}
#card{position:absolute;grid-template-columns:max-content auto;gap:1px 14px;box-sizing:border-box;width:max-content;max-width:calc(100% - 8px);overflow-wrap:anywhere;padding:10px 14px;border-radius:8px;box-shadow:0 6px 24px #0003;pointer-events:none}
#card:not([hidden]){display:grid}
#card b{grid-column:1/3}
#card i{font-style:normal}
.einpath-plan .column.lit{fill-opacity:.12}`;
  return (
    shapes +
    inBothThemes(
      ({ page, panel, ink, muted, rule, sliced }) => `
body{background:${page};color:${ink}}
th,#card i{color:${muted}}
tr+tr{border-top:1px solid ${rule}}
span.sliced{color:${sliced}}
#card{background:${panel};border:1px solid ${rule}}
.einpath-plan circle.lit{stroke:${ink};stroke-width:2.5px}`,
    )
  );
}

export function drawPage(subject: Subject): string {
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
${element("title", {}, titleOf(subject)).xml}
<style>${pageStyle()}</style>
</head>
<body>
${SHEETS.map((sheet) => drawPicture(subject, sheet).xml).join("\n")}
${drawTable(subject).xml}
<div id="card" role="status" hidden></div>
<script type="module">${HOVER_SCRIPT}</script>
</body>
</html>
`;
}

/** Every step of a short plan in order, or else the dearest few. */
function drawTable(subject: Subject): Markup {
  const { network, costs, sizes } = subject;
  const isWhole = costs.length <= TABLE_ROWS;
  const all = [...costs.keys()];
  const steps = isWhole ? all : all.sort((a, b) => costs[b] - costs[a] || a - b).slice(0, TABLE_ROWS);
  const names = ["Step", "Contraction", "Multiply-adds", "Share", "Elements made"];
  const rows = steps.map((step) => {
    const terms = stepTerms(subject, step).flatMap((term, at, { length }) => [
      { text: at === 0 ? "" : at === length - 1 ? " → " : ", " },
      ...briefTerm(subject, term, 22),
    ]);
    const cells = [
      stepNumber(step),
      marked(terms, "span"),
      formatCount(costs[step]),
      formatShare(shareOf(subject, costs[step])),
      formatCount(sizes[network.inputs.length + step]),
    ];
    return element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    );
  });
  const title =
    (isWhole ? "Steps" : `The ${TABLE_ROWS} costliest steps`) + (subject.sliced.size > 0 ? " in one slice" : "");
  const head = element(
    "tr",
    {},
    names.map((name) => element("th", {}, name)),
  );
  return element("section", {}, element("h2", {}, title), element("table", {}, head, rows));
}
