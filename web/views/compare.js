// Two releases or two windows: what changed, how surely, and where.

import { get } from "../app/api.js";
import { pathParam } from "../app/remote-source.js";
import { freshness } from "../app/selection.js";
import { DiffGraph } from "../compare/diff-graph.js";
import { describeDiff } from "../compare/findings.js";
import { ReleaseSides, WindowSides } from "../compare/sides.js";
import { chosenFilters } from "../explorer/choices.js";
import { Card } from "../ui/card.js";
import { segments } from "../ui/controls.js";
import { el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Params } from "../app/api.js" */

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

function requestInputs() {
  const inputs = WORK.map(([key, side]) => {
    const input = el("input", {
      type: "number",
      min: 1,
      class: "work",
      placeholder: side,
      "aria-label": `Requests ${side.toLowerCase()}`,
    });
    const show = () => document.activeElement === input || (input.value = state.get(key));
    input.addEventListener("change", () => state.set({ [key]: input.value }));
    show();
    state.watch(show);
    return input;
  });
  const title =
    "Optional. With the requests that each side served, a slowdown of everything can be told from more traffic.";
  return el(
    "div",
    { class: "row tight work-counts", title },
    el("span", "quiet", "Requests"),
    ...inputs,
  );
}

/** @returns {import("./views.js").View} */
export function compareView() {
  const verdict = new Card("Verdict");
  const graph = new DiffGraph();
  /** @type {Params | null} */
  let asked = null;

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
    const params = {
      ...sides,
      ...requestCounts(),
      ...chosenFilters(),
      kind: state.get("kind"),
      idle,
      view: state.get("scale"),
    };
    asked = params;
    verdict.load(
      [params, freshness()],
      (signal) =>
        get("diff", params, signal).catch((error) => {
          if (!signal.aborted) graph.clear();
          throw error;
        }),
      (reply) => {
        verdict.show(...describeDiff(reply));
        graph.show(reply, (path, signal) =>
          get("diff", { ...params, path: pathParam(path) }, signal),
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
    { zoom: null },
  );
  const work = requestInputs();
  const [controls, chart] = [el("div", "row"), el("div", "contents")];

  return {
    element: el("div", "stack", controls, chart, verdict.element, graph.card.element),
    controls: () => (byWindows() ? ["kind", "filters", "window"] : ["kind", "filters"]),
    download: () =>
      asked && { path: "diff", params: asked, formats: FORMATS, name: "smolder-diff" },
    update() {
      const sides = byWindows() ? windows : releases;
      fill(controls, by, sides.controls, work);
      fill(chart, sides.chart);
      sides.update();
      graph.update();
    },
  };
}
