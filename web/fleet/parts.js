// What the fleet view's cards share.

import { equalities, narrow } from "../model/selector.js";
import { formatCores } from "../model/units.js";
import { el } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { costCells, numberCell, table } from "../ui/table.js";

/** @import { Header, Labels } from "../model/types.js" */

/**
 * @typedef {object} FleetCard
 * @property {HTMLElement} element
 * @property {(selection: import("../app/selection.js").Selection) => void} update
 */

/**
 * The mean over the time in which any host ran. Imports alone have only their range.
 * @param {number} weight
 * @param {Header} header
 */
export function coresOf(weight, { coverage, from, to }) {
  const seconds = coverage?.covered_seconds || (to ?? 0) - (from ?? 0);
  return seconds > 0 ? weight / 1e9 / seconds : 0;
}

/**
 * A weight in cores, and its share of the reply's total.
 * @param {number} weight
 * @param {Header} header
 */
export const coreCells = (weight, header) => [
  numberCell(formatCores(coresOf(weight, header))),
  costCells(weight, header)[1],
];

/** @param {import("../ui/dom.js").Child[]} content */
export const wideCell = (...content) => el("td", "wide", el("div", "name", ...content));

/**
 * A link to the flame graph of these labels, within the present filters.
 * @param {string} text
 * @param {Labels} labels
 */
export function profileLink(text, labels) {
  const match = narrow(state.get("match"), equalities(labels));
  return el("a", { href: state.link({ view: "profile", kind: "cpu", match }), title: text }, text);
}

/**
 * @param {string} label
 * @param {(string | HTMLElement)[]} headings
 * @param {HTMLElement[]} rows
 */
export const scrollingTable = (label, headings, rows) => scroller(label, "", table(headings, rows));
