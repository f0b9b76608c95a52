// Remembers how far each table is scrolled, through refreshes and for Back.

import { el } from "./dom.js";
import { state } from "./state.js";

/** Under other values of these, a table has other rows and starts at its top. */
const PLACE = ["view", "match", "capture", "kind", "part", "sort", "focus", "ignore", "hide"];

/** @type {Map<string, number>} */
const offsets = new Map();

/** @param {HTMLElement} box */
const keyOf = (box) => JSON.stringify([box.dataset.key, ...PLACE.map((key) => state.get(key))]);

/**
 * A box in which a table scrolls.
 * @param {string} label
 * @param {string} className
 * @param {import("./dom.js").Child[]} content
 */
export function scroller(label, className, ...content) {
  const attributes = { role: "group", "aria-label": label, "data-key": label, tabindex: 0 };
  const box = el("div", { class: `scroller ${className}`, ...attributes }, ...content);
  box.addEventListener("scroll", () => box.isConnected && offsets.set(keyOf(box), box.scrollTop));
  return box;
}

/** @param {HTMLElement} root */
export function restoreScroll(root) {
  for (const box of root.querySelectorAll(".scroller"))
    if (box instanceof HTMLElement) box.scrollTop = offsets.get(keyOf(box)) ?? 0;
}
