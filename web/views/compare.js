// Two releases or two windows: what changed, how surely, and where.

import { get } from "../app/api.js";
import { pathParam } from "../app/remote-source.js";
import { freshness } from "../app/selection.js";
import { DiffGraph } from "../compare/diff-graph.js";
import { describeDiff } from "../compare/findings.js";
import { ReleaseSides, WindowSides } from "../compare/sides.js";
import { chosenStacks } from "../explorer/choices.js";
import { readSpan, writeSpan } from "../model/time.js";
import { equalities, formatSelector, narrow } from "../model/selector.js";
import { Card } from "../ui/card.js";
import { segments } from "../ui/controls.js";
import { chip, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Params } from "../app/api.js" */
/** @import { DiffReply } from "../model/types.js" */

const FORMATS = [
  { format: "svg", label: "Picture", ending: ".svg" },
  { format: "markdown", label: "Report", ending: ".md" },
  { format: "folded", label: "Folded stacks", ending: ".folded" },
  { format: "json", label: "JSON", ending: ".json" },
];

const byWindows = () => state.get("by") === "windows";

const WORK = [
  ["base_work", "Before"],
  ["target_work", "After"],
];

/** The server takes both counts or neither. */
function requestCounts() {
  const counts = WORK.map(([key]) => [key, state.get(key)]);
  return counts.every(([, count]) => count) ? Object.fromEntries(counts) : {};
}

/** Says whether the counts are in use, since they change every figure beneath. */
function describeCounts() {
  const [before, after] = WORK.map(([key]) => state.get(key));
  if (!before && !after) return null;
  if (!before || !after) return el("span", "badge warn", "Fill in both, or neither counts");
  return chip("for each request", () => state.set({ base_work: null, target_work: null }));
}

/**
 * A release that still runs has more samples each time that it is asked for. So the windows of the
 * first reply are kept in the URL, for zooms, downloads and copied links.
 * @param {Params} sides
 * @returns {Params}
 */
function heldSides(sides) {
  const [before, after] = state.get("held_sides").split("~").map(readSpan);
  if (!before || !after) return sides;
  const { base_release: base, target_release: target, ...rest } = sides;
  /** @param {Params[string]} release */
  const selector = (release) =>
    !!release && formatSelector(equalities({ release: String(release) }));
  const windows = { base_from: before.from, base_to: before.to, ...after };
  return { ...rest, base: selector(base), target: selector(target), ...windows };
}

/** @param {DiffReply} reply */
function windowsOf({ base, target }) {
  return [base, target]
    .map(({ coverage, now = Infinity }) => {
      const { requested_from: from = 0, requested_to: to = 0, newest } = coverage ?? {};
      return writeSpan({
        from,
        to: newest && newest > from ? Math.min(to, newest) : Math.min(to, now),
      });
    })
    .join("~");
}

function requestInputs() {
  const inputs = WORK.map(([key, side]) => {
    const input = el("input", {
      type: "number",
      min: 1,
      class: "work",
      placeholder: side,
      "aria-label": `Requests ${side.toLowerCase()}`,
    });
    let shown = "";
    const show = () => shown !== state.get(key) && (input.value = shown = state.get(key));
    input.addEventListener("change", () => state.set({ [key]: input.value }));
    show();
    state.watch(show);
    return input;
  });
  const title =
    "Optional: the requests that each side served. They replace those that Smolder counted.";
  const status = el("span");
  const showStatus = () => fill(status, describeCounts());
  showStatus();
  state.watch(showStatus);
  return el(
    "div",
    { class: "row tight work-counts", title },
    status,
    el("span", "quiet", "Requests"),
    ...inputs,
  );
}

/** @returns {import("./views.js").View} */
export function compareView() {
  const verdict = new Card("Verdict");
  const graph = new DiffGraph();
  /** @type {(() => Params) | null} */
  let asked = null;
  let answered = "";

  /** @param {Params | HTMLElement} sides */
  const compare = (sides) => {
    if (sides instanceof HTMLElement) {
      asked = null;
      verdict.cancel();
      verdict.show(sides);
      graph.clear();
      return;
    }
    const idle = state.flag("idle") ? "show" : "hide";
    const view = {
      ...requestCounts(),
      ...chosenStacks(),
      kind: state.get("kind"),
      idle,
      view: state.get("scale"),
    };
    asked = () => ({ ...heldSides(sides), ...view });
    const params = asked;
    // Holding the windows that a reply came with is no reason to ask again.
    const held = state.get("held_sides");
    if (held !== answered) verdict.cancel();
    answered = held;
    verdict.load(
      [sides, view, freshness()],
      (signal) =>
        get("diff", params(), signal).catch((error) => {
          if (!signal.aborted) graph.clear();
          throw error;
        }),
      (reply) => {
        if (!held && state.get("view") === "compare" && !state.flag("live"))
          state.settle({ held_sides: (answered = windowsOf(reply)) });
        verdict.show(...describeDiff(reply));
        graph.show(reply, (path, signal) =>
          get("diff", { ...params(), path: pathParam(path) }, signal),
        );
      },
    );
  };
  const releases = new ReleaseSides((sides) => byWindows() || compare(sides));
  const windows = new WindowSides(compare);
  const by = segments(
    "Compare",
    "by",
    [
      ["", "Releases"],
      ["windows", "Windows"],
    ],
    (value) => {
      // Windows have no list of services, so the one that was chosen becomes a filter.
      const service = value && state.get("service");
      const match = state.get("match");
      return { match: service ? narrow(match, equalities({ service })) : match };
    },
  );
  const work = requestInputs();
  const [controls, chart] = [el("div", "row"), el("div", "contents")];

  return {
    element: el("div", "stack", controls, chart, verdict.element, graph.card.element),
    controls: () => (byWindows() ? ["kind", "filters", "window"] : ["kind", "filters"]),
    download: () =>
      asked && { path: "diff", params: asked(), formats: FORMATS, name: "smolder-diff" },
    update() {
      const sides = byWindows() ? windows : releases;
      fill(controls, by, sides.controls, work);
      fill(chart, sides.chart);
      sides.update();
      graph.update();
    },
  };
}
