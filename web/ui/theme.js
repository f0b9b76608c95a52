// Light and dark: the system's choice, until the user makes one.

import { button, el } from "./dom.js";

const STORAGE_KEY = "smolder-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const changes = new EventTarget();

/** @typedef {Record<"text" | "quiet" | "line" | "edge" | "card" | "sunken" | "accent" | "focus" | "bad", string> & {dark: boolean, font: string}} Ink */

/** @type {Ink | null} */
let cached = null;

function changed() {
  cached = null;
  changes.dispatchEvent(new Event("change"));
}
systemIsDark.addEventListener("change", changed);

/** @param {() => void} listener */
export function onThemeChange(listener) {
  changes.addEventListener("change", listener);
}

/** The style sheet's colours, in a form that a canvas takes. */
export function ink() {
  if (cached) return cached;
  const probe = document.body.appendChild(el("span"));
  /** @param {string} name */
  const read = (name) => {
    probe.style.color = `var(--${name})`;
    return getComputedStyle(probe).color;
  };
  const chosen = document.documentElement.dataset.theme;
  cached = {
    dark: chosen ? chosen === "dark" : systemIsDark.matches,
    font: getComputedStyle(probe).fontFamily,
    text: read("text"),
    quiet: read("quiet"),
    line: read("line"),
    edge: read("edge"),
    card: read("card"),
    sunken: read("sunken"),
    accent: read("accent"),
    focus: read("focus"),
    bad: read("bad"),
  };
  probe.remove();
  return cached;
}

/** A sandboxed export may not use storage, and then simply forgets. */
function storage() {
  try {
    return localStorage;
  } catch {
    return null;
  }
}

export function switchTheme() {
  const theme = ink().dark ? "light" : "dark";
  document.documentElement.dataset.theme = theme;
  storage()?.setItem(STORAGE_KEY, theme);
  changed();
}

/** Also restores the last choice. */
export function themeButton() {
  const kept = storage()?.getItem(STORAGE_KEY);
  if (kept) document.documentElement.dataset.theme = kept;
  const label = "Switch between light and dark";
  return button("◐", switchTheme, { class: "plain", "aria-label": label, title: label });
}
