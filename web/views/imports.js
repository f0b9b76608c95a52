// The files that were imported, each with a link to its profile and a way to delete it.

import { get } from "../app/api.js";
import { chooseFiles } from "../app/import.js";
import { freshness } from "../app/selection.js";
import { offerDeletion, viewOfImports } from "../app/stored-imports.js";
import { formatInstant } from "../model/time.js";
import { formatCount, formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el, message } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { table } from "../ui/table.js";

/** @import { ImportsReply } from "../model/types.js" */

const MOST_ROWS = 500;

/** @returns {import("./views.js").View} */
export function importsView() {
  const head = el(
    "div",
    "row",
    el("h2", "grow", "Imported files"),
    button("Import a file", chooseFiles, "primary"),
  );
  const card = new Card("Imports", head);
  return {
    element: card.element,
    controls: () => ["filters"],
    download: () => null,
    update() {
      const params = { match: state.get("match"), limit: MOST_ROWS };
      card.load(
        [params, freshness()],
        (signal) => get("imports", params, signal),
        (reply) => card.show(...describe(reply)),
      );
    },
  };
}

/** @param {ImportsReply} reply */
function describe({ imports, more }) {
  if (!imports.length)
    return [
      message(
        state.get("match") ? "No import has these labels" : "Nothing has been imported",
        "Drop a profile on this page to import it.",
      ),
    ];
  return [
    scroller(
      "Imported files",
      "imports",
      table(["File", "Holds", "Taken", "Imported", el("td")], imports.map(importRow)),
    ),
    more &&
      el(
        "p",
        "quiet",
        `These are the newest ${formatCount(MOST_ROWS)}. Filter by label for others.`,
      ),
  ];
}

/** @param {ImportsReply["imports"][number]} stored */
function importRow(stored) {
  const name = stored.name || `import ${stored.id}`;
  const href = state.link(viewOfImports([stored], stored.kinds[0]?.kind ?? ""));
  const labels = Object.entries(stored.labels)
    .map((pair) => pair.join("="))
    .join(", ");
  const holds = stored.kinds.map(({ kind, total, unit }) => `${kind} ${formatWeight(total, unit)}`);
  const attributes = {
    class: "link",
    "aria-label": `Delete ${name}`,
    "data-key": `Delete ${stored.id}`,
  };
  return el(
    "tr",
    {},
    el(
      "td",
      "wide",
      el("div", "name", el("a", { href, title: name }, name), el("span", "quiet", labels)),
    ),
    el("td", {}, holds.map((text) => text.replaceAll(" ", "\u00a0")).join(", ")),
    el("td", "number", formatInstant(stored.time)),
    el("td", "number", formatInstant(stored.stored)),
    el(
      "td",
      {},
      button("Delete", () => offerDeletion([stored], name), attributes),
    ),
  );
}
