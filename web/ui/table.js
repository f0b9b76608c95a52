// Pieces of tables.

import { ownerColour, swatch } from "../draw/colours.js";
import { formatShare, formatWeight } from "../model/units.js";
import { button, el } from "./dom.js";
import { roveButtons } from "./focus.js";

/** @import { Frame } from "../model/types.js" */
/** @import { Child } from "./dom.js" */

/**
 * @param {(string | HTMLElement)[]} headings A string is a plain column.
 * @param {HTMLElement[]} rows
 */
export function table(headings, rows) {
  const cells = headings.map((cell) => (typeof cell === "string" ? el("th", {}, cell) : cell));
  const made = el("table", {}, el("thead", {}, el("tr", {}, ...cells)), el("tbody", {}, ...rows));
  if (made.tBodies[0].querySelector("button")) roveButtons(made);
  return made;
}

/**
 * @param {string} label
 * @param {string} [title]
 */
export const numberHeading = (label, title) => el("th", { class: "number", title }, label);

/** @param {Child[]} content */
export const numberCell = (...content) => el("td", "number", ...content);

/**
 * A weight, and its share over a bar.
 * @param {number} part
 * @param {{total: number, unit: string}} whole
 */
export function costCells(part, { total, unit }) {
  const share = el("td", "number share", formatShare(part, total));
  share.style.setProperty("--share", `${total ? (100 * part) / total : 0}%`);
  return [numberCell(formatWeight(part, unit)), share];
}

/**
 * @param {Frame} frame
 * @param {() => void} [choose]
 */
export function nameCell(frame, choose) {
  const attributes = { class: "code", title: frame.name };
  const name = choose ? button(frame.name, choose, attributes) : el("span", attributes, frame.name);
  // A function with no name already goes by its module's.
  const module =
    !!frame.module &&
    !frame.name.startsWith(`${frame.module}+`) &&
    el("span", "quiet", frame.module);
  return el("td", "wide", el("div", "name", swatch(ownerColour(frame.code)), name, module));
}

/** @param {Frame} frame */
export function sourceOf({ file, line }) {
  return file && line ? `${file}:${line}` : file;
}
