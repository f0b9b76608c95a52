// The flame graph with its controls, its search, and the fetching of detail that was pruned.

import { frameColour, ownerLegend, ownerName } from "../draw/colours.js";
import { FlameGraph } from "../draw/flame-graph.js";
import { ROOT } from "../model/tree.js";
import { formatCount, formatShare, formatWeight, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { searchBox, toggle } from "../ui/controls.js";
import { button, el, facts, fill, setPressed } from "../ui/dom.js";
import { openMenu, pointBelow } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { sourceOf } from "../ui/table.js";
import { chosenCut, chosenLook, chosenShape, filterActions, unfold, usualCode } from "./choices.js";
import { crumbs, zoomTo } from "./crumbs.js";
import { omissionsNote } from "./omissions.js";
import { SearchStatus } from "./search-status.js";

/** @import { Graph, Source } from "../model/source.js" */
/** @import { Tree } from "../model/tree.js" */
/** @import { Header } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Point } from "../ui/floating.js" */

/** @typedef {Graph & {path: string[], inverted: boolean}} Loaded */

const KEPT_GRAPHS = 6;

export class FlameCard {
  #graph = new FlameGraph("Flame graph", {
    zoom: (node) => this.#shown && zoomTo(this.#shown.tree, node),
    unfold,
    menu: (node, at) => this.#openMenu(node, at),
  });
  #crumbs = el("nav", { class: "crumbs", "aria-label": "Zoom" });
  #legend = el("div", "legend");
  #crumbRow = el("div", "row", this.#crumbs, this.#legend);
  #search = new SearchStatus(() => {
    if (this.#shown && this.#loaded.includes(this.#shown)) this.#show(this.#shown);
  });
  #code = new CodeToggles();
  #shapeKey = "";
  /**
   * The graphs fetched for this shape, each in detail beneath its path.
   * @type {Loaded[]}
   */
  #loaded = [];
  /** @type {Loaded | null} */
  #shown = null;
  #explainEmpty;

  /**
   * @param {HTMLElement} hotSpotButton
   * @param {HTMLElement} hotSpotNote
   * @param {(header: Header) => Child} explainEmpty
   */
  constructor(hotSpotButton, hotSpotNote, explainEmpty) {
    this.#explainEmpty = explainEmpty;
    const head = el(
      "div",
      "row",
      el("h2", {}, "Flame graph"),
      hotSpotButton,
      searchBox(),
      this.#search.element,
      el("span", "grow"),
      el(
        "div",
        "row tight",
        ...this.#code.buttons,
        toggle("Invert", "Start from the functions that ran, and show their callers", "invert"),
        toggle("Fold recursion", "Draw calls that repeat only once", "fold"),
        ...lookToggles(),
      ),
    );
    this.card = new Card("Flame graph", head, hotSpotNote);
  }

  /** @param {Source} source */
  update(source) {
    this.#code.follow(source.kind);
    const shape = chosenShape(source.kind);
    const shapeKey = JSON.stringify([source.key, shape]);
    if (shapeKey !== this.#shapeKey) [this.#shapeKey, this.#loaded] = [shapeKey, []];

    // What is at hand is drawn at once; more detail follows if there is any.
    const zoom = state.list("zoom");
    this.#search.update(source, shape, zoom);
    const known = this.#loaded.findLast(({ path }) => path.every((step, i) => step === zoom[i]));
    if (known) this.#show(known);
    if (known && !lacksDetail(known, zoom)) this.card.cancel();
    else {
      this.card.load(
        [shapeKey, zoom],
        (signal) => source.graph(shape, zoom, signal),
        (graph) => this.#adopt({ ...graph, path: zoom, inverted: shape.invert }),
      );
    }
  }

  /** @param {Loaded} loaded */
  #adopt(loaded) {
    const others = this.#loaded.filter(({ path }) => path.length < loaded.path.length);
    this.#loaded = [...others.slice(0, KEPT_GRAPHS - 1), loaded];
    this.#show(loaded);
  }

  /** @param {Loaded} loaded */
  #show(loaded) {
    const { tree, header, inverted } = loaded;
    if (loaded !== this.#shown) fill(this.#legend, ...ownerLegend(tree.frames));
    this.#shown = loaded;
    this.#code.offer(!!header.interpreted);
    if (!tree.total[ROOT]) return this.card.show(omissionsNote(header), this.#explainEmpty(header));
    const look = chosenLook(tree, this.#search.readings);
    const more = button("⋯", () => this.#openMenu(look.zoom, pointBelow(more)), {
      class: "plain",
      "aria-label": "Details, focus or hide",
      title: "Details, focus or hide",
    });
    fill(
      this.#crumbs,
      ...crumbs(tree, look.zoom),
      isFunction(tree, look.zoom) && more,
      zoomSummary(tree, look.zoom, header),
    );
    this.card.show(omissionsNote(header), this.#crumbRow, this.#graph.element);
    return this.#graph.show({
      ...look,
      inverted,
      colour: (node) => frameColour(tree.frameOf(node)),
      describe: (node) => describe(tree, node, inverted),
    });
  }

  /**
   * @param {number} node
   * @param {Point} at
   */
  #openMenu(node, at) {
    if (!this.#shown || !isFunction(this.#shown.tree, node)) return;
    const { name } = this.#shown.tree.frameOf(node);
    const details = {
      label: "Details",
      note: "Lines, callers and callees",
      act: () => state.set({ function: name }),
    };
    openMenu(at, name, [details, ...filterActions(name)]);
  }
}

/** The switches for whose code is shown. */
export class CodeToggles {
  #interpreter = toggle(
    "Interpreter",
    "Show the native frames beneath the language's own",
    "interpreter",
    "show",
  );
  #own = button("Own code", () => this.#flip(), {
    title: "End each stack at the service's own code, and charge the rest to that",
  });
  buttons = [this.#own, this.#interpreter];
  /** @type {string | undefined} */
  #kind;

  constructor() {
    this.offer(false);
    this.follow();
    state.watch(() => this.follow(this.#kind));
  }

  /** @param {string} [kind] Of the stacks that are shown. */
  follow(kind) {
    this.#kind = kind;
    setPressed(this.#own, !!chosenCut(kind).code);
  }

  #flip() {
    const code = chosenCut(this.#kind).code ? "all" : "own";
    state.set({ code: code === usualCode(this.#kind) ? null : code });
  }

  /** @param {boolean} interpreted Whether the profile has an interpreter to show. */
  offer(interpreted) {
    this.#interpreter.hidden = !interpreted;
  }
}

export function lookToggles() {
  return [
    toggle("Every frame", "Draw long chains of calls whole", "every", "1"),
    toggle("A–Z", "Order by name rather than heaviest first", "order", "name"),
    toggle("Flip", "Put the root at the bottom", "root", "bottom"),
  ];
}

/**
 * @param {Tree} tree
 * @param {number} node
 */
const isFunction = (tree, node) => tree.frameOf(node).kind !== "label";

/**
 * @param {Loaded} loaded
 * @param {string[]} zoom
 */
function lacksDetail({ tree, path, pruned }, zoom) {
  if (!pruned || path.length === zoom.length) return false;
  const { node, found } = tree.follow(zoom);
  let cut = false;
  tree.walk(node, (below) => (cut ||= tree.prunedAt(below) > 0));
  return cut || !found;
}

/**
 * @param {Tree} tree
 * @param {number} zoom
 * @param {Header} header
 */
function zoomSummary(tree, zoom, { aggregation }) {
  const share = zoom !== ROOT && `${formatShare(tree.total[zoom], tree.total[ROOT])} of all`;
  const plainCounts = tree.unit === "count" && tree.total[zoom] === tree.samples[zoom];
  const weight = formatWeight(tree.total[zoom], tree.unit);
  const parts = [
    aggregation === "mean" ? `${weight} on average` : !plainCounts && weight,
    share,
    plural(tree.samples[zoom], "sample"),
  ];
  return el("span", "zoom-summary", parts.filter(Boolean).join(" · "));
}

/**
 * An inverted graph divides self time. A box in its first row is a function's Self, as in the table,
 * and a box beneath that is the part of it that was spent under those callers.
 * @param {Tree} tree
 * @param {number} node
 * @param {boolean} inverted
 */
function describe(tree, node, inverted) {
  const frame = tree.frameOf(node);
  const file = sourceOf(frame);
  /** @param {number} weight */
  const cost = (weight) =>
    `${formatWeight(weight, tree.unit)} · ${formatShare(weight, tree.total[ROOT])}`;
  const code = isFunction(tree, node);
  const [leaf] = inverted && code ? tree.lineage(node) : [];
  return [
    el("strong", {}, frame.name),
    facts([
      [!leaf ? "Total" : leaf === node ? "Self" : "Through it", cost(tree.total[node])],
      !!leaf && leaf !== node && ["Self of", tree.frameOf(leaf).name],
      code && !leaf && ["Self", cost(tree.self[node])],
      ["Samples", formatCount(tree.samples[node])],
      !!frame.code && [
        "Code",
        [ownerName(frame.code), frame.kind === "inlined" && "inlined", frame.module]
          .filter(Boolean)
          .join(" · "),
      ],
      !!file && ["File", file],
    ]),
  ];
}
