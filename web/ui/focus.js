// Keeps the keyboard's place when the element that has the focus is replaced, hidden or disabled.

import { onKeys } from "../draw/surface.js";

/** @param {Element} element */
const isUsable = (element) => element.checkVisibility() && !element.matches(":disabled");

/**
 * The focus passes to the element with the same `data-key` in the same card, or else to the card.
 * @param {HTMLElement[]} lineage The element that lost the focus, and then its ancestors.
 */
function handOver([lost, ...ancestors]) {
  const home = ancestors.find((one) => one.matches(".card, main, dialog") && isUsable(one));
  if (!home) return;
  const twins = lost.dataset.key
    ? home.querySelectorAll(`[data-key="${CSS.escape(lost.dataset.key)}"]`)
    : [];
  const heir = [...twins].find(isUsable) ?? home;
  if (heir === home) home.tabIndex = -1;
  if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
}

export function keepFocus() {
  /** @type {HTMLElement[]} */
  let lineage = [];
  addEventListener("pointerdown", () => (lineage = []), true);
  addEventListener("focusin", (event) => {
    lineage = event.composedPath().filter((one) => one instanceof HTMLElement);
  });
  const changes = { childList: true, subtree: true, attributeFilter: ["hidden", "disabled"] };
  new MutationObserver(() => {
    const adrift =
      document.activeElement === document.body || document.activeElement === lineage[0];
    if (lineage.length && adrift && !isUsable(lineage[0])) handOver(lineage);
  }).observe(document.body, changes);
}

/**
 * Makes the buttons of a table's body one stop for Tab; the arrows move among them.
 * @param {HTMLTableElement} table
 */
export function roveButtons(table) {
  const [body] = table.tBodies;
  const buttons = [...body.querySelectorAll("button")];
  let current = 0;
  buttons.forEach((one, i) => (one.tabIndex = i ? -1 : 0));
  body.addEventListener("focusin", ({ target }) => {
    buttons[current].tabIndex = -1;
    current = Math.max(
      0,
      buttons.findIndex((one) => one === target),
    );
    buttons[current].tabIndex = 0;
  });
  /** @param {number} direction */
  const toNextRow = (direction) => () => {
    const row = buttons[current].closest("tr");
    const next = direction > 0 ? row?.nextElementSibling : row?.previousElementSibling;
    next?.querySelector("button")?.focus();
  };
  onKeys(body, {
    ArrowDown: toNextRow(1),
    ArrowUp: toNextRow(-1),
    ArrowRight: () => buttons[current + 1]?.focus(),
    ArrowLeft: () => buttons[current - 1]?.focus(),
  });
}
