// The step from waits for locks to the code that held them. The card shows only if there is any.

import { Selection } from "../app/selection.js";
import { formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";

/**
 * @typedef {object} Holder
 * @property {string} waiter
 * @property {string} waiter_service
 * @property {string} service
 * @property {string} place
 * @property {number} total
 * @property {string} match
 */

export class HoldersCard {
  #card = new Card(
    "Lock holders",
    el(
      "div",
      "row",
      el("h2", {}, "Who held the locks"),
      el("span", "quiet", "Click a holder to see its stacks."),
    ),
  );
  element = this.#card.element;

  constructor() {
    this.element.hidden = true;
  }

  /** @param {string} match Selects the threads that waited. */
  update(match) {
    const waiters = new Selection({ match, kind: undefined, idle: undefined });
    this.#card.load(
      waiters.key,
      (signal) =>
        waiters.query("holders", {}, signal).catch((error) => {
          if (!signal.aborted) this.element.hidden = false;
          throw error;
        }),
      (/** @type {{holders: Holder[]}} */ { holders }) => {
        const headings = ["Waiter", numberHeading("Waited"), "Lock released by"];
        this.element.hidden = !holders.length;
        this.#card.show(scroller("Lock holders", "threads", table(headings, holders.map(rowOf))));
      },
    );
  }
}

/** @param {Holder} holder */
function rowOf({ waiter, waiter_service: waiterService, service, place, total, match }) {
  const open = () => state.set({ view: "profile", kind: "holder", match });
  return el(
    "tr",
    {},
    el(
      "td",
      "thread",
      el(
        "div",
        "name",
        el("span", { class: "code", title: waiter }, waiter),
        el("span", "quiet", waiterService),
      ),
    ),
    numberCell(formatWeight(total)),
    el(
      "td",
      "wide",
      el(
        "div",
        "name",
        button(place, open, { class: "code", title: place, "data-key": `${match} ${place}` }),
        service !== waiterService && el("span", "quiet", service),
      ),
    ),
  );
}
