// One function: its cost, its callers and its callees.

import { ownerName } from "../draw/colours.js";
import { onKeys } from "../draw/surface.js";
import { formatEach, formatShare, formatWeight, measureOf, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el, facts, message } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { costCells, nameCell, numberHeading, sourceOf, table } from "../ui/table.js";
import { chosenStacks, filterActions } from "./choices.js";
import { FunctionLines } from "./function-lines.js";

/** @import { Source } from "../model/source.js" */
/** @import { FunctionReply, Neighbour } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */

const MOST_NEIGHBOURS = 200;

export class FunctionCard {
  #title = el("h2");
  #history;
  #lines = new FunctionLines();
  /**
   * What had the focus when the card opened, and gets it back.
   * @type {Element | null}
   */
  #opener = null;

  /** @param {Child} history Shown among the figures, where there is one. */
  constructor(history) {
    const close = button("×", () => this.#close(), {
      class: "plain",
      "aria-label": "Close the function",
    });
    this.#history = history;
    this.card = new Card("Function", el("div", "row", this.#title, close));
    this.card.element.classList.add("function");
    this.card.element.tabIndex = -1;
    onKeys(this.card.element, { Escape: () => this.#close() });
  }

  #close() {
    state.set({ function: null });
    const key = this.#opener instanceof HTMLElement && this.#opener.dataset.key;
    // A refresh may have replaced the row since.
    const opener =
      key && !this.#opener?.isConnected
        ? document.querySelector(`.functions [data-key="${CSS.escape(key)}"]`)
        : this.#opener;
    if (opener instanceof HTMLElement) opener.focus();
  }

  /** The card comes after a long table, so the keyboard is taken there. */
  #takeFocus() {
    const active = document.activeElement;
    if (!active?.matches(".functions button, .flame-graph, .crumbs button")) return;
    this.#opener = active;
    this.card.element.focus({ preventScroll: true });
  }

  /** @param {Source} source */
  update(source) {
    const [name, filters] = [state.get("function"), chosenStacks(source.kind)];
    const { element } = this.card;
    // The hot spot is read in the graph above, which must stay in view.
    const reveal = this.#title.textContent !== name && !state.flag("hot");
    element.hidden = !name;
    this.#title.textContent = name;
    if (!name) return this.card.cancel();
    if (reveal) this.#takeFocus();
    return this.card.load(
      [source.key, filters, name],
      (signal) => source.function(filters, name, signal),
      (reply) => {
        this.#show(reply);
        if (reveal) element.scrollIntoView({ block: "nearest" });
      },
    );
  }

  /** @param {FunctionReply} reply */
  #show(reply) {
    const { function: row, callers, callees, namesakes = [], total, unit, event } = reply;
    if (!row?.total) return this.card.show(message("This function has no samples here"));
    /**
     * @param {number} weight
     * @param {number} [margin]
     */
    const cost = (weight, margin) =>
      `${formatWeight(weight, unit)}${margin ? ` ± ${formatWeight(margin, unit)}` : ""} · ${formatShare(weight, total)}`;
    const place = [sourceOf(row), row.module].filter(Boolean).join(" in ");
    const actions = filterActions(row.name).map(({ label, note, act }) =>
      button(label, act, { title: note }),
    );
    this.#lines.show(reply);
    return this.card.show(
      facts([
        ["Self", cost(row.self, row.self_margin)],
        ["Total", cost(row.total, row.total_margin)],
        !!event && [
          "Count",
          `${plural(row.total_events ?? 0, event)} · ${formatEach(row.total, row.total_events)} a ${event}`,
        ],
        !!place && ["Where", place],
        !!row.code && ["Code", ownerName(row.code)],
      ]),
      el("div", "row tight", ...actions),
      this.#lines.element,
      this.#history,
      ...(namesakes.length
        ? neighbourTable("Functions of this name", row.name, namesakes, { total: row.total, unit })
        : []),
      ...neighbourTable("Callers", row.name, callers, { total: row.total, unit }),
      ...neighbourTable("Callees", row.name, callees, { total: row.total, unit }),
    );
  }
}

/**
 * @param {string} title
 * @param {string} name Whose neighbours they are.
 * @param {Neighbour[]} neighbours
 * @param {{total: number, unit: string}} whole
 */
function neighbourTable(title, name, neighbours, whole) {
  if (!neighbours.length) return [el("p", "quiet", `No ${title.toLowerCase()}.`)];
  const rows = neighbours.slice(0, MOST_NEIGHBOURS).map((row) => {
    const choose = row.kind === "label" ? undefined : () => state.set({ function: row.name });
    return el("tr", {}, nameCell(row, choose), ...costCells(row.total, whole));
  });
  const headings = [
    title,
    numberHeading(measureOf(whole.unit)),
    numberHeading("Share", "Of this function's total"),
  ];
  const box = scroller(title, "", table(headings, rows));
  box.dataset.key = `${title} of ${name}`;
  const rest = neighbours.length - rows.length;
  return [box, rest > 0 && el("p", "quiet", `And ${plural(rest, "lighter one")}.`)];
}
