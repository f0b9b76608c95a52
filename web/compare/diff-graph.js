// A comparison as pictures: one differential flame graph, or the two sides beside each other.

import { NEUTRAL, SHIFT, changeColour, legendItem } from "../draw/colours.js";
import { FlameGraph } from "../draw/flame-graph.js";
import { chosenLook, filterActions, unfold } from "../explorer/choices.js";
import { crumbs, zoomTo } from "../explorer/crumbs.js";
import { CodeToggles, lookToggles } from "../explorer/flame-card.js";
import { diffTrees } from "../model/diff.js";
import { ROOT } from "../model/tree.js";
import { formatChange, formatShare, formatWeight } from "../model/units.js";
import { Card } from "../ui/card.js";
import { searchBox, segments } from "../ui/controls.js";
import { el, facts, fill } from "../ui/dom.js";
import { openMenu } from "../ui/floating.js";
import { state } from "../ui/state.js";

/** @import { DiffNodes, DiffReply } from "../model/types.js" */
/** @import { Point } from "../ui/floating.js" */

/** @typedef {{reply: DiffReply, path: string[]} & ReturnType<typeof diffTrees>} Drawable */
/** @typedef {(path: string[], signal: AbortSignal) => Promise<DiffReply>} FetchDetail */

export class DiffGraph {
  /** @type {{whole: Drawable, fetch: FetchDetail} | null} */
  #diff = null;
  /**
   * What is drawn: the whole, or the last detail that was fetched.
   * @type {Drawable | null}
   */
  #data = null;
  #actions = {
    zoom: (/** @type {number} */ node) => this.#data && zoomTo(this.#data.both, node),
    unfold,
    menu: (/** @type {number} */ node, /** @type {Point} */ at) => {
      const name = node !== ROOT && this.#data?.both.frameOf(node).name;
      if (name) openMenu(at, name, filterActions(name));
    },
  };
  #both = new FlameGraph("Differential flame graph", this.#actions);
  #base = new FlameGraph("Flame graph before", this.#actions);
  #target = new FlameGraph("Flame graph after", this.#actions);
  #sides = el(
    "div",
    "sides",
    el("h3", {}, "Before"),
    el("h3", {}, "After"),
    this.#base.element,
    this.#target.element,
  );
  #crumbs = el("nav", { class: "crumbs", "aria-label": "Zoom" });
  #legend = el("div", "legend");
  #crumbRow = el("div", "row", this.#crumbs, this.#legend);
  #raw;
  #code = new CodeToggles();
  #scale = segments("Scale", "scale", [
    ["", "Equal load", "Before is scaled to the load, or the requests, after"],
    ["absolute", "Absolute", "As measured, for equal lengths of time"],
    ["share", "Share", "Each side as parts of its own total"],
  ]);
  card = new Card(
    "Differential graph",
    el(
      "div",
      "row",
      segments("Layout", "layout", [
        ["", "Differential", "Widths are before and after together"],
        ["sides", "Side by side"],
      ]),
      searchBox(),
      el("span", "grow"),
      this.#scale,
      el("div", "row tight", ...this.#code.buttons, ...lookToggles()),
    ),
  );

  /**
   * @param {{raw?: boolean}} options `raw` colours every difference as it was measured, and not only
   *   the findings. It is for a side so brief that its samples could prove little.
   */
  constructor({ raw = false } = {}) {
    this.#raw = this.#scale.hidden = raw;
    fill(
      this.#legend,
      legendItem(changeColour(1, 0.7), "More"),
      legendItem(changeColour(-1, 0.7), "Less"),
      !raw && legendItem(SHIFT, "Shift"),
      legendItem(NEUTRAL, raw ? "About the same" : "No finding"),
    );
    const sides = [this.#base.element, this.#target.element];
    for (const [leader, follower] of [sides, sides.toReversed()]) {
      leader.addEventListener("scroll", () => {
        if (leader.matches(":hover, :focus")) follower.scrollTop = leader.scrollTop;
      });
    }
  }

  /**
   * @param {DiffReply} reply
   * @param {FetchDetail} fetch
   */
  show(reply, fetch) {
    this.#code.offer(!!(reply.base.interpreted || reply.target.interpreted));
    this.#data = { reply, path: [], ...diffTrees(reply) };
    this.#diff = { whole: this.#data, fetch };
    this.card.cancel();
    this.update();
  }

  clear() {
    this.#diff = this.#data = null;
    this.card.cancel();
    this.update();
  }

  update() {
    const zoom = state.list("zoom");
    if (this.#diff) {
      const { whole, fetch } = this.#diff;
      if (!this.#data?.path.every((step, i) => step === zoom[i])) this.#data = whole;
      if (!whole.reply.graph.pruned || !zoom.length) this.card.cancel();
      else {
        this.card.load(
          zoom,
          (signal) => fetch(zoom, signal),
          (reply) => {
            this.#data = { reply, path: zoom, ...diffTrees(reply) };
            this.#draw();
          },
        );
      }
    }
    this.#draw();
  }

  #draw() {
    const empty = !this.#data?.both.total[ROOT];
    this.card.element.hidden = empty;
    if (!this.#data || empty) return this.card.show();

    const { reply, base, target, both } = this.#data;
    const usual = this.#scale.querySelector("button");
    if (usual) usual.textContent = reply.base.work ? "Each request" : "Equal load";
    const look = {
      ...chosenLook(both),
      notable: (/** @type {number} */ node) => !!reply.graph.nodes.significant[node],
      seek: JSON.stringify([state.get("search"), reply.findings[0]?.function]),
      colour: (/** @type {number} */ node) =>
        (this.#raw ? rawColourOf : colourOf)(reply.graph.nodes, node),
      describe: (/** @type {number} */ node) => [
        el("strong", {}, both.frameOf(node).name),
        describe(reply, node),
      ],
    };
    const apart = state.get("layout") === "sides";
    fill(this.#crumbs, ...crumbs(both, look.zoom));
    this.card.show(this.#crumbRow, apart ? this.#sides : this.#both.element);
    if (!apart) return this.#both.show(look);
    const widest = Math.max(base.total[look.zoom], target.total[look.zoom]) || 1;
    this.#base.show({ ...look, tree: base, guide: both, extent: base.total[look.zoom] / widest });
    return this.#target.show({
      ...look,
      tree: target,
      guide: both,
      extent: target.total[look.zoom] / widest,
    });
  }
}

/**
 * @param {DiffNodes} nodes
 * @param {number} node
 */
function colourOf({ significant, shift, change }, node) {
  if (!significant[node]) return shift[node] ? SHIFT : NEUTRAL;
  const doublings = Math.abs(Math.log2(1 + (change[node] ?? -1)));
  return changeColour(significant[node], Math.min(1, doublings));
}

/**
 * The strength is the difference's share of the larger side.
 * @param {DiffNodes} nodes
 * @param {number} node
 */
function rawColourOf({ base, target }, node) {
  const difference = target[node] - base[node];
  if (Math.abs(difference) < Math.max(base[node], target[node]) / 4) return NEUTRAL;
  return changeColour(difference, Math.abs(difference) / Math.max(base[ROOT], target[ROOT]));
}

/**
 * @param {DiffReply} reply
 * @param {number} node
 */
function describe({ graph: { nodes }, target: { unit }, findings }, node) {
  /** @param {number[]} side */
  const cost = (side) =>
    `${formatWeight(side[node], unit)} · ${formatShare(side[node], side[ROOT])}`;
  const change = nodes.change[node];
  const finding = findings[nodes.finding[node] ?? -1];
  const how = !nodes.base[node]
    ? "new"
    : !nodes.target[node]
      ? "vanished"
      : change === null
        ? "unknown"
        : formatChange(change);
  return facts([
    ["Before", cost(nodes.base)],
    ["After", cost(nodes.target)],
    [
      "Change",
      nodes.significant[node]
        ? how
        : `${how}; ${nodes.shift[node] ? "part of a shift" : "not a finding"}`,
    ],
    typeof finding?.change === "number" && [
      "Finding",
      `${finding.function}, ${formatChange(finding.change)} over all its callers`,
    ],
  ]);
}
