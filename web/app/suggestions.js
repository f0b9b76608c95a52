// What the text in the filter box could mean, from the labels that the selection has.

import { equalities, formatSelector, parseSelector } from "../model/selector.js";
import { formatWeight } from "../model/units.js";
import { state } from "../ui/state.js";
import { Selection } from "./selection.js";

/** @import { Matcher } from "../model/selector.js" */
/** @import { ValuesReply } from "../model/types.js" */

/**
 * One either completes a matcher, or begins one with a label's name.
 * @typedef {{label: string, note: string, exact: boolean, matchers?: Matcher[]}} Suggestion
 */

/** @typedef {{values: ValuesReply, labels: string[]}} Known */

const PARTIAL = /^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|==?)\s*["'“‘]?([^"'”’]*)["'”’]?\s*$/;

/**
 * A word alone is the start of a label's name, or else a service; a number alone is a process.
 * @param {string} typed
 */
export function splitTyped(typed) {
  const [, name, sign, value] = PARTIAL.exec(typed) ?? [];
  if (name) return { name, operator: sign === "==" ? "=" : sign, value: value.trim(), bare: false };
  const word = typed.trim().replace(/^["'“‘](.*)["'”’]$/, "$1");
  return { name: /^\d+$/.test(word) ? "pid" : "service", operator: "=", value: word, bare: true };
}

/**
 * The selection in which to look for a label's values: the present one, less what it says of that.
 * @param {string} label
 */
export function selectionFor(label) {
  const others = (parseSelector(state.get("match")) ?? []).filter(({ name }) => name !== label);
  const kind = state.get("view") === "waiting" ? "wall" : state.get("kind");
  return new Selection({ match: formatSelector(others), idle: "show", kind });
}

/**
 * @param {string} label
 * @param {AbortSignal} signal
 * @returns {Promise<Known>}
 */
export async function fetchKnown(label, signal) {
  const selection = selectionFor(label);
  const [values, { labels }] = await Promise.all([
    selection.query(`labels/${label}/values`, {}, signal),
    selection.query("labels", {}, signal),
  ]);
  return { values, labels };
}

/**
 * @param {string} typed
 * @param {Known} known
 * @returns {Suggestion[]} Those that are spelled just as was typed come first.
 */
export function suggest(typed, { values, labels }) {
  const { name, operator, value, bare } = splitTyped(typed);
  const all = [
    ...(bare ? labels : []).map((label) => ({ text: label, label, note: "" })),
    ...(bare && !value ? [] : values.values).map((text, i) => ({
      text,
      label: bare ? `${name}=${text}` : text,
      note: formatWeight(values.totals[i], values.unit),
      matchers: equalities({ [name]: text }).map((matcher) => ({ ...matcher, operator })),
    })),
  ];
  return all
    .filter(({ text }) => text.toLowerCase().includes(value.toLowerCase()))
    .map((one) => ({ ...one, exact: one.text === value }))
    .sort((a, b) => Number(b.exact) - Number(a.exact));
}
