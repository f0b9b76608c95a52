// The table of functions, and the call trees.

import { formatCount, formatEach, formatWeight, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { segments } from "../ui/controls.js";
import { button, el, fill, message } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { costCells, nameCell, numberCell, numberHeading, table } from "../ui/table.js";
import { CallTree } from "./call-tree.js";
import { chosenStacks, chosenShape } from "./choices.js";

/** @import { Source } from "../model/source.js" */
/** @import { FunctionRow, TopReply } from "../model/types.js" */

const FIRST_ROWS = 50;
const MOST_ROWS = 1000;

export class TablesCard {
  #functions = scroller("Functions", "functions");
  #count = el("p", "row quiet");
  #tree = new CallTree();
  card = new Card(
    "Tables",
    el(
      "div",
      "row",
      segments("Table", "table", [
        ["functions", "Functions"],
        ["down", "Top-down", "From the roots to what they call"],
        ["up", "Bottom-up", "From the functions that ran to their callers"],
      ]),
    ),
  );

  /** @param {Source} source */
  update(source) {
    const which = state.get("table");
    if (which === "down" || which === "up") this.#loadTree(source, which === "up");
    else this.#loadFunctions(source);
    this.#tree.update();
    this.#markChosen();
  }

  /**
   * @param {Source} source
   * @param {boolean} invert
   */
  #loadTree(source, invert) {
    const shape = { ...chosenShape(source.kind), invert };
    this.card.load(
      [source.key, shape],
      async (signal) => ({ ...(await source.graph(shape, [], signal)), signal }),
      ({ tree, header, signal }) => {
        this.#tree.show(tree, invert, (path) => source.graph(shape, path, signal));
        this.card.show(header.total ? this.#tree.element : message("No functions"));
      },
    );
  }

  /** @param {Source} source */
  #loadFunctions(source) {
    const filters = chosenStacks(source.kind);
    const limit = Math.min(Math.max(parseInt(state.get("rows")) || 0, FIRST_ROWS), MOST_ROWS);
    const sort = state.get("sort") === "total" ? "total" : "self";
    this.card.load(
      [source.key, filters, sort, limit],
      (signal) => source.top(filters, sort, limit, signal),
      (reply) => this.#showFunctions(reply),
    );
  }

  /** @param {TopReply} reply */
  #showFunctions(reply) {
    const { functions, function_count: count } = reply;
    if (!functions.length) return this.card.show(message("No functions"));
    const headings = [
      sortHeading("Self", "self", "In the function's own code"),
      numberHeading("Share"),
      sortHeading("Total", "total", "In the function and all that it calls"),
      numberHeading("Share"),
      ...countHeadings(reply.event),
      "Function",
    ];
    fill(
      this.#functions,
      table(
        headings,
        functions.map((row) => functionRow(row, reply)),
      ),
    );
    const showMore = () => state.set({ rows: functions.length * 5 }, { replace: true });
    const more =
      functions.length < Math.min(count, MOST_ROWS) && button("Show more", showMore, "link");
    fill(this.#count, `${formatCount(functions.length)} of ${plural(count, "function")}`, more);
    this.card.show(this.#functions, this.#count);
    return this.#markChosen();
  }

  #markChosen() {
    const chosen = state.get("function");
    for (const row of this.#functions.querySelector("tbody")?.rows ?? []) {
      row.classList.toggle("chosen", row.dataset.name === chosen);
    }
  }
}

/** @param {string} [event] */
function countHeadings(event) {
  if (!event) return [numberHeading("Samples", "In the function's own code")];
  return [
    numberHeading(
      `${event[0].toUpperCase()}${event.slice(1)}s`,
      "In the function and all that it calls",
    ),
    numberHeading(`A ${event}`),
  ];
}

/**
 * @param {string} label
 * @param {string} sort
 * @param {string} title
 */
function sortHeading(label, sort, title) {
  const attributes = {
    class: "number",
    title,
    "aria-sort": state.get("sort") === sort && "descending",
  };
  return el(
    "th",
    attributes,
    button(label, () => state.set({ sort })),
  );
}

/**
 * @param {FunctionRow} row
 * @param {TopReply} reply
 */
function functionRow(row, reply) {
  const [self, total] = [costCells(row.self, reply), costCells(row.total, reply)];
  if (row.self_margin)
    self[0].title = `± ${formatWeight(row.self_margin, reply.unit)} at 95% confidence`;
  if (row.total_margin)
    total[0].title = `± ${formatWeight(row.total_margin, reply.unit)} at 95% confidence`;
  const name = nameCell(row, () => state.set({ function: row.name }));
  return el(
    "tr",
    { "data-name": row.name },
    ...self,
    ...total,
    ...(reply.event
      ? [formatCount(row.total_events ?? 0), formatEach(row.total, row.total_events)]
      : [formatCount(row.self_samples)]
    ).map((text) => numberCell(text)),
    name,
  );
}
