// The costliest services and functions, in cores.

import { explainEmpty } from "../app/remote-explorer.js";
import { omissionsNote } from "../explorer/omissions.js";
import { formatCores, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { nameCell, numberCell, numberHeading } from "../ui/table.js";
import { coreCells, coresOf, profileLink, scrollingTable, wideCell } from "./parts.js";

/** @import { TopReply, ValuesReply } from "../model/types.js" */
/** @import { FleetCard } from "./parts.js" */

const MOST_ROWS = 100;

/** @returns {FleetCard} */
export function servicesCard() {
  const summary = el("span", "quiet");
  const card = new Card("Services", el("div", "row", el("h2", {}, "Costliest services"), summary));

  /** @param {ValuesReply} reply */
  function show(reply) {
    const cores = formatCores(coresOf(reply.total, reply));
    summary.textContent = reply.total
      ? `${cores} cores in ${plural(reply.values.length, "service")}`
      : "";
    const rows = reply.values
      .slice(0, MOST_ROWS)
      .map((service, i) =>
        el(
          "tr",
          {},
          wideCell(profileLink(service, { service })),
          ...coreCells(reply.totals[i], reply),
        ),
      );
    const headings = ["Service", numberHeading("Cores"), numberHeading("Share")];
    const rest = reply.values.length - rows.length;
    card.show(
      omissionsNote(reply),
      reply.total ? scrollingTable("By cores", headings, rows) : explainEmpty(reply),
      rest > 0 && el("p", "quiet", `And ${plural(rest, "lighter service")}.`),
    );
  }

  return {
    element: card.element,
    update: (selection) =>
      card.load(
        selection.key,
        (signal) => selection.query("labels/service/values", {}, signal),
        show,
      ),
  };
}

/** @returns {FleetCard} */
export function functionsCard() {
  const note = el("span", "quiet");
  const card = new Card("Functions", el("div", "row", el("h2", {}, "Costliest functions"), note));

  /** @param {TopReply} reply */
  function show(reply) {
    note.textContent = reply.coverage?.thinned ? "estimated from a sample of the stacks" : "";
    const rows = reply.functions
      .filter(({ self }) => self > 0)
      .map((row) =>
        el(
          "tr",
          {},
          nameCell(row, () => state.set({ view: "profile", kind: "cpu", function: row.name })),
          ...coreCells(row.self, reply),
          numberCell(formatCores(coresOf(row.total, reply))),
        ),
      );
    const headings = [
      "Function",
      numberHeading("Cores", "In its own code"),
      numberHeading("Share"),
      numberHeading("With callees", "In cores"),
    ];
    card.show(
      rows.length
        ? scrollingTable("By their own cores", headings, rows)
        : el("p", "quiet", "No function ran in this selection."),
    );
  }

  return {
    element: card.element,
    update: (selection) =>
      card.load(
        selection.key,
        (signal) => selection.query("top", { limit: MOST_ROWS }, signal),
        show,
      ),
  };
}
