// Above a flame chart: how busy the CPUs were, and the clock. A drag here selects a range.

import { activity } from "../model/capture.js";
import { formatClock } from "../model/time.js";
import { roundStep } from "../model/units.js";
import { el } from "../ui/dom.js";
import { ink } from "../ui/theme.js";
import { shade, waitColour } from "./colours.js";
import { shadeOutside } from "./flame-chart.js";
import { Surface, onDrag } from "./surface.js";

/** @import { Capture, Span } from "../model/types.js" */
/** @import { Timeline } from "./flame-chart.js" */

const BINS = 4096;
const PLOT = 36;

export class Ruler {
  element = el("div", {
    class: "ruler",
    role: "img",
    "aria-label": "Busy CPUs through the capture",
  });
  #surface = new Surface(this.element, () => this.#paint());
  /** @type {Timeline | null} */
  #timeline = null;
  #busy = new Float64Array();
  /** @type {Span | null} */
  #dragged = null;

  /** @param {(range: Span | null) => void} select */
  constructor(select) {
    this.element.append(this.#surface.canvas);
    onDrag(this.#surface, {
      move: (start, now) => {
        const times = [this.#timeAt(start.x), this.#timeAt(now.x)];
        this.#dragged = { from: Math.min(...times), to: Math.max(...times) };
        this.#paint();
      },
      end: () => {
        const range = this.#dragged;
        this.#dragged = null;
        select(range);
      },
      click: () => select(null),
    });
  }

  /** @param {Timeline} timeline */
  show(timeline) {
    if (timeline.capture !== this.#timeline?.capture) this.#busy = activity(timeline.capture, BINS);
    this.#timeline = timeline;
    this.#paint();
  }

  /** @param {number} x */
  #timeAt(x) {
    const { from, to } = this.#timeline?.view ?? { from: 0, to: 0 };
    return from + Math.max(0, Math.min(1, x / this.#surface.width)) * (to - from);
  }

  #paint() {
    const timeline = this.#timeline;
    if (!timeline || !this.#surface.begin()) return;
    this.#paintActivity(timeline.capture);
    this.#paintTicks(timeline);
    const range = this.#dragged ?? timeline.range;
    if (range) shadeOutside(this.#surface, timeline.view, range, PLOT);
  }

  /** @param {Capture} capture */
  #paintActivity({ length }) {
    const { context, width } = this.#surface;
    const most = Math.max(1, ...this.#busy);
    /** @param {number} x */
    const binAt = (x) => Math.min(BINS - 1, Math.floor((this.#timeAt(x) / length) * BINS));
    context.fillStyle = ink().sunken;
    context.fillRect(0, 0, width, PLOT);
    context.fillStyle = shade(waitColour(""));
    for (let x = 0; x < width; x += 2) {
      const bins = this.#busy.subarray(binAt(x), binAt(x + 2) + 1);
      const height = ((PLOT - 2) * bins.reduce((sum, busy) => sum + busy, 0)) / bins.length / most;
      context.fillRect(x, PLOT - height, 2, height);
    }
  }

  /** @param {Timeline} timeline */
  #paintTicks({ view, capture }) {
    const { context, width } = this.#surface;
    const step = roundStep(((view.to - view.from) / width) * 120);
    const digits = Math.max(0, 9 - Math.floor(Math.log10(step)));
    // Ticks fall on round times of the clock, where the capture knows when it began.
    const second = Math.floor(capture.start ?? 0);
    const lead = Math.round(((capture.start ?? 0) - second) * 1e3) * 1e6;
    for (
      let tick = Math.ceil((view.from + lead) / step) * step;
      tick <= view.to + lead;
      tick += step
    ) {
      const x = Math.round(((tick - lead - view.from) / (view.to - view.from)) * width);
      const fraction = ((tick % 1e9) / 1e9).toFixed(digits).slice(1);
      const label = capture.start
        ? formatClock(second + Math.floor(tick / 1e9)) + fraction
        : `${(tick / 1e9).toFixed(digits)} s`;
      context.fillStyle = ink().edge;
      context.fillRect(x, PLOT, 1, 16);
      context.fillStyle = ink().quiet;
      if (x + 4 + context.measureText(label).width < width)
        context.fillText(label, x + 4, PLOT + 11);
    }
  }
}
