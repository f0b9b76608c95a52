// Everything that is shown of one profile, whatever its source.

import { button, el, message } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { chosenFilters } from "./choices.js";
import { FlameCard } from "./flame-card.js";
import { FunctionCard } from "./function-card.js";
import { HotSpotNote } from "./hot-spot-note.js";
import { TablesCard } from "./tables-card.js";

/** @import { Source } from "../model/source.js" */
/** @import { Header } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */

export class Explorer {
  #parts;

  /**
   * @param {(header: Header) => Child} explainEmpty
   * @param {Child} [history] The chosen function over time.
   */
  constructor(explainEmpty, history) {
    const hotSpot = new HotSpotNote();
    const flame = new FlameCard(
      hotSpot.button,
      hotSpot.element,
      (header) => filteredAway() ?? explainEmpty(header),
    );
    const tables = new TablesCard();
    const details = new FunctionCard(history);
    this.#parts = [flame, tables, details, hotSpot];
    this.element = el(
      "div",
      "stack",
      flame.card.element,
      el("div", "tables", tables.card.element, details.card.element),
    );
  }

  /** @param {Source} source */
  update(source) {
    for (const part of this.#parts) part.update(source);
  }
}

function filteredAway() {
  if (!Object.values(chosenFilters()).some(Boolean)) return null;
  const clear = button("Remove them", () => state.set({ focus: null, ignore: null, hide: null }));
  return message("No stack passes the filters on functions", "", clear);
}
