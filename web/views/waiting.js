// Where each group of threads spends its time, by cause, and the stacks behind any part of that.

import { RemoteExplorer, explainEmpty } from "../app/remote-explorer.js";
import { Selection, chooseWindow } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { WAITS, swatch, waitColour, waitName } from "../draw/colours.js";
import { chosenFilters } from "../explorer/choices.js";
import { omissionsNote } from "../explorer/omissions.js";
import { equalities, formatSelector, parseSelector } from "../model/selector.js";
import { formatShare, formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, chip, el, fill } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";
import { HoldersCard } from "./holders.js";

/** @import { Labels, SeriesReply } from "../model/types.js" */
/** @typedef {{labels: Labels, total: number, causes: Map<string, number>}} Group */

const CAUSES = Object.keys(WAITS);

/** @returns {import("./views.js").View} */
export function waitingView() {
  const timeline = new TimelineCard(chooseWindow);
  const advice = el("span", "quiet", "Click a thread or a cause to see its stacks.");
  const chosen = el("span", "row");
  const threads = new Card(
    "Threads",
    el("div", "row", el("h2", {}, "Time by thread and cause"), advice, chosen),
  );
  const holders = new HoldersCard();
  const explorer = new RemoteExplorer();
  return {
    element: el(
      "div",
      "stack",
      timeline.card.element,
      threads.element,
      holders.element,
      explorer.element,
    ),
    controls: () => ["filters", "window"],
    download: () => explorer.download(),
    update() {
      const all = new Selection({ kind: "wall" });
      timeline.update(all, "wait");
      threads.load(
        [all.key, chosenFilters()],
        (signal) =>
          all.query(
            "series",
            { ...chosenFilters(), group_by: "service,thread,wait", limit: 1000, step: "30d" },
            signal,
          ),
        (/** @type {SeriesReply} */ reply) =>
          threads.show(...(reply.total ? describeThreads(reply) : [explainEmpty(reply)])),
      );
      const part = state.get("part");
      fill(chosen, !!part && chip(part, () => choose({})));
      advice.hidden = !!part;
      const match = formatSelector([
        ...(parseSelector(state.get("match")) ?? []),
        ...(parseSelector(part) ?? []),
      ]);
      holders.update(match);
      explorer.update(new Selection(part ? { kind: "wall", match } : { kind: "offcpu" }), "wait");
    },
  };
}

/** @param {Labels} labels */
function choose(labels) {
  state.set({ part: formatSelector(equalities(labels)) });
}

/** @param {SeriesReply} reply */
function groupsOf({ series }) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const {
    labels: { service = "", thread = "", wait = "" },
    total,
  } of series) {
    const key = JSON.stringify([service, thread]);
    const group = groups.get(key) ?? { labels: { service, thread }, total: 0, causes: new Map() };
    group.total += total;
    group.causes.set(wait, total);
    groups.set(key, group);
  }
  return [...groups.values()].filter(({ total }) => total > 0).sort((a, b) => b.total - a.total);
}

/** @param {SeriesReply} reply */
function describeThreads(reply) {
  const groups = groupsOf(reply);
  const rows = groups.map((group) => {
    const { service, thread } = group.labels;
    const name = button(thread || service || "unnamed", () => choose(group.labels), {
      class: "code",
      "data-key": `${service} ${thread}`,
    });
    return el(
      "tr",
      {},
      el(
        "td",
        "thread",
        el("div", "name", name, service !== thread && el("span", "quiet", service)),
      ),
      numberCell(formatWeight(group.total)),
      el("td", "wide", causeBar(group)),
    );
  });
  const waited =
    !!reply.idle_hidden || groups.some(({ causes }) => [...causes.keys()].some(Boolean));
  return [
    omissionsNote(reply),
    !waited &&
      el("p", "note", "No waiting was recorded here. Health says whether off-CPU time is sampled."),
    scroller(
      "Threads by cause",
      "threads",
      table(["Thread", numberHeading("Time"), "By cause"], rows),
    ),
  ];
}

/** @param {Group} group */
function causeBar({ labels, total, causes }) {
  const parts = [...causes].sort(([a], [b]) => CAUSES.indexOf(a) - CAUSES.indexOf(b));
  const segments = parts.map(([wait, time]) => {
    const label = `${waitName(wait)} ${formatShare(time, total)}`;
    const title = `${label}, ${formatWeight(time)}. ${WAITS[wait]?.meaning ?? ""}`;
    const segment = button("", () => choose({ ...labels, wait }), {
      title,
      "aria-label": label,
      "data-key": `${labels.service} ${labels.thread} ${wait}`,
    });
    segment.append(swatch(waitColour(wait)), el("span", {}, time / total > 0.08 ? label : ""));
    segment.style.flexGrow = String(time / total);
    return segment;
  });
  return el("div", "causes", ...segments);
}
