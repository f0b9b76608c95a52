// A kind's weight through a window, stacked by series. A drag, or Shift and the arrows, selects a span.

import { formatSpan, timeTicks } from "../model/time.js";
import { ratesOf } from "../model/units.js";
import { el, facts } from "../ui/dom.js";
import { announceTooltip, hideTooltip, showTooltip } from "../ui/floating.js";
import { ink } from "../ui/theme.js";
import { shade, swatch } from "./colours.js";
import { Surface, onDrag, onKeys } from "./surface.js";

/** @import { SeriesReply, Span } from "../model/types.js" */
/** @import { Colour } from "./colours.js" */

/** @typedef {{name: string, colour: Colour, values: (number | null)[]}} Layer */

/**
 * One thing that happened, such as a stall. It is marked above the chart, and a click opens it.
 * @typedef {{time: number, duration: number, title: string, text: string, open: () => void}} Episode
 */

/**
 * @typedef {object} Plot
 * @property {SeriesReply} reply
 * @property {Layer[]} layers
 * @property {{time: number, label: string}[]} [marks]
 * @property {Episode[]} [episodes]
 * @property {Episode[]} [events] Deaths, which are marked through the whole height of the chart.
 * @property {(number | null)[]} [limits] What the sum of the layers may not pass, by step.
 * @property {(Span & {label: string})[]} [bands]
 */

const LEFT = 52;
/** The height of the row above the chart, which has the names of releases and of bands. */
const LABELS = 16;
/** That of a second row, for the marks of stalls and deaths where the first is in use. */
const MARKS = 10;
const BOTTOM = 20;
/** Half the width of an episode's mark. */
const MARK = 4;
/** A limit that is more than this many times the peak would flatten the chart, and is not drawn. */
const FARTHEST_LIMIT = 4;

export class TimeChart {
  #surface;
  #select;
  /** @type {Plot | null} */
  #plot = null;
  /**
   * The steps under the pointer or the keyboard; the anchor is where a selection began.
   * @type {{anchor: number, step: number} | null}
   */
  #cursor = null;

  /**
   * @param {string} label
   * @param {number} height
   * @param {{select: (span: Span) => void}} actions
   */
  constructor(label, height, { select }) {
    this.element = el("div", {
      class: "time-chart",
      tabindex: 0,
      role: "application",
      "aria-label": label,
    });
    this.element.style.height = `${height}px`;
    this.#select = select;
    this.#surface = new Surface(this.element, () => this.#paint());
    this.element.append(this.#surface.canvas);
    onDrag(this.#surface, {
      hover: (at) => this.#hover(at),
      click: (at) => {
        hideTooltip();
        this.#episodeAt(at)?.open();
      },
      move: (start, now) => this.#moveTo(this.#stepAt(start.x), this.#stepAt(now.x), now.y),
      end: () => this.#commit(),
    });
    this.#surface.canvas.addEventListener("pointerleave", () => this.#leave());
    this.element.addEventListener("blur", () => this.#leave());
    onKeys(this.element, {
      ArrowLeft: (event) => this.#nudge(-1, event.shiftKey),
      ArrowRight: (event) => this.#nudge(1, event.shiftKey),
      Enter: () => this.#commit(),
      Escape: () => this.#leave(),
    });
  }

  /** @param {Plot} plot */
  show(plot) {
    this.#plot = plot.reply.times.length ? plot : null;
    this.#paint();
  }

  /** Where the plot itself begins. */
  get #top() {
    const { marks, bands, events, episodes } = this.#plot ?? {};
    const hasBoth = (marks?.length || bands?.length) && (events?.length || episodes?.length);
    return LABELS + (hasBoth ? MARKS : 0);
  }

  /**
   * The time from the first of two steps to the end of the last.
   * @param {number} a
   * @param {number} b
   */
  #spanOf(a = 0, b = Infinity) {
    const { times = [], step = 0 } = this.#plot?.reply ?? {};
    return {
      from: times[Math.min(a, b)],
      to: times[Math.min(Math.max(a, b), times.length - 1)] + step,
    };
  }

  /** @param {number} time */
  #xOf(time) {
    const { from, to } = this.#spanOf();
    const part = Math.max(0, Math.min(1, (time - from) / (to - from)));
    return Math.round(LEFT + part * (this.#surface.width - LEFT));
  }

  /** @param {number} x */
  #stepAt(x) {
    const count = this.#plot?.reply.times.length ?? 0;
    return Math.max(
      0,
      Math.min(count - 1, Math.floor(((x - LEFT) / (this.#surface.width - LEFT)) * count)),
    );
  }

  /**
   * Of those whose marks are under the pointer, a death, or else the longest.
   * @param {{x: number, y: number}} at
   */
  #episodeAt({ x, y }) {
    /** @param {Episode} episode */
    const isNear = ({ time }) => Math.abs(this.#xOf(time) - x) <= MARK;
    return (
      this.#plot?.events?.find(isNear) ??
      (y > this.#top + MARK ? [] : (this.#plot?.episodes ?? []))
        .filter(isNear)
        .sort((a, b) => b.duration - a.duration)
        .at(0)
    );
  }

  /** @param {{x: number, y: number}} at */
  #hover(at) {
    const episode = this.#episodeAt(at);
    this.#surface.canvas.style.cursor = episode ? "pointer" : "";
    if (!episode) return this.#moveTo(this.#stepAt(at.x), this.#stepAt(at.x), at.y);
    this.#leave();
    showTooltip(this.#surface.inWindow(at.x, this.#top), [
      el("strong", {}, episode.title),
      episode.text,
    ]);
  }

  /**
   * @param {number} anchor
   * @param {number} step
   * @param {number} y
   */
  #moveTo(anchor, step, y) {
    const plot = this.#plot;
    if (!plot) return;
    this.#cursor = { anchor, step };
    this.#paint();
    const span = this.#spanOf(anchor, step);
    const at = this.#surface.inWindow(this.#xOf(this.#spanOf(step, step).to), y);
    showTooltip(at, [
      el("strong", {}, formatSpan(span)),
      anchor === step && describeStep(plot, step, span),
    ]);
  }

  /**
   * @param {number} by
   * @param {boolean} extend
   */
  #nudge(by, extend) {
    const last = (this.#plot?.reply.times.length ?? 0) - 1;
    const step = this.#cursor ? Math.max(0, Math.min(last, this.#cursor.step + by)) : last;
    this.#moveTo(extend && this.#cursor ? this.#cursor.anchor : step, step, this.#top);
    announceTooltip();
  }

  #commit() {
    const cursor = this.#cursor;
    this.#leave();
    if (cursor) this.#select(this.#spanOf(cursor.anchor, cursor.step));
  }

  #leave() {
    hideTooltip();
    if (!this.#cursor) return;
    this.#cursor = null;
    this.#paint();
  }

  #paint() {
    const plot = this.#plot;
    if (!this.#surface.begin() || !plot) return;
    this.#surface.context.font = `11px ${ink().font}`;
    const sums = plot.reply.times.map((_, step) =>
      plot.layers.reduce((sum, layer) => sum + rate(plot, layer, step), 0),
    );
    const most = Math.max(...sums) || 1;
    const limits = (plot.limits ?? []).map((limit) =>
      limit && limit <= FARTHEST_LIMIT * most ? limit : 0,
    );
    const peak = Math.max(most, ...limits.map((limit) => 1.05 * limit));
    const gridStep = ratesOf(plot.reply).roundStep(peak / 3);
    const ceiling = Math.max(peak, gridStep);
    this.#paintAxes(plot, gridStep, ceiling);
    this.#paintGaps(plot);
    for (const band of plot.bands ?? []) this.#paintBand(band, band.label);
    this.#paintLayers(plot, ceiling);
    this.#paintLimits(plot, limits, ceiling);
    this.#paintEpisodes(plot);
    this.#paintEvents(plot);
    this.#paintMarks(plot);
    if (this.#cursor) this.#paintBand(this.#spanOf(this.#cursor.anchor, this.#cursor.step), "");
  }

  /** @param {Plot} plot */
  #paintGaps(plot) {
    const { context, height } = this.#surface;
    const count = plot.reply.times.length;
    for (let first = 0, end; first < count; first = end + 1) {
      for (end = first; end < count && isGap(plot, end);) end++;
      // The last step alone is most often a bucket that has not closed yet.
      if (end === first || first === count - 1) continue;
      const { from, to } = this.#spanOf(first, end - 1);
      const [left, right] = [this.#xOf(from), this.#xOf(to)];
      context.fillStyle = ink().sunken;
      context.fillRect(left, this.#top, right - left, height - this.#top - BOTTOM);
      context.fillStyle = ink().quiet;
      context.textAlign = "center";
      if (right - left > 56) context.fillText("no data", (left + right) / 2, this.#top + 12);
    }
  }

  /**
   * @param {Plot} plot
   * @param {number} gridStep
   * @param {number} ceiling
   */
  #paintAxes(plot, gridStep, ceiling) {
    const { context, width, height } = this.#surface;
    const floor = height - BOTTOM;
    context.textAlign = "right";
    for (let line = 0; line * gridStep <= ceiling; line++) {
      const y = Math.round(floor - ((line * gridStep) / ceiling) * (floor - this.#top));
      context.fillStyle = line ? ink().line : ink().edge;
      context.fillRect(LEFT, y, width - LEFT, 1);
      context.fillStyle = ink().quiet;
      context.fillText(
        ratesOf(plot.reply)
          .figure(line * gridStep)
          .replace(/(\.\d*[1-9])0+$|\.0+$/, "$1"),
        LEFT - 5,
        y,
        LEFT - 6,
      );
    }
    context.textAlign = "center";
    for (const { time, label } of timeTicks(this.#spanOf(), width / 90)) {
      const x = this.#xOf(time);
      context.fillStyle = ink().edge;
      context.fillRect(x, floor, 1, 4);
      context.fillStyle = ink().quiet;
      if (x < width - 24) context.fillText(label, x, floor + 13);
    }
  }

  /**
   * @param {Plot} plot
   * @param {number} ceiling
   */
  #paintLayers(plot, ceiling) {
    const { context, height } = this.#surface;
    const floor = height - BOTTOM;
    plot.reply.times.forEach((time, step) => {
      const [left, right] = [this.#xOf(time), this.#xOf(time + plot.reply.step)];
      let [sum, y] = [0, floor];
      for (const layer of plot.layers) {
        sum += rate(plot, layer, step);
        const top = Math.round(floor - (sum / ceiling) * (floor - this.#top));
        context.fillStyle = shade(layer.colour);
        context.fillRect(left, top, right - left - Number(right - left > 4), y - top);
        y = top;
      }
    });
  }

  /**
   * @param {Plot} plot
   * @param {number[]} limits By step; 0 where none is drawn.
   * @param {number} ceiling
   */
  #paintLimits({ reply }, limits, ceiling) {
    const { context, height } = this.#surface;
    const floor = height - BOTTOM;
    context.fillStyle = ink().bad;
    context.textAlign = "left";
    const first = limits.findIndex(Boolean);
    limits.forEach((limit, step) => {
      const { from, to } = this.#spanOf(step, step);
      const [left, y] = [
        this.#xOf(from),
        Math.round(floor - (limit / ceiling) * (floor - this.#top)),
      ];
      if (limit) context.fillRect(left, y, this.#xOf(to) - left, 1);
      if (step !== first) return;
      const label = `limit ${ratesOf(reply).format(limit)}`;
      const width = context.measureText(label).width + 5;
      context.fillText(
        label,
        left - width > LEFT ? left - width : left + 2,
        left - width > LEFT ? y : y + 8,
      );
    });
  }

  /** @param {Plot} plot */
  #paintEvents({ events = [] }) {
    const { context, height, width } = this.#surface;
    context.fillStyle = context.strokeStyle = ink().bad;
    context.lineWidth = 2;
    for (const at of new Set(events.map(({ time }) => this.#xOf(time)))) {
      const x = Math.min(at, width - MARK);
      context.fillRect(x, this.#top, 1, height - this.#top - BOTTOM);
      const cross = `M${x - MARK + 0.5} ${this.#top - 1}l${2 * MARK} ${-2 * MARK}m0 ${2 * MARK}l${-2 * MARK} ${-2 * MARK}`;
      context.stroke(new Path2D(cross));
    }
  }

  /**
   * @param {Span} span
   * @param {string} label
   */
  #paintBand({ from, to }, label) {
    const { context, height } = this.#surface;
    const [left, right] = [this.#xOf(from), this.#xOf(to)];
    if (left === right) return;
    context.fillStyle = ink().focus;
    context.globalAlpha = 0.16;
    context.fillRect(left, 0, right - left, height - BOTTOM);
    context.globalAlpha = 1;
    if (!label) return;
    for (const x of [left, right - 1]) context.fillRect(x, 0, 1, height - BOTTOM);
    context.fillStyle = ink().text;
    context.textAlign = "center";
    context.fillText(label, (left + right) / 2, LABELS / 2);
  }

  /**
   * The longer an episode, the stronger its mark.
   * @param {Plot} plot
   */
  #paintEpisodes({ episodes = [] }) {
    const { context } = this.#surface;
    /** @type {Map<number, number>} */
    const longest = new Map();
    for (const { time, duration } of episodes)
      longest.set(this.#xOf(time), Math.max(duration, longest.get(this.#xOf(time)) ?? 0));
    const most = Math.max(...longest.values());
    context.fillStyle = ink().accent;
    for (const [x, duration] of longest) {
      context.globalAlpha = 0.25 + 0.75 * Math.sqrt(duration / most);
      context.fill(new Path2D(`M${x} ${this.#top}l${-MARK} ${-MARK - 1}h${2 * MARK}z`));
    }
    context.globalAlpha = 1;
  }

  /** @param {Plot} plot */
  #paintMarks({ marks = [], bands = [] }) {
    const { context, width, height } = this.#surface;
    let free = width;
    context.fillStyle = ink().text;
    context.textAlign = "left";
    // From the right, so that the newest keeps its label when there is no room for all.
    const columns = marks.map(({ time }) => Math.round(this.#xOf(time)));
    let labelled = width;
    for (const x of [...new Set(columns)].sort((a, b) => b - a)) {
      const together = marks.filter((_, i) => columns[i] === x);
      const more = together.length > 1 ? ` +${together.length - 1}` : "";
      const label = together[together.length - 1].label + more;
      for (let y = x < labelled ? 2 : this.#top; y < height - BOTTOM; y += 5)
        context.fillRect(x, y, 1, 3);
      const size = context.measureText(label).width + 5;
      const start = x + size <= free ? x + 5 : x - size;
      if (start + size - 5 > free || bands.length) continue;
      context.fillText(label, start, LABELS / 2);
      labelled = Math.min(x, start);
      free = labelled - 4;
    }
  }
}

/**
 * The height of a layer at a step. Only the time that the daemon ran counts.
 * @param {Plot} plot
 * @param {Layer} layer
 * @param {number} step
 */
function rate({ reply }, { values }, step) {
  return ratesOf(reply).of(values[step] ?? 0, reply.covered[step] || reply.step);
}

/**
 * @param {Plot} plot
 * @param {number} step
 */
function isGap({ reply, layers }, step) {
  return !reply.covered[step] && layers.every(({ values }) => !values[step]);
}

/**
 * @param {Plot} plot
 * @param {number} step
 * @param {Span} span
 */
function describeStep(plot, step, { from, to }) {
  if (isGap(plot, step)) return "No data: nothing was sampled or imported.";
  const limit = plot.limits?.[step];
  const list = facts([
    ...plot.layers
      .filter(({ values }) => values[step])
      .map((layer) => {
        const name = el("span", "name", swatch(layer.colour), layer.name);
        return /** @type {[Node, string]} */ ([
          name,
          ratesOf(plot.reply).format(rate(plot, layer, step)),
        ]);
      }),
    !!limit && ["Limit", ratesOf(plot.reply).format(limit)],
    ...(plot.marks ?? [])
      .filter(({ time }) => time >= from && time < to)
      .map(({ label }) => /** @type {[string, string]} */ (["Release", label])),
  ]);
  return list.childElementCount ? list : "Nothing in this selection.";
}
