import { drawCharts } from "./charts.js";
import { frameOf } from "./frame.js";
import { drawHeader, titleOf } from "./header.js";
import { element, rect, type Markup } from "./markup.js";
import { stacked } from "./section.js";
import type { Sheet } from "./sheet.js";
import type { Subject } from "./subject.js";
import { pictureStyle } from "./theme.js";
import { drawTree } from "./tree.js";
import { formatCount } from "./wording.js";

export function drawPicture(subject: Subject, sheet: Sheet): Markup {
  const { width } = sheet;
  const frame = frameOf(subject, sheet);
  const sections = stacked([drawHeader(subject, sheet), drawTree(subject, frame), drawCharts(subject, frame)]);
  const height = Math.ceil(sections.height);
  return element(
    "svg",
    {
      xmlns: "http://www.w3.org/2000/svg",
      class: "einpath-plan",
      width,
      height,
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${titleOf(subject)}, with ${formatCount(subject.cost)} multiply-adds`,
    },
    element("style", {}, pictureStyle()),
    rect(0, 0, width, height, "page"),
    sections.content,
  );
}
