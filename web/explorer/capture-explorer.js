// Everything that is shown of one capture: its flame chart, and a range of it as a profile.

import { legendItem, waitColour, waitName } from "../draw/colours.js";
import { FlameChart } from "../draw/flame-chart.js";
import { Ruler } from "../draw/ruler.js";
import { lanesOf, lanesThatFit, sliceTree } from "../model/capture.js";
import { cutCapture } from "../model/layers.js";
import { LocalSource } from "../model/source.js";
import { readSpan, writeSpan } from "../model/time.js";
import { formatCount, formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { chosenAmong, segments } from "../ui/controls.js";
import { button, chip, el, fill, message, setOptions } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { chosenCut, chosenMatches } from "./choices.js";
import { Explorer } from "./explorer.js";

/** @import { Lane } from "../model/capture.js" */
/** @import { Capture, Span } from "../model/types.js" */

/** Browsers limit how often the URL may change, so a pan is written there once it rests. */
const REST_MS = 200;
/** About as many rows as the chart shows without scrolling. */
const ROWS_IN_VIEW = 26;

/**
 * Each of a capture's samples either ran or waited.
 * @type {import("../ui/controls.js").Choices}
 */
const KINDS = [
  ["cpu", "CPU", "Time running on a CPU"],
  ["offcpu", "Off-CPU", "Time blocked, or waiting for a CPU"],
  ["wall", "Wall", "Both: all of each thread's time"],
];

export class CaptureExplorer {
  #chart = new FlameChart({
    view: (view) => this.#look(view),
    select,
    toggle: (lane) => {
      const toggled = new Set(state.list("lanes"));
      if (!toggled.delete(String(lane.index))) toggled.add(String(lane.index));
      state.set({ lanes: [...toggled] }, { replace: true });
    },
  });
  #ruler = new Ruler(select);
  #explorer = new Explorer(() =>
    message(
      "No samples of this kind in the selection",
      "Try Wall, another thread, or a wider range.",
    ),
  );
  #legend = el("div", "legend");
  #range = el("div", "row");
  #threads = el("select", { "aria-label": "Thread" });
  #card = new Card(
    "Flame chart",
    el(
      "div",
      "row",
      el("h2", {}, "Flame chart"),
      this.#legend,
      el("span", "grow"),
      el(
        "div",
        "row tight",
        button("−", () => this.#chart.zoom(2), { "aria-label": "Zoom out" }),
        button("+", () => this.#chart.zoom(0.5), {
          "aria-label": "Zoom in",
          title: "Or Ctrl and the wheel",
        }),
        button("Show all", () => this.#chart.zoom(Infinity)),
      ),
    ),
  );
  element = el(
    "div",
    "stack",
    this.#card.element,
    el("div", "row", segments("Kind", "kind", KINDS), this.#threads, this.#range),
    this.#explorer.element,
  );

  /**
   * `capture` is the `whole` one as the chart shows it, by the `cut` that is chosen.
   * @type {{whole: Capture, cut: string, capture: Capture, lanes: Lane[], open: Set<Lane>, number: number} | null}
   */
  #data = null;
  /** @type {LocalSource | null} */
  #source = null;
  /** @type {Span | null} */
  #moving = null;
  #timer = 0;

  constructor() {
    this.#threads.addEventListener("change", () => state.set({ thread: this.#threads.value }));
  }

  /** @param {Capture} capture */
  update(capture) {
    const cut = JSON.stringify(chosenCut());
    if (capture !== this.#data?.whole || cut !== this.#data.cut) this.#adopt(capture, cut);
    this.#draw();
    const range = chosenSpan("range", capture);
    const thread = capture.threads[Number(state.get("thread") || NaN)]
      ? Number(state.get("thread"))
      : null;
    const slice = {
      kind: chosenAmong("kind", KINDS),
      span: range ?? { from: 0, to: capture.length },
      thread,
    };
    const key = JSON.stringify([this.#data?.number, slice]);
    if (key !== this.#source?.key) {
      /** @type {import("../model/source.js").BuildWaits} */
      const waits = () =>
        capture.waits.flatMap((cause, wait) =>
          wait ? [[cause, sliceTree(capture, { ...slice, wait })]] : [],
        );
      this.#source = new LocalSource(key, () => sliceTree(capture, slice), waits);
    }
    this.#threads.value = String(thread ?? "");
    fill(
      this.#range,
      thread !== null &&
        chip(`thread: ${this.#threads.selectedOptions[0]?.text}`, () =>
          state.set({ thread: null }),
        ),
      ...this.#rangeControls(range),
    );
    this.#explorer.update(this.#source);
  }

  /**
   * @param {Capture} whole
   * @param {string} cut
   */
  #adopt(whole, cut) {
    const capture = cutCapture(whole, chosenCut());
    const lanes = lanesOf(capture);
    this.#data = {
      whole,
      cut,
      capture,
      lanes,
      open: lanesThatFit(lanes, ROWS_IN_VIEW),
      number: (this.#data?.number ?? 0) + 1,
    };
    const waits = [...new Set(lanes.flatMap((lane) => lane.states.value))].sort((a, b) => a - b);
    fill(
      this.#legend,
      ...waits.map((wait) =>
        legendItem(waitColour(capture.waits[wait]), waitName(capture.waits[wait])),
      ),
    );
    /** @type {[string, string][]} */
    const threads = lanes.map((lane) => [String(lane.index), lane.title]);
    setOptions(this.#threads, [["", "All threads"], ...threads], "");
    const lost =
      capture.lost > 0 &&
      el("p", "note", `Samples lost while recording: ${formatCount(capture.lost)}.`);
    const advice = el(
      "p",
      "quiet",
      capture.frequency > 0 &&
        `A running thread was sampled every ${formatWeight(1e9 / capture.frequency)}, so anything shorter may be missing or drawn too long. `,
      lanes.length > 1 && "Click a thread's name to open or close its stacks.",
    );
    if (lanes.length)
      this.#card.show(lost, el("div", {}, this.#ruler.element, this.#chart.element), advice);
    else
      this.#card.show(
        message("This capture has no samples", "Its processes may have ended before it began."),
      );
  }

  /** @param {Span | null} range */
  #rangeControls(range) {
    if (!range)
      return [el("span", "quiet", "Drag on the ruler, or click a frame, to see that range below.")];
    return [
      chip(`${formatWeight(range.to - range.from)} from ${formatWeight(range.from)}`, () =>
        state.set({ range: null }),
      ),
      button("Zoom the chart to it", () => this.#look(range), "link"),
    ];
  }

  #draw() {
    if (!this.#data) return;
    const { capture, lanes, open } = this.#data;
    const toggled = state.list("lanes");
    const timeline = {
      capture,
      lanes,
      view: this.#moving ?? chosenSpan("span", capture) ?? { from: 0, to: capture.length },
      range: chosenSpan("range", capture),
      matches: chosenMatches(capture.frames),
      isOpen: (/** @type {Lane} */ lane) => open.has(lane) !== toggled.includes(String(lane.index)),
    };
    this.#chart.show(timeline);
    this.#ruler.show(timeline);
  }

  /** @param {Span} view */
  #look(view) {
    this.#moving = view;
    this.#draw();
    clearTimeout(this.#timer);
    this.element.ariaBusy = "true";
    this.#timer = setTimeout(() => {
      this.element.ariaBusy = null;
      this.#moving = null;
      const whole = view.to - view.from >= (this.#data?.capture.length ?? 0);
      state.set({ span: whole ? null : writeRounded(view) }, { replace: true });
    }, REST_MS);
  }
}

/**
 * @param {Span | null} range
 * @param {number} [thread]
 */
function select(range, thread) {
  state.set({ range: range && writeRounded(range), thread: thread ?? null });
}

/** @param {Span} span */
const writeRounded = ({ from, to }) => writeSpan({ from: Math.round(from), to: Math.round(to) });

/**
 * @param {string} key
 * @param {Capture} capture
 */
function chosenSpan(key, capture) {
  const span = readSpan(state.get(key));
  if (!span || span.from >= capture.length) return null;
  return { from: span.from, to: Math.min(span.to, capture.length) };
}
