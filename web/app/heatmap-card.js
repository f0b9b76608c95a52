// The heatmap of a selection, with its scale.

import { Heatmap, heatShades, heaviestCell } from "../draw/heatmap.js";
import { chosenFilters } from "../explorer/choices.js";
import { ratesOf } from "../model/units.js";
import { Card } from "../ui/card.js";
import { el, fill } from "../ui/dom.js";
import { onThemeChange } from "../ui/theme.js";
import { resolvedWindow } from "./selection.js";

/** @import { HeatmapReply, Span } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

/** In seconds. Of a longer window, one hour is shown. */
const LONGEST = 3600;

export class HeatmapCard {
  #heatmap;
  #title = el("h2", {}, "Heatmap");
  #scale = el("span", "heat-scale");
  #most = el("span");
  #notes = el("span", "quiet grow");
  card = new Card(
    "Heatmap",
    el(
      "div",
      "row",
      this.#title,
      el("span", "row tight quiet", "0", this.#scale, this.#most),
      this.#notes,
    ),
  );
  /** @type {Span | null} */
  #shown = null;
  /** Rises when the chosen moment lies outside the hour that is shown. */
  #moves = 0;

  /** @param {(span: Span) => void} select */
  constructor(select) {
    this.#heatmap = new Heatmap(select);
    const paintScale = () =>
      (this.#scale.style.background = `linear-gradient(to right, ${heatShades().join()})`);
    paintScale();
    onThemeChange(paintScale);
  }

  /** The window of the last reply. */
  get window() {
    return this.#shown;
  }

  /**
   * @param {Selection} selection
   * @param {Span | null} moment
   */
  update(selection, moment) {
    const shown = this.#shown;
    if (moment && shown && (moment.to <= shown.from || moment.from >= shown.to)) {
      this.#shown = null;
      this.#moves++;
    }
    this.#heatmap.choose(moment);
    this.card.load(
      [selection.key, chosenFilters(), this.#moves],
      async (signal) => {
        const hour = hourOf(await selection.window(), moment);
        return selection.query("heatmap", { ...chosenFilters(), ...hour }, signal);
      },
      (reply) => this.#show(fromFirstData(reply), moment),
    );
  }

  /**
   * @param {HeatmapReply} reply
   * @param {Span | null} moment
   */
  #show(reply, moment) {
    const rates = ratesOf(reply);
    const whole = resolvedWindow();
    const span = { from: reply.start, to: reply.start + reply.columns.length };
    // A moment that is outside the whole window is no reason to ask again.
    this.#shown = moment && (moment.to <= span.from || moment.from >= span.to) ? null : span;
    this.#title.textContent = `${reply.title}, second by second`;
    this.#most.textContent = rates.format(rates.of(heaviestCell(reply), 1 / reply.rows));
    this.card.show(this.#heatmap.element);
    this.#heatmap.show(reply);
    const { scrollWidth, clientWidth } = this.#heatmap.element;
    fill(
      this.#notes,
      "Each column is one second, from top to bottom. ",
      scrollWidth > clientWidth && "Scroll sideways for more. ",
      !!whole && whole.to - whole.from > LONGEST + 1 && "This is one hour of the window. ",
      reply.total > 0 &&
        !reply.coverage?.fine &&
        el("strong", {}, "Some of this data has no fine times, and is spread evenly."),
    );
  }
}

/**
 * Without the seconds before the daemon ran, so that those with data are wider.
 * @param {HeatmapReply} reply
 */
function fromFirstData(reply) {
  const first = Math.max(
    0,
    reply.columns.findIndex((cells) => cells.some((cell) => cell !== null)),
  );
  return { ...reply, start: reply.start + first, columns: reply.columns.slice(first) };
}

/**
 * The hour of a window that holds the moment, or else its last.
 * @param {Span} window
 * @param {Span | null} moment
 */
function hourOf({ from, to }, moment) {
  if (to - from <= LONGEST + 1) return { from, to };
  const end = Math.min(to, Math.max(from + LONGEST, (moment?.from ?? to) + LONGEST / 2));
  return { from: end - LONGEST, to: end };
}
