// Resident memory over time against its limit, what keeps growing and where, and what has died.

import { get } from "../app/api.js";
import { EventsCard } from "../app/events-card.js";
import { addFilters } from "../app/filter-bar.js";
import { heapLead } from "../app/heap.js";
import { explainEmpty } from "../app/remote-explorer.js";
import { Selection, chooseWindow } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { equalities, fixedValue } from "../model/selector.js";
import { formatBytes } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";

/** @import { MemoryReply, Usage } from "../model/types.js" */

const MOST_ROWS = 200;
const WARMING_UP =
  "A JVM or .NET grows until its heap is full. It is listed as growing if that lasts ten minutes.";

/** @returns {import("./views.js").View} */
export function memoryView() {
  const timeline = new TimelineCard(chooseWindow);
  const usage = new Card("Memory", el("h2", {}, "Who holds it"));
  const events = new EventsCard();
  /** @type {Selection} */
  let selection;

  return {
    element: el("div", "stack", timeline.card.element, usage.element, events.card.element),
    controls: () => ["filters", "window"],
    download: () => ({
      path: "memory",
      params: paramsOf(selection.params),
      formats: [{ format: "", label: "JSON", ending: ".json" }],
      name: "smolder-memory",
    }),
    update() {
      const chosen = (selection = new Selection({ kind: "rss" }));
      timeline.update(chosen, fixedValue(state.get("match"), "service") ? "pid" : "service");
      usage.load(
        chosen.key,
        async (signal) => {
          await chosen.window();
          return get("memory", { ...paramsOf(chosen.params), limit: MOST_ROWS }, signal);
        },
        (/** @type {MemoryReply} */ reply) =>
          usage.show(...(reply.total ? describe(reply) : [explainEmpty(reply)])),
      );
      events.update(chosen);
    },
  };
}

/** @param {import("../app/api.js").Params} params */
const paramsOf = ({ from, to, match }) => ({ from, to, match });

/** @param {MemoryReply} reply */
function describe({ all, series, grouped_by: label }) {
  const headings = [
    label === "pid" ? "Process" : "Service",
    numberHeading("Last"),
    numberHeading("Peak"),
    numberHeading("Limit", "The sum of its cgroups' limits"),
    "Trend",
  ];
  const growing = all.growth?.service ? [all] : series;
  return [
    ...growing.map((one) => growthNote(one, one === all || label === "service" ? "" : "Process ")),
    scroller(
      "Memory by service or process",
      "threads",
      table(
        headings,
        series.map((one) => rowOf(one, label, all)),
      ),
    ),
  ];
}

/**
 * @param {Usage} usage
 * @param {string} prefix Before its own name; with none, it goes by its service's.
 */
function growthNote({ name, growth }, prefix) {
  if (!growth) return null;
  const { service, summary } = growth;
  return el(
    "p",
    "note",
    el("strong", {}, prefix ? prefix + name : (service ?? name)),
    ` ${summary} `,
    ...heapLead(growth),
  );
}

/**
 * @param {Usage} usage
 * @param {string} label
 * @param {Usage} all
 */
function rowOf(usage, label, all) {
  const { name, labels, last, last_seen: seen, peak, limit, growth } = usage;
  const value = labels[label];
  const choose = () => addFilters(equalities({ [label]: value }));
  const isGone = seen < all.last_seen;
  return el(
    "tr",
    {},
    el(
      "td",
      {},
      value && value !== "[other]"
        ? button(name, choose, { class: "link", "data-key": name })
        : name,
    ),
    numberCell(isGone ? "–" : formatBytes(last)),
    numberCell(formatBytes(peak)),
    numberCell(limit === null ? "–" : formatBytes(limit)),
    el(
      "td",
      "wide",
      growth && el("span", "badge bad", isGone || growth.ended ? "Grew" : "Growing"),
      usage.warming_up &&
        !isGone &&
        el("span", { class: "quiet", title: WARMING_UP }, "Warming up?"),
    ),
  );
}
