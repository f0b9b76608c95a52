// Any past second: the heatmap and the stalls, and then one moment as a flame graph, as its
// difference from the time around it, or as a flame chart.

import { get } from "../app/api.js";
import { PROFILE_FORMATS } from "../app/download.js";
import { EventsCard } from "../app/events-card.js";
import { HeatmapCard } from "../app/heatmap-card.js";
import { kindControl } from "../app/kind-control.js";
import { RemoteExplorer } from "../app/remote-explorer.js";
import { pathParam } from "../app/remote-source.js";
import { Selection } from "../app/selection.js";
import { StallsCard } from "../app/stalls-card.js";
import { DiffGraph } from "../compare/diff-graph.js";
import { CaptureExplorer } from "../explorer/capture-explorer.js";
import { chosenCut, chosenFilters, chosenStacks } from "../explorer/choices.js";
import { formatSpan, readSpan, writeSpan } from "../model/time.js";
import { formatSeconds } from "../model/units.js";
import { Card } from "../ui/card.js";
import { chosenAmong, segments } from "../ui/controls.js";
import { button, chip, el, fill, message } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Download } from "../app/download.js" */
/** @import { Capture, Span } from "../model/types.js" */

/** @type {import("../ui/controls.js").Choices} */
const WAYS = [
  ["", "Flame graph", "The stacks of the chosen moment"],
  ["difference", "Difference", "What it has more of than the time around it"],
  ["chart", "Flame chart", "Each thread, in order of time"],
];
const HEATMAP_FORMATS = [
  { format: "svg", label: "Picture", ending: ".svg" },
  { format: "json", label: "JSON", ending: ".json" },
];
/** In seconds. */
const [LONGEST_CHART, LEAST_AROUND] = [60, 10];

/** @param {Span} span */
const lengthOf = ({ from, to }) => to - from;

/** @param {number} time */
const toMillisecond = (time) => Math.round(time * 1000) / 1000;

class Difference {
  #status = new Card("Time around");
  #graph = new DiffGraph({ raw: true });
  element = el("div", "stack", this.#status.element, this.#graph.card.element);

  /**
   * @param {Selection} selection
   * @param {Span} moment
   */
  update(selection, moment) {
    const seconds = Math.min(3600, Math.max(LEAST_AROUND, Math.ceil(lengthOf(moment))));
    const params = {
      ...selection.params,
      ...chosenStacks(),
      around: `${seconds}s`,
      view: "absolute",
    };
    this.#graph.update();
    this.#status.load(
      [selection.key, params],
      (signal) => {
        this.#graph.clear();
        return get("diff", params, signal);
      },
      (reply) => {
        const text = `“After” is this moment, and “before” is the ${formatSeconds(seconds)} on each side of it, scaled to the same length.`;
        this.#status.show(el("p", "quiet", text));
        this.#graph.show(reply, (path, signal) =>
          get("diff", { ...params, path: pathParam(path) }, signal),
        );
      },
    );
  }
}

class Chart {
  #status = new Card("How coarse");
  #explorer = new CaptureExplorer();
  element = el("div", "stack", this.#status.element, this.#explorer.element);
  /** @type {Capture | null} */
  #capture = null;
  /** @type {import("../app/api.js").Params} */
  params = {};

  /**
   * @param {Selection} selection
   * @param {Span | null} moment With none, it shows the window's last minute.
   */
  update(selection, moment) {
    const { match } = selection.params;
    this.#status.load(
      [match, moment ?? selection.key],
      async (signal) => {
        this.#capture = null;
        const { from, to } = await selection.window();
        const last = { from: Math.max(from, to - LONGEST_CHART), to };
        this.params = { match, ...(moment ? withMargins(moment) : last) };
        return get("chart", this.params, signal);
      },
      (reply) => {
        this.#capture = reply;
        const span = { from: reply.start, to: reply.start + reply.length / 1e9 };
        const text = `${formatSpan(span)}, from the always-on samples. For finer detail, take a capture.`;
        this.#status.show(el("p", "quiet", text));
        this.#draw();
      },
    );
    this.#draw();
  }

  #draw() {
    this.#explorer.element.hidden = !this.#capture;
    if (this.#capture) this.#explorer.update(this.#capture);
  }
}

/**
 * With some of the time on each side, as far as a chart has room.
 * @param {Span} moment
 */
function withMargins(moment) {
  const room = Math.max(0, LONGEST_CHART - lengthOf(moment)) / 2;
  const margin = Math.min(room, Math.max(1, lengthOf(moment)));
  const from = toMillisecond(moment.from - margin);
  return { from, to: toMillisecond(Math.min(moment.to + margin, from + LONGEST_CHART)) };
}

/** @param {Span | null} moment */
function momentControls(moment) {
  if (!moment) return [];
  const around = { from: Math.floor(moment.from) - 30, to: Math.ceil(moment.to) + 30 };
  return [
    chip(`${formatSpan(moment)} (${formatSeconds(toMillisecond(lengthOf(moment)))})`, () =>
      state.set({ moment: null }),
    ),
    button(
      "Zoom the heatmap to it",
      () => state.set({ ...around, live: null, moment: writeSpan(moment) }),
      "link",
    ),
  ];
}

/** @returns {import("./views.js").View} */
export function momentsView() {
  const heatmap = new HeatmapCard((span) => state.set({ moment: writeSpan(span), live: null }));
  const stalls = new StallsCard();
  const events = new EventsCard({ hidesIfEmpty: true });
  const [explorer, difference, chart] = [new RemoteExplorer(), new Difference(), new Chart()];
  const invitation = el(
    "div",
    "card",
    message("Choose a moment", "Drag over the heatmap, or click the time of a stall."),
  );
  const [chosen, detail] = [el("div", "row"), el("div", "contents")];
  /** @type {() => Download} */
  let download;

  return {
    element: el(
      "div",
      "stack",
      heatmap.card.element,
      events.card.element,
      stalls.card.element,
      el("div", "row", segments("Show", "show", WAYS), chosen),
      detail,
    ),
    controls: () => ["kind", "filters", "window"],
    download: () => download?.() ?? null,
    update() {
      const selection = new Selection();
      const moment = readSpan(state.get("moment"));
      const way = chosenAmong("show", WAYS);
      download = () => ({
        path: "heatmap",
        params: { ...selection.params, ...chosenFilters(), ...heatmap.window },
        formats: HEATMAP_FORMATS,
        name: "smolder-heatmap",
      });
      fill(chosen, ...momentControls(moment));
      if (way === "chart") {
        fill(detail, chart.element);
        chart.update(selection, moment);
        download = () => ({
          path: "chart",
          params: { ...chart.params, ...chosenCut() },
          formats: PROFILE_FORMATS,
          name: "smolder-chart",
        });
      } else if (!moment) fill(detail, invitation);
      else if (way === "difference") {
        fill(detail, difference.element);
        difference.update(new Selection(moment), moment);
      } else {
        fill(detail, explorer.element);
        explorer.update(new Selection(moment), "");
        download = () => explorer.download();
      }
      heatmap.update(selection, moment);
      stalls.update(selection);
      events.update(selection);
      kindControl.update(selection);
    },
  };
}
