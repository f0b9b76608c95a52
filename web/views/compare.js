// Two releases or two windows: what changed, how surely, and where.

import { get } from "../app/api.js";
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
      graph.show(null);
      return;
    }
    const idle = state.flag("idle") ? "show" : "hide";
    const params = {
      ...sides,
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
          if (!signal.aborted) graph.show(null);
          throw error;
        }),
      (reply) => {
        verdict.show(...describeDiff(reply));
        graph.show(reply);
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
  const [controls, chart] = [el("div", "row"), el("div", "contents")];

  return {
    element: el("div", "stack", controls, chart, verdict.element, graph.card.element),
    controls: () => (byWindows() ? ["kind", "filters", "window"] : ["kind", "filters"]),
    download: () =>
      asked && { path: "diff", params: asked, formats: FORMATS, name: "smolder-diff" },
    update() {
      const sides = byWindows() ? windows : releases;
      fill(controls, by, sides.controls);
      fill(chart, sides.chart);
      sides.update();
      graph.update();
    },
  };
}
