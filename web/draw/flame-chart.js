// A capture's threads through time: a lane for each, with the clock on the x-axis.

import { firstRunAfter } from "../model/capture.js";
import { formatWeight } from "../model/units.js";
import { el, facts } from "../ui/dom.js";
import { hideTooltip, showTooltip } from "../ui/floating.js";
import { sourceOf } from "../ui/table.js";
import { ink } from "../ui/theme.js";
import { MATCH, frameColour, shade, waitColour, waitName } from "./colours.js";
import { ROW, Surface, onDrag, onKeys } from "./surface.js";

/** @import { Lane, Runs } from "../model/capture.js" */
/** @import { Capture, Span } from "../model/types.js" */

/**
 * Spans are in nanoseconds from the capture's start.
 * @typedef {object} Timeline
 * @property {Capture} capture
 * @property {Lane[]} lanes
 * @property {Span} view
 * @property {Span | null} range
 * @property {Uint8Array | null} matches
 * @property {(lane: Lane) => boolean} isOpen
 */

/**
 * @typedef {object} Actions
 * @property {(view: Span) => void} view
 * @property {(range: Span | null, thread?: number) => void} select
 * @property {(lane: Lane) => void} toggle
 */

const TITLE = 22;
const STRIP = 8;
const HEAD = TITLE + STRIP + 2;
const GAP = 6;

export class FlameChart {
  #extent = el("div", "flame-extent");
  element = el(
    "div",
    { class: "flame lanes", tabindex: 0, role: "application", "aria-label": "Flame chart" },
    this.#extent,
  );
  #surface = new Surface(this.element, () => this.#paint());
  #actions;
  /** @type {Timeline | null} */
  #timeline = null;
  /** @type {{lane: Lane, top: number, bottom: number}[]} */
  #places = [];

  /** @param {Actions} actions */
  constructor(actions) {
    this.#actions = actions;
    this.#extent.append(this.#surface.canvas);
    this.element.addEventListener("scroll", () => this.#paint());
    this.#listenToPointer();
    onKeys(this.element, {
      ArrowLeft: () => this.#move(-0.15, 1),
      ArrowRight: () => this.#move(0.15, 1),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      Enter: () => this.#timeline && actions.select(this.#timeline.view),
      Escape: () => this.zoom(Infinity),
    });
  }

  /** @param {Timeline} timeline */
  show(timeline) {
    this.#timeline = timeline;
    let y = 0;
    this.#places = timeline.lanes.map((lane) => ({
      lane,
      top: y,
      bottom: (y += HEAD + GAP + (timeline.isOpen(lane) ? lane.depth * ROW : 0)),
    }));
    this.#extent.style.height = `${y}px`;
    this.#paint();
  }

  /** @param {number} factor Below 1 zooms in. */
  zoom(factor) {
    this.#move(0, factor);
  }

  /**
   * @param {number} shift In widths of the view.
   * @param {number} factor
   * @param {number} pivot The part of the width at which time stays put.
   */
  #move(shift, factor, pivot = 0.5) {
    if (!this.#timeline) return;
    const { view, capture } = this.#timeline;
    const old = view.to - view.from;
    const length = Math.min(Math.max(old * factor, 1e4), capture.length);
    const wanted = view.from + shift * old + (old - length) * pivot;
    const from = Math.max(0, Math.min(wanted, capture.length - length));
    hideTooltip();
    this.#actions.view({ from, to: from + length });
  }

  #paint() {
    const timeline = this.#timeline;
    if (!timeline || !this.#surface.begin()) return;
    const { scrollTop } = this.element;
    for (const { lane, top, bottom } of this.#places) {
      if (bottom < scrollTop || top > scrollTop + this.#surface.height) continue;
      const y = Math.round(top - scrollTop);
      if (timeline.isOpen(lane)) this.#paintStacks(timeline, lane, y + HEAD);
      // A lane's title stays in view for as long as its stacks do.
      this.#paintHead(
        timeline,
        lane,
        Math.min(Math.max(y, 0), Math.round(bottom - scrollTop) - HEAD),
      );
    }
    if (timeline.range) shadeOutside(this.#surface, timeline.view, timeline.range);
  }

  /**
   * Visits the runs in view, skipping those that would land on a pixel that is painted already.
   * @param {Runs} runs
   * @param {Span} view
   * @param {(left: number, right: number, value: number) => void} visit
   */
  #eachVisible(runs, view, visit) {
    const { width } = this.#surface;
    const scale = width / (view.to - view.from);
    let painted = -1;
    for (let i = firstRunAfter(runs, view.from); runs.from[i] < view.to; i++) {
      const right = Math.min(width, (runs.to[i] - view.from) * scale);
      if (Math.round(right) <= painted) continue;
      visit(Math.max(0, (runs.from[i] - view.from) * scale), right, runs.value[i]);
      painted = Math.round(right);
    }
  }

  /**
   * @param {Timeline} timeline
   * @param {Lane} lane
   * @param {number} y
   */
  #paintHead({ capture, view, isOpen }, lane, y) {
    const { context, width } = this.#surface;
    const title = `${isOpen(lane) ? "▾" : "▸"} ${lane.title}`;
    context.fillStyle = ink().card;
    context.fillRect(0, y, width, HEAD);
    context.fillStyle = ink().line;
    context.fillRect(0, y, width, 1);
    context.fillStyle = ink().text;
    context.fillText(title, 2, y + TITLE / 2 + 1);
    context.fillStyle = ink().quiet;
    context.fillText(
      `${formatWeight(lane.cpu)} on CPU`,
      14 + context.measureText(title).width,
      y + TITLE / 2 + 1,
    );
    this.#eachVisible(lane.states, view, (left, right, wait) => {
      context.fillStyle = shade(waitColour(capture.waits[wait]));
      context.fillRect(
        Math.round(left),
        y + TITLE,
        Math.max(1, Math.round(right) - Math.round(left)),
        STRIP,
      );
    });
  }

  /**
   * @param {Timeline} timeline
   * @param {Lane} lane
   * @param {number} top
   */
  #paintStacks({ capture, view, matches }, lane, top) {
    const surface = this.#surface;
    const last = Math.min(lane.depth - 1, Math.floor((surface.height - top) / ROW));
    for (let depth = Math.max(0, Math.floor(-top / ROW)); depth <= last; depth++) {
      this.#eachVisible(lane.rows[depth], view, (left, right, node) => {
        const index = capture.nodes.frame[node];
        const frame = capture.frames[index];
        surface.frame(
          left,
          right,
          top + depth * ROW,
          shade(matches?.[index] ? MATCH : frameColour(frame)),
          frame.name,
          !!matches && !matches[index],
        );
      });
    }
  }

  /** @param {{x: number, y: number}} at */
  #hit({ x, y }) {
    const { scrollTop } = this.element;
    const place = this.#places.find(({ bottom }) => y + scrollTop < bottom);
    if (!this.#timeline || !place) return null;
    const { view, isOpen } = this.#timeline;
    const { lane } = place;
    const inHead = y + scrollTop - Math.max(place.top, scrollTop);
    if (inHead < TITLE) return { lane };
    const time = view.from + (x / this.#surface.width) * (view.to - view.from);
    const depth = Math.floor((y + scrollTop - place.top - HEAD) / ROW);
    const run = runAt(
      inHead < HEAD ? lane.states : isOpen(lane) ? lane.rows[depth] : undefined,
      time,
    );
    return (
      run && {
        lane,
        run,
        node: inHead < HEAD ? undefined : run.value,
        wait: runAt(lane.states, time)?.value ?? 0,
      }
    );
  }

  /** @param {{x: number, y: number}} at */
  #hover(at) {
    const [hit, capture] = [this.#hit(at), this.#timeline?.capture];
    this.#surface.canvas.style.cursor = hit ? "pointer" : "";
    if (!hit?.run || !capture) return hideTooltip();
    const frame = hit.node === undefined ? null : capture.frames[capture.nodes.frame[hit.node]];
    const file = frame && sourceOf(frame);
    return showTooltip(this.#surface.inWindow(at.x, at.y), [
      el("strong", {}, frame?.name ?? hit.lane.title),
      facts([
        ["Lasts", formatWeight(hit.run.to - hit.run.from)],
        ["Starts at", formatWeight(hit.run.from)],
        ["State", waitName(capture.waits[hit.wait])],
        !!file && ["File", file],
      ]),
    ]);
  }

  #listenToPointer() {
    const surface = this.#surface;
    /** @type {{x: number, y: number} | null} */
    let last = null;
    onDrag(surface, {
      hover: (at) => this.#hover(at),
      move: (start, now) => {
        const from = last ?? start;
        last = now;
        this.element.scrollTop += from.y - now.y;
        this.#move((from.x - now.x) / surface.width, 1);
      },
      end: () => (last = null),
      click: (at) => {
        const hit = this.#hit(at);
        if (hit?.run) this.#actions.select(hit.run, hit.lane.index);
        else if (hit) this.#actions.toggle(hit.lane);
      },
    });
    surface.canvas.addEventListener("pointerleave", hideTooltip);
    surface.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const { width } = this.#surface;
    if (event.ctrlKey || event.metaKey) {
      const notch = Math.max(-60, Math.min(60, event.deltaY));
      this.#move(0, Math.exp(notch / 150), this.#surface.locate(event).x / width);
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#move(event.deltaX / width, 1);
    else return hideTooltip();
    return event.preventDefault();
  }
}

/**
 * @param {Runs | undefined} runs
 * @param {number} time
 */
function runAt(runs, time) {
  const i = runs ? firstRunAfter(runs, time) : 0;
  return runs && runs.from[i] <= time
    ? { from: runs.from[i], to: runs.to[i], value: runs.value[i] }
    : null;
}

/**
 * Marks a selected range by fading what lies outside it.
 * @param {Surface} surface
 * @param {Span} view What the surface's width covers.
 * @param {Span} range
 * @param {number} height
 */
export function shadeOutside({ context, width, height: full }, view, range, height = full) {
  const [left, right] = [range.from, range.to].map((time) =>
    Math.round(
      Math.max(-2, Math.min(width + 2, ((time - view.from) / (view.to - view.from)) * width)),
    ),
  );
  context.globalAlpha = 0.55;
  context.fillStyle = ink().card;
  context.fillRect(0, 0, left, height);
  context.fillRect(right, 0, width - right, height);
  context.globalAlpha = 1;
  context.fillStyle = ink().focus;
  for (const x of [left, right - 1]) context.fillRect(x, 0, 1, height);
}
