// Seconds across, and the fraction of a second down. A drag, or Shift and the arrows, selects the
// time from one cell to another. A window too long to fit scrolls sideways.

import { formatSpan, timeTicks } from "../model/time.js";
import { ratesOf } from "../model/units.js";
import { el } from "../ui/dom.js";
import { announceTooltip, hideTooltip, showTooltip } from "../ui/floating.js";
import { ink } from "../ui/theme.js";
import { Surface, onDrag, onKeys } from "./surface.js";

/** @import { HeatmapReply, Span } from "../model/types.js" */

const LEFT = 52;
const TOP = 6;
const BOTTOM = 20;
/** A narrower second could not be picked out with a pointer. */
const LEAST_COLUMN = 4;

/** From the least to the most. lib/report/heatmap.c has the light ones too. */
const LIGHT = ["fff0dc", "fedcb0", "fdc081", "fb9d52", "f1772c", "db5317", "b3360d", "7f2008"];
const DARK = ["38261d", "55301a", "7a3c17", "a44b16", "cf621d", "ef8636", "fbb265", "ffe0ad"];

export const heatShades = () => (ink().dark ? DARK : LIGHT).map((shade) => `#${shade}`);

/** @param {HeatmapReply} reply */
export const heaviestCell = ({ columns }) =>
  columns.reduce((most, cells) => Math.max(most, ...cells.map(Number)), 0);

export class Heatmap {
  #track = el("div", "heatmap-track");
  element = el(
    "div",
    { class: "heatmap", tabindex: 0, role: "application", "aria-label": "Heatmap" },
    this.#track,
  );
  #surface = new Surface(this.element, () => this.#paint());
  #select;
  /** @type {{reply: HeatmapReply, most: number} | null} */
  #data = null;
  /** @type {Span | null} */
  #chosen = null;
  /**
   * The cells under the pointer or the keyboard, counted from the first; a selection began at the anchor.
   * @type {{anchor: number, cell: number} | null}
   */
  #cursor = null;

  /** @param {(span: Span) => void} select */
  constructor(select) {
    this.#select = select;
    this.#track.append(this.#surface.canvas);
    onDrag(this.#surface, {
      hover: (at) => this.#moveTo(this.#cellAt(at), this.#cellAt(at)),
      move: (start, now) => this.#moveTo(this.#cellAt(start), this.#cellAt(now)),
      end: () => this.#commit(),
      click: () => this.#commit(),
    });
    this.#surface.canvas.addEventListener("pointerleave", () => this.#leave());
    this.element.addEventListener("blur", () => this.#leave());
    this.element.addEventListener("scroll", () => this.#paint());
    onKeys(this.element, {
      ArrowUp: (event) => this.#nudge(-1, event.shiftKey),
      ArrowDown: (event) => this.#nudge(1, event.shiftKey),
      ArrowLeft: (event) => this.#nudge(-this.#rows, event.shiftKey),
      ArrowRight: (event) => this.#nudge(this.#rows, event.shiftKey),
      Enter: () => this.#commit(),
      Escape: () => this.#leave(),
    });
  }

  /** @param {HeatmapReply} reply */
  show(reply) {
    const moved = reply.start !== this.#data?.reply.start;
    this.#data = { reply, most: heaviestCell(reply) };
    this.#track.style.minWidth = `${LEFT + LEAST_COLUMN * reply.columns.length}px`;
    if (moved) this.#reveal(this.#chosen?.from ?? reply.start + reply.columns.length);
    this.#paint();
  }

  /** @param {Span | null} span */
  choose(span) {
    if (span && span.from !== this.#chosen?.from) this.#reveal(span.from);
    this.#chosen = span;
    this.#paint();
  }

  get #rows() {
    return this.#data?.reply.rows ?? 1;
  }

  get #columns() {
    return this.#data?.reply.columns.length ?? 1;
  }

  get #columnWidth() {
    return Math.max(LEAST_COLUMN, (this.element.clientWidth - LEFT) / this.#columns);
  }

  /** @param {number} column */
  #xOf(column) {
    return Math.round(LEFT + column * this.#columnWidth - this.element.scrollLeft);
  }

  /** @param {number} fraction Of a second. */
  #yOf(fraction) {
    return Math.round(TOP + fraction * (this.#surface.height - TOP - BOTTOM));
  }

  /** @param {number} time */
  #reveal(time) {
    const x = this.#xOf(time - (this.#data?.reply.start ?? 0));
    const { clientWidth: width } = this.element;
    if (x < LEFT || x >= width) this.element.scrollLeft += x - width / 2;
  }

  /** @param {{x: number, y: number}} at */
  #cellAt({ x, y }) {
    /** @type {(part: number, count: number) => number} */
    const within = (part, count) => Math.max(0, Math.min(count - 1, Math.floor(part)));
    const column = (Math.max(x, LEFT) - LEFT + this.element.scrollLeft) / this.#columnWidth;
    const row = ((y - TOP) / (this.#surface.height - TOP - BOTTOM)) * this.#rows;
    return within(column, this.#columns) * this.#rows + within(row, this.#rows);
  }

  /** @param {{anchor: number, cell: number}} cursor */
  #spanOf({ anchor, cell }) {
    const start = 1000 * (this.#data?.reply.start ?? 0);
    /** @param {number} index */
    const timeOf = (index) => (start + (1000 * index) / this.#rows) / 1000;
    return { from: timeOf(Math.min(anchor, cell)), to: timeOf(Math.max(anchor, cell) + 1) };
  }

  /**
   * @param {number} anchor
   * @param {number} cell
   */
  #moveTo(anchor, cell) {
    if (!this.#data) return;
    const { reply } = this.#data;
    const [column, row] = [Math.floor(cell / reply.rows), cell % reply.rows];
    const weight = reply.columns[column][row];
    const rates = ratesOf(reply);
    this.#cursor = { anchor, cell };
    this.#paint();
    showTooltip(this.#surface.inWindow(this.#xOf(column + 1), this.#yOf((row + 1) / reply.rows)), [
      el("strong", {}, formatSpan(this.#spanOf(this.#cursor))),
      anchor === cell &&
        (weight === null ? "No data" : rates.format(rates.of(weight, 1 / reply.rows))),
    ]);
  }

  /**
   * @param {number} by
   * @param {boolean} extend
   */
  #nudge(by, extend) {
    const last = this.#columns * this.#rows - 1;
    const cell = this.#cursor ? Math.max(0, Math.min(last, this.#cursor.cell + by)) : last;
    this.#reveal(this.#spanOf({ anchor: cell, cell }).from);
    this.#moveTo(extend && this.#cursor ? this.#cursor.anchor : cell, cell);
    announceTooltip();
  }

  #commit() {
    const cursor = this.#cursor;
    this.#leave();
    if (cursor) this.#select(this.#spanOf(cursor));
  }

  #leave() {
    if (!this.#cursor) return;
    this.#cursor = null;
    hideTooltip();
    this.#paint();
  }

  #paint() {
    if (!this.#surface.begin() || !this.#data) return;
    const { canvas, context, width } = this.#surface;
    const first = Math.floor(this.element.scrollLeft / this.#columnWidth);
    const end = Math.min(this.#columns, first + Math.ceil(width / this.#columnWidth));
    canvas.style.width = `${width}px`;
    context.font = `11px ${ink().font}`;
    for (let column = first; column < end; column++) this.#paintColumn(this.#data, column);
    for (const span of [this.#chosen, this.#cursor && this.#spanOf(this.#cursor)])
      if (span) this.#outline(span, this.#data.reply.start, first, end);
    this.#paintAxes({ from: this.#data.reply.start + first, to: this.#data.reply.start + end });
  }

  /**
   * @param {{reply: HeatmapReply, most: number}} data
   * @param {number} column
   */
  #paintColumn({ reply, most }, column) {
    const { context } = this.#surface;
    const shades = heatShades();
    const [left, right] = [this.#xOf(column), this.#xOf(column + 1)];
    reply.columns[column].forEach((weight, row) => {
      if (weight === 0) return;
      const shade = Math.max(1, Math.round(((weight ?? 0) / most) * shades.length));
      const top = this.#yOf(row / reply.rows);
      context.fillStyle = weight === null ? ink().sunken : shades[shade - 1];
      context.fillRect(left, top, right - left, this.#yOf((row + 1) / reply.rows) - top);
    });
  }

  /**
   * @param {Span} span
   * @param {number} start The time of the first column.
   * @param {number} first The columns in view.
   * @param {number} end
   */
  #outline(span, start, first, end) {
    const { context } = this.#surface;
    const [from, to] = [span.from - start, span.to - start];
    const path = new Path2D();
    for (let column = Math.max(first, Math.floor(from)); column < Math.min(end, to); column++) {
      const top = this.#yOf(Math.max(from - column, 0));
      const left = this.#xOf(column);
      path.rect(left, top, this.#xOf(column + 1) - left, this.#yOf(Math.min(to - column, 1)) - top);
    }
    context.fillStyle = context.strokeStyle = ink().focus;
    context.lineWidth = 2;
    if (to - from <= 2) context.stroke(path);
    context.globalAlpha = to - from <= 2 ? 0.1 : 0.3;
    context.fill(path);
    context.globalAlpha = 1;
  }

  /** @param {Span} inView */
  #paintAxes(inView) {
    const { context, width, height } = this.#surface;
    const start = this.#data?.reply.start ?? 0;
    context.fillStyle = ink().card;
    context.fillRect(0, 0, LEFT, height);
    context.fillStyle = ink().edge;
    context.fillRect(LEFT, this.#yOf(1), width - LEFT, 1);
    context.fillStyle = ink().quiet;
    context.textAlign = "right";
    for (const part of [0, 0.25, 0.5, 0.75, 1])
      context.fillText(`${1000 * part} ms`, LEFT - 5, this.#yOf(part));
    context.textAlign = "center";
    for (const { time, label } of timeTicks(inView, width / 90)) {
      const x = this.#xOf(time - start);
      if (x < LEFT || x >= width - 24) continue;
      context.fillRect(x, this.#yOf(1), 1, 4);
      context.fillText(label, x, this.#yOf(1) + 13);
    }
  }
}
