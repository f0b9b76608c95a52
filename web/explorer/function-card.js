// One function: its cost, its callers and its callees.

import { formatShare, formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el, facts, message } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { costCells, nameCell, numberHeading, sourceOf, table } from "../ui/table.js";
import { chosenFilters, filterActions } from "./choices.js";

/** @import { Source } from "../model/source.js" */
/** @import { FunctionReply, Neighbour } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */

const MOST_NEIGHBOURS = 200;

export class FunctionCard {
  #title = el("h2");
  #history;

  /** @param {Child} history Shown among the figures, where there is one. */
  constructor(history) {
    const close = button("×", () => state.set({ function: null }), {
      class: "plain",
      "aria-label": "Close the function",
    });
    this.#history = history;
    this.card = new Card("Function", el("div", "row", this.#title, close));
    this.card.element.classList.add("function");
  }

  /** @param {Source} source */
  update(source) {
    const [name, filters] = [state.get("function"), chosenFilters()];
    const { element } = this.card;
    // The hot spot is read in the graph above, which must stay in view.
    const reveal = this.#title.textContent !== name && !state.flag("hot");
    element.hidden = !name;
    this.#title.textContent = name;
    if (!name) return this.card.cancel();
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
  #show({ function: row, callers, callees, total, unit }) {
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
    return this.card.show(
      facts([
        ["Self", cost(row.self, row.self_margin)],
        ["Total", cost(row.total, row.total_margin)],
        !!place && ["Where", place],
      ]),
      el("div", "row tight", ...actions),
      this.#history,
      neighbourTable("Callers", callers, { total: row.total, unit }),
      neighbourTable("Callees", callees, { total: row.total, unit }),
    );
  }
}

/**
 * @param {string} title
 * @param {Neighbour[]} neighbours
 * @param {{total: number, unit: string}} whole
 */
function neighbourTable(title, neighbours, whole) {
  if (!neighbours.length) return el("p", "quiet", `No ${title.toLowerCase()}.`);
  const rows = neighbours.slice(0, MOST_NEIGHBOURS).map((row) => {
    const choose = row.kind === "label" ? undefined : () => state.set({ function: row.name });
    return el("tr", {}, nameCell(row, choose), ...costCells(row.total, whole));
  });
  const headings = [
    title,
    numberHeading("Time"),
    numberHeading("Share", "Of this function's total"),
  ];
  return el(
    "div",
    { class: "scroller", role: "group", "aria-label": title, tabindex: 0 },
    table(headings, rows),
  );
}
