/*! This entry point includes parts of D3: d3-array, d3-color, d3-format, d3-hierarchy, d3-interpolate, d3-scale,
 * d3-time, d3-time-format and internmap.
 *
 * Copyright 2010-2026 Mike Bostock
 *
 * Permission to use, copy, modify, and/or distribute this software for any purpose
 * with or without fee is hereby granted, provided that the above copyright notice
 * and this permission notice appear in all copies.
 *
 * THE SOFTWARE IS PROVIDED "AS IS" AND THE AUTHOR DISCLAIMS ALL WARRANTIES WITH
 * REGARD TO THIS SOFTWARE INCLUDING ALL IMPLIED WARRANTIES OF MERCHANTABILITY AND
 * FITNESS. IN NO EVENT SHALL THE AUTHOR BE LIABLE FOR ANY SPECIAL, DIRECT,
 * INDIRECT, OR CONSEQUENTIAL DAMAGES OR ANY DAMAGES WHATSOEVER RESULTING FROM LOSS
 * OF USE, DATA OR PROFITS, WHETHER IN AN ACTION OF CONTRACT, NEGLIGENCE OR OTHER
 * TORTIOUS ACTION, ARISING OUT OF OR IN CONNECTION WITH THE USE OR PERFORMANCE OF
 * THIS SOFTWARE.
 */
import type { Plan } from "../plan/plan.js";
import type { PlanJson } from "../plan/stored.js";
import { drawPage } from "./page.js";
import { drawPicture } from "./picture.js";
import { SHEETS } from "./sheet.js";
import { readPlan } from "./subject.js";

/**
 * Draws a plan's tree above its cost and memory, step by step. The picture refers to nothing outside itself, and
 * follows the viewer's light or dark setting. Takes a plan, or its stored JSON as a value or as text.
 *
 * @example
 * writeFileSync("plan.svg", planToSvg(contractPath("ij,jk,kl->il", [[2, 50], [50, 50], [50, 900]])));
 */
export function planToSvg(plan: Plan | PlanJson | string): string {
  return drawPicture(readPlan(plan), SHEETS[0]).xml;
}

/** A page that works offline: the picture, details of each step on hover, and a table of the dearest steps. */
export function planToHtml(plan: Plan | PlanJson | string): string {
  return drawPage(readPlan(plan));
}
