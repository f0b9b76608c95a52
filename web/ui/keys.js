// Keys that work anywhere on the page, and the overlay that lists all keys.

import { button, el, facts } from "./dom.js";
import { openDialog } from "./floating.js";
import { state } from "./state.js";
import { switchTheme } from "./theme.js";

/** @typedef {{key: string, does: string, act: () => void}} Shortcut */

/**
 * Acts on the first such element that is in view, so that a key does what its control does.
 * @param {string} selector
 * @param {"click" | "focus"} how
 */
export function onVisible(selector, how) {
  return () => {
    const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
    all.find((element) => element.checkVisibility())?.[how]();
  };
}

/** @param {string} label */
export const press = (label) => onVisible(`button[data-key="${label}"]`, "click");

export const goToFunctions = onVisible('.tables tbody [tabindex="0"]', "focus");

/** @type {Shortcut[]} */
const COMMON = [
  { key: "/", does: "Search functions", act: onVisible(".search", "focus") },
  { key: "h", does: "Find the hot spot", act: press("Find the hot spot") },
  { key: "u", does: "Go to the functions", act: goToFunctions },
  { key: "g", does: "Go to the flame graph", act: onVisible(".flame-graph", "focus") },
  { key: "0", does: "Reset the zoom", act: () => state.set({ zoom: null }) },
  { key: "i", does: "Invert", act: press("Invert") },
  { key: "r", does: "Fold recursion", act: press("Fold recursion") },
  { key: "e", does: "Draw every frame of long chains", act: press("Every frame") },
  { key: "a", does: "Order by name, or heaviest first", act: press("A–Z") },
  { key: "b", does: "Root at the bottom, or the top", act: press("Flip") },
  { key: "c", does: "Light or dark", act: switchTheme },
];

/** @type {Record<string, [string, string][]>} */
const WITHIN = {
  "In a flame graph": [
    ["← → ↑ ↓", "Move among frames"],
    ["Enter", "Zoom in"],
    ["Esc", "Zoom out"],
    ["m", "Details, focus, hide (or right-click)"],
  ],
  "In a flame chart": [
    ["← →", "Pan (or drag)"],
    ["+ −", "Zoom (or Ctrl and the wheel)"],
    ["Enter", "Select what is in view"],
    ["Esc", "Show all"],
  ],
  "In a chart over time": [
    ["← →", "Move; with Shift, select"],
    ["Enter", "Use the selection"],
  ],
  "In a table": [
    ["↑ ↓", "Move among rows"],
    ["Enter", "Open the function; Esc closes it"],
  ],
  "In a call tree": [["← → ↑ ↓", "Close, open and move"]],
};

/**
 * @param {string} title
 * @param {[string, string][]} rows
 */
function keySection(title, rows) {
  /** @param {string} keys */
  const caps = (keys) => {
    const fragment = new DocumentFragment();
    fragment.append(...keys.split(" ").map((key) => el("kbd", {}, key)));
    return fragment;
  };
  return el(
    "section",
    {},
    el("h3", {}, title),
    facts(rows.map(([keys, does]) => [caps(keys), does])),
  );
}

/** @param {Shortcut[]} shortcuts */
function showHelp(shortcuts) {
  const sections = [
    keySection(
      "Anywhere",
      shortcuts.map(({ key, does }) => [key, does]),
    ),
    ...Object.entries(WITHIN).map(([title, rows]) => keySection(title, rows)),
  ];
  const reading =
    "In a flame graph each box is a function, and its width is its share of the time. The boxes " +
    "it calls hang from it; the part with none is its self time. Left to right is not time order.";
  const keys = el(
    "div",
    { class: "keys", tabindex: 0, role: "group", "aria-label": "Keys" },
    ...sections,
  );
  openDialog("Help", el("p", "quiet", reading), keys).className = "large";
}

/**
 * Listens for the keys, and returns the button that explains them.
 * @param {Shortcut[]} more
 */
export function installKeys(more) {
  /** @type {Shortcut[]} */
  const shortcuts = [
    ...more,
    ...COMMON,
    { key: "?", does: "This help", act: () => showHelp(shortcuts) },
  ];
  addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    const typing = event.target instanceof Element && event.target.matches("input, select");
    if (modified || typing || event.defaultPrevented) return;
    const shortcut = shortcuts.find(({ key }) => key === event.key);
    if (!shortcut || document.querySelector("dialog, :popover-open")) return;
    event.preventDefault();
    shortcut.act();
  });
  return button("?", () => showHelp(shortcuts), {
    class: "plain",
    "aria-label": "Help",
    title: "Help and keys",
  });
}
