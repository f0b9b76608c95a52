// What a selection waits for, each group of threads' time by cause, and the stacks behind any part.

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
import { AnswerCard } from "./waiting-answer.js";

/** @import { Labels, SeriesReply } from "../model/types.js" */
/** @typedef {{labels: Labels, total: number, causes: Map<string, number>}} Group */

const CAUSES = Object.keys(WAITS);

/** @type {Record<string, string>} */
const STACK_TITLES = {
  remote: "Where calls are sent from",
  await: "Where tasks are parked",
  offcpu: "Where threads wait",
  wall: "Where threads spend their time",
};

/** @returns {import("./views.js").View} */
export function waitingView() {
  const timeline = new TimelineCard(chooseWindow);
  const advice = el("span", "quiet", "Click a thread or a cause to see its stacks.");
  const chosen = el("span", "row");
  const threads = new Card(
    "Threads",
    el("div", "row", el("h2", {}, "Time by thread and cause"), advice),
  );
  const holders = new HoldersCard();
  const explorer = new RemoteExplorer();
  const whose = el("h2");
  const which = el("span", "quiet");
  const answer = new AnswerCard(showAnswersKind);

  /** The chart is of the kind that has the answer. The stacks are its own, or a clicked part's. */
  function showAnswersKind() {
    if (!answer.kind) return;
    const charted = answer.kind === "offcpu" ? "wall" : answer.kind;
    const named = chosenKind() ? null : answer.stacks;
    const { kind, match } = named ?? { kind: chosenKind() ?? answer.kind, match: chosenMatch() };
    timeline.update(new Selection({ kind: charted }), groupOf(charted));
    whose.textContent = STACK_TITLES[kind];
    which.textContent = named?.match ?? "";
    explorer.update(new Selection({ kind, match }), groupOf(kind));
  }

  return {
    element: el(
      "div",
      "stack",
      answer.element,
      timeline.card.element,
      threads.element,
      holders.element,
      el("div", "row", whose, which, chosen),
      explorer.element,
    ),
    controls: () => ["filters", "window"],
    download: () => explorer.download(),
    update() {
      const all = new Selection({ kind: "wall" });
      answer.update(all);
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
      holders.update(chosenMatch());
      showAnswersKind();
    },
  };
}

/** @param {string} kind */
const groupOf = (kind) => (kind === "remote" ? "peer" : "wait");

const chosenPart = () => parseSelector(state.get("part")) ?? [];

/** The selection, narrowed to the part that was clicked. */
const chosenMatch = () =>
  state.get("part")
    ? formatSelector([...(parseSelector(state.get("match")) ?? []), ...chosenPart()])
    : state.get("match");

/** The kind that has that part's stacks; null if none was clicked. */
function chosenKind() {
  if (!state.get("part")) return null;
  return chosenPart().some(({ name }) => name === "peer") ? "remote" : "wall";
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
