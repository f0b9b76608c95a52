// A flame graph on a canvas. Only the rows in view are painted, however deep the stacks.

import { layOut } from "../model/layout.js";
import { ROOT } from "../model/tree.js";
import { plural } from "../model/units.js";
import { el } from "../ui/dom.js";
import { announceTooltip, hideTooltip, pointOf, showTooltip } from "../ui/floating.js";
import { ink } from "../ui/theme.js";
import { MATCH, shade } from "./colours.js";
import { ROW, Surface, onKeys } from "./surface.js";

/** @import { Box } from "../model/layout.js" */
/** @import { Order, Tree } from "../model/tree.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Point } from "../ui/floating.js" */
/** @import { Colour } from "./colours.js" */

/**
 * @typedef {object} Picture
 * @property {Tree} tree
 * @property {number} zoom
 * @property {Order} order
 * @property {boolean} rootAtBottom
 * @property {boolean} [inverted]
 * @property {Uint8Array | null} matches By frame, while there is a search.
 * @property {(node: number) => Colour} colour
 * @property {(node: number) => Child[]} describe
 * @property {boolean} everyFrame Whether long chains of calls are drawn whole.
 * @property {(node: number) => boolean} [notable] Such frames are never folded, nor are matches.
 * @property {string} seek When this changes, a match or else a notable frame is brought into view.
 * @property {Tree} [guide] See layOut().
 * @property {number} [extent] The part of the width that the graph fills.
 */

/** @typedef {{zoom: (node: number) => void, unfold: () => void, menu?: (node: number, at: Point) => void}} Actions */

export class FlameGraph {
  #extent = el("div", "flame-extent");
  #outline = el("div", { class: "flame-outline", hidden: true });
  #surface;
  #actions;
  /** @type {Picture | null} */
  #picture = null;
  /** @type {Box[][]} */
  #rows = [];
  #laidOutFor = 0;
  #zoomDepth = 0;
  /** Where the keyboard is. */
  #cursor = { depth: 0, index: 0 };

  /**
   * @param {string} label
   * @param {Actions} actions
   */
  constructor(label, actions) {
    const attributes = {
      class: "flame flame-graph",
      tabindex: 0,
      role: "application",
      "aria-label": label,
    };
    this.element = el("div", attributes, this.#extent);
    this.#actions = actions;
    this.#surface = new Surface(this.element, () => this.#paint());
    this.#extent.append(this.#surface.canvas, this.#outline);
    this.element.addEventListener("scroll", () => this.#paint());
    this.#listenToPointer();
    this.#listenToKeys();
  }

  /** @param {Picture} picture */
  show(picture) {
    const [oldDepth, old] = [this.#zoomDepth, this.#picture];
    const cursorNode = this.#rows[this.#cursor.depth]?.[this.#cursor.index]?.node;
    this.#picture = picture;
    this.#layOut(picture);
    const moved = oldDepth !== this.#zoomDepth || old?.rootAtBottom !== picture.rootAtBottom;
    if (moved || this.#rows[this.#cursor.depth]?.[this.#cursor.index]?.node !== cursorNode) {
      this.#cursor = { depth: this.#zoomDepth, index: 0 };
      this.#point(null);
    }
    if (moved) this.#scrollToZoom(picture);
    if (old?.seek !== picture.seek) this.#seek(picture);
    this.#paint();
  }

  /** @param {Picture} picture */
  #layOut(picture) {
    const { tree, zoom, everyFrame, matches, notable, extent = 1 } = picture;
    /** @param {number} node */
    const foldable = (node) =>
      tree.frameOf(node).kind !== "label" && !matches?.[tree.frame[node]] && !notable?.(node);
    const foldStart = !picture.inverted;
    // The scroll bar's room is always kept, so the height set here cannot change the width.
    const [width, height] = [this.element.clientWidth, this.element.clientHeight];
    this.#laidOutFor = width;
    this.#rows = layOut(everyFrame ? picture : { ...picture, foldable, foldStart }, width * extent);
    this.#zoomDepth = this.#rows.findIndex(([box]) => box.node === zoom);
    // A zoom never shortens the graph, which would make the page jump.
    const floor = zoom === ROOT ? 0 : height;
    this.#extent.style.height = `${Math.max(floor, this.#rows.length * ROW)}px`;
  }

  /** @param {Picture} picture */
  #scrollToZoom({ rootAtBottom }) {
    const { clientHeight, scrollHeight } = this.element;
    const hidden = this.#zoomDepth * ROW > clientHeight / 3 ? (this.#zoomDepth - 3) * ROW : 0;
    this.element.scrollTop = rootAtBottom ? scrollHeight - clientHeight - hidden : hidden;
  }

  /** @param {Picture} picture */
  #seek({ tree, matches, notable }) {
    const wanted = matches ? (/** @type {number} */ node) => matches[tree.frame[node]] : notable;
    if (!wanted) return;
    let [widest, top] = [0, 0];
    for (const [depth, row] of this.#rows.entries()) {
      for (const { node, left, right, rest } of depth < this.#zoomDepth ? [] : row) {
        if (!rest && right - left > widest && wanted(node))
          [widest, top] = [right - left, this.#rowTop(depth)];
      }
    }
    const { scrollTop, clientHeight } = this.element;
    if (widest && (top < scrollTop || top + ROW > scrollTop + clientHeight))
      this.element.scrollTop = top - clientHeight / 2;
  }

  /**
   * The top of a row, measured from the top of the whole graph.
   * @param {number} depth
   */
  #rowTop(depth) {
    return this.#picture?.rootAtBottom
      ? this.element.scrollHeight - (depth + 1) * ROW
      : depth * ROW;
  }

  /** @param {number} y On the canvas. */
  #depthAt(y) {
    const { scrollTop, scrollHeight } = this.element;
    return Math.floor(
      (this.#picture?.rootAtBottom ? scrollHeight - scrollTop - y : scrollTop + y) / ROW,
    );
  }

  #paint() {
    const picture = this.#picture;
    if (!picture) return;
    if (this.#laidOutFor !== this.element.clientWidth) {
      const unseen = !this.#laidOutFor;
      this.#layOut(picture);
      if (unseen) {
        this.#scrollToZoom(picture);
        this.#seek(picture);
      }
    }
    if (!this.#surface.begin()) return;
    const { scrollTop } = this.element;
    const ends = [this.#depthAt(0), this.#depthAt(this.#surface.height)];
    const last = Math.min(Math.max(...ends), this.#rows.length - 1);
    for (let depth = Math.max(0, Math.min(...ends)); depth <= last; depth++) {
      const y = Math.round(this.#rowTop(depth) - scrollTop);
      for (const box of this.#rows[depth]) this.#paintBox(picture, box, y, depth < this.#zoomDepth);
    }
  }

  /**
   * @param {Picture} picture
   * @param {Box} box
   * @param {number} y
   * @param {boolean} ancestor
   */
  #paintBox({ tree, matches, colour }, { node, left, right, rest, folded }, y, ancestor) {
    const surface = this.#surface;
    if (rest) {
      surface.frame(left, right, y, ink().sunken, "");
      return;
    }
    if (folded) {
      surface.frame(left, right, y, shade(colour(node)), `⋯ ${plural(folded, "frame")}`, true);
      return;
    }
    const matched = matches?.[tree.frame[node]];
    const faded = !matched && (ancestor || !!matches);
    surface.frame(
      left,
      right,
      y,
      shade(matched ? MATCH : colour(node)),
      tree.frameOf(node).name,
      faded,
    );
  }

  /**
   * Outlines a box and describes it.
   * @param {{box: Box, depth: number, at: Point} | null} target
   */
  #point(target) {
    this.#outline.hidden = !target;
    this.#surface.canvas.style.cursor = target ? "pointer" : "";
    if (!target || !this.#picture) return hideTooltip();
    const { box, depth, at } = target;
    Object.assign(this.#outline.style, {
      left: `${Math.round(box.left)}px`,
      top: `${this.#rowTop(depth)}px`,
      width: `${Math.max(2, Math.round(box.right) - Math.round(box.left) - 1)}px`,
    });
    const narrow = ["Callees too narrow to draw. Click to zoom in on their caller."];
    if (box.folded) return showTooltip(at, describeFold(this.#picture.tree, box));
    return showTooltip(at, box.rest ? narrow : this.#picture.describe(box.node));
  }

  /** @param {Box} box */
  #open({ node, folded }) {
    if (folded) this.#actions.unfold();
    else this.#actions.zoom(node);
  }

  /** @param {MouseEvent} event */
  #hit(event) {
    const { x, y } = this.#surface.locate(event);
    const depth = this.#depthAt(y);
    const box = this.#rows[depth]?.find(({ left, right }) => x >= left && x < right);
    return box ? { box, depth, at: pointOf(event) } : null;
  }

  #listenToPointer() {
    const { canvas } = this.#surface;
    canvas.addEventListener("pointermove", (event) => this.#point(this.#hit(event)));
    canvas.addEventListener("pointerleave", () => this.#point(null));
    canvas.addEventListener("wheel", () => this.#point(null), { passive: true });
    canvas.addEventListener("click", (event) => {
      const target = this.#hit(event);
      if (target) this.#open(target.box);
    });
    canvas.addEventListener("contextmenu", (event) => {
      const target = this.#hit(event);
      if (!target || target.box.folded || !this.#actions.menu) return;
      event.preventDefault();
      const open = () => this.#actions.menu?.(target.box.node, target.at);
      // Some systems send this while the button is down, and its release would dismiss the menu.
      if (event.buttons) addEventListener("pointerup", () => setTimeout(open), { once: true });
      else open();
    });
  }

  #listenToKeys() {
    /** @param {number} down */
    const vertical = (down) => () => this.#moveDeeper(this.#picture?.rootAtBottom ? -down : down);
    /** @param {(box: Box, at: Point) => void} act */
    const atCursor = (act) => () => {
      const target = this.#showCursor();
      if (target) act(target.box, target.at);
    };
    onKeys(this.element, {
      ArrowLeft: () => this.#moveAlong(-1),
      ArrowRight: () => this.#moveAlong(1),
      ArrowDown: vertical(1),
      ArrowUp: vertical(-1),
      Enter: atCursor((box) => this.#open(box)),
      m: atCursor((box, at) => box.folded || this.#actions.menu?.(box.node, at)),
      Escape: () => {
        const picture = this.#picture;
        if (picture && picture.zoom !== ROOT) this.#actions.zoom(picture.tree.parent[picture.zoom]);
      },
    });
    this.element.addEventListener("blur", () => this.#point(null));
  }

  /** @param {number} step */
  #moveAlong(step) {
    const row = this.#rows[this.#cursor.depth] ?? [];
    let index = this.#cursor.index + step;
    while (row[index]?.rest) index += step;
    if (row[index]) this.#cursor.index = index;
    this.#showCursor();
  }

  /** @param {number} step 1 to the first callee, -1 to the caller. */
  #moveDeeper(step) {
    const from = this.#rows[this.#cursor.depth]?.[this.#cursor.index];
    if (!from) return;
    const depth = this.#cursor.depth + step;
    const inside = from.left + 0.5;
    const index = (this.#rows[depth] ?? []).findIndex(
      ({ left, right, rest }) => !rest && left <= inside && inside < right,
    );
    if (index >= 0) this.#cursor = { depth, index };
    this.#showCursor();
  }

  #showCursor() {
    const { depth, index } = this.#cursor;
    const box = this.#rows[depth]?.[index];
    if (!box) return null;
    const { element } = this;
    const top = this.#rowTop(depth);
    element.scrollTop = Math.min(
      top,
      Math.max(element.scrollTop, top + ROW - element.clientHeight),
    );
    const target = {
      box,
      depth,
      at: this.#surface.inWindow(box.left, top - element.scrollTop + ROW / 2),
    };
    this.#point(target);
    announceTooltip();
    return target;
  }
}

const FOLD_NAMES_SHOWN = 12;

/**
 * @param {Tree} tree
 * @param {Box} box
 */
function describeFold(tree, { node, folded, start }) {
  const names = tree.lineage(node).slice(-folded);
  return [
    el(
      "strong",
      {},
      `${plural(folded, "frame")} that ${start ? "lead to the work" : "only call the next"}`,
    ),
    ...names.slice(0, FOLD_NAMES_SHOWN).map((one) => el("div", "code", tree.frameOf(one).name)),
    folded > FOLD_NAMES_SHOWN && el("div", {}, "…"),
    el("div", "quiet", "Click to draw every frame."),
  ];
}
