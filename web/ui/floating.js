// What floats above the page: the tooltip, menus, dialogs and the toast.

import { button, el, fill } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {{label: string, note?: string, act: () => void}} Action */

const MARGIN = 8;
const TOAST_MS = 8000;

const tip = el("div", { class: "tooltip", role: "tooltip", hidden: true });
const announcer = el("div", { class: "unseen", "aria-live": "polite" });

/**
 * Puts an element beside a point, on whichever side has room.
 * @param {HTMLElement} element
 * @param {Point} point
 * @param {number} gap
 */
function place(element, { x, y }, gap) {
  element.style.left = element.style.top = "0";
  const { offsetWidth: width, offsetHeight: height } = element;
  const right = document.documentElement.clientWidth - MARGIN;
  const top = y + gap + height > innerHeight - MARGIN ? y - gap - height : y + gap;
  element.style.left = `${Math.max(MARGIN, Math.min(x + gap, right - width))}px`;
  element.style.top = `${Math.max(MARGIN, top)}px`;
}

/**
 * @param {Point} point In the window.
 * @param {Child[]} content
 */
export function showTooltip(point, content) {
  if (!tip.isConnected) document.body.append(tip, announcer);
  fill(tip, ...content);
  tip.hidden = false;
  place(tip, point, 14);
}

/** Reads the tooltip out, for someone who moved there by keyboard. */
export function announceTooltip() {
  announcer.textContent = tip.innerText;
}

export function hideTooltip() {
  tip.hidden = true;
}

/** @param {MouseEvent} event */
export const pointOf = (event) => ({ x: event.clientX, y: event.clientY });

/** @param {Element} element */
export function pointBelow(element) {
  const { left, bottom } = element.getBoundingClientRect();
  return { x: left, y: bottom + 4 };
}

/**
 * Opens a box that Escape or a click elsewhere closes.
 * @param {Point} point
 * @param {string} label
 * @param {Child[]} content
 */
export function openPopover(point, label, ...content) {
  const box = el("div", { popover: "auto", role: "dialog", "aria-label": label }, ...content);
  box.addEventListener("toggle", () => box.matches(":popover-open") || box.remove());
  hideTooltip();
  document.body.append(box);
  box.showPopover();
  place(box, point, 0);
  box.querySelector("button")?.focus();
  return box;
}

/**
 * @param {Point} point
 * @param {string} title
 * @param {Action[]} actions
 */
export function openMenu(point, title, actions) {
  const items = actions.map(({ label, note, act }) => {
    const item = button(label, () => {
      box.hidePopover();
      act();
    });
    if (note) item.append(el("span", "quiet", note));
    return item;
  });
  const box = openPopover(point, title, el("div", "menu", el("h3", {}, title), ...items));
  box.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const index = items.findIndex((item) => item === document.activeElement);
    items.at((index + step) % items.length)?.focus();
  });
}

/**
 * A line in the corner. It goes by itself, unless it has more to read or something to press.
 * @param {Child[]} line
 * @param {Child[]} more
 */
export function showToast(line, more = []) {
  const close = button("×", () => toast.remove(), { class: "plain", "aria-label": "Dismiss" });
  const row = el("div", "row", ...line);
  const lasts = more.length > 0 || !!row.querySelector("a, button");
  const toast = el("aside", { class: "toast stack", role: "status" }, row, ...more);
  row.append(close);
  document.querySelector(".toast")?.remove();
  document.body.append(toast);
  if (!lasts) setTimeout(() => toast.remove(), TOAST_MS);
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
export function openDialog(title, ...content) {
  const close = button("×", () => dialog.close(), { class: "plain", "aria-label": "Close" });
  const head = el("div", "row", el("h2", "grow", title), close);
  const dialog = el("dialog", { "aria-label": title }, el("div", "stack", head, ...content));
  dialog.addEventListener("close", () => dialog.remove());
  hideTooltip();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}
