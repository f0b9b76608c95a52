// A call tree as a table whose rows open, top-down or bottom-up.

import { onKeys } from "../draw/surface.js";
import { hashOf } from "../model/hash.js";
import { ROOT } from "../model/tree.js";
import { measureOf, plural } from "../model/units.js";
import { errorNote } from "../ui/card.js";
import { el, fill } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { costCells, nameCell, numberHeading, table } from "../ui/table.js";

/** @import { Graph } from "../model/source.js" */
/** @import { Tree } from "../model/tree.js" */

/**
 * A row with `rest` stands for that many more children of its node.
 * @typedef {{tree: Tree, node: number, level: number, key: string, rest?: number}} Row
 */

const TOP = "0";
const PAGE = 100;
const DEEPEST_INDENT = 40;

export class CallTree {
  element = scroller("Call tree", "call-tree");
  /**
   * The keys of the open rows, as the URL has them. A key is there once more for each time that
   * more of the row's children were asked for.
   * @type {string[]}
   */
  #open = [];
  /**
   * Trees fetched for the rows whose children were pruned; null while one is on its way.
   * @type {Map<string, Tree | null>}
   */
  #details = new Map();
  /** @type {Row[]} */
  #rows = [];
  #current = "";
  /** @type {{tree: Tree, inverted: boolean, fetch: (path: string[]) => Promise<Graph>} | null} */
  #data = null;

  constructor() {
    this.element.tabIndex = -1;
    onKeys(this.element, {
      ArrowDown: () => this.#step(1),
      ArrowUp: () => this.#step(-1),
      ArrowRight: () => (this.#open.includes(this.#current) ? this.#step(1) : this.#toggle()),
      ArrowLeft: () => (this.#open.includes(this.#current) ? this.#toggle() : this.#stepOut()),
      Enter: () => this.#toggle(),
    });
  }

  /**
   * @param {Tree} tree
   * @param {boolean} inverted
   * @param {(path: string[]) => Promise<Graph>} fetch
   */
  show(tree, inverted, fetch) {
    this.#data = { tree, inverted, fetch };
    this.#details = new Map();
    this.element.dataset.key = this.#stateKey;
    this.#open = this.#chosenRows(tree, inverted);
    this.#render();
  }

  /** Follows the URL. */
  update() {
    const open = this.#data && this.#chosenRows(this.#data.tree, this.#data.inverted);
    if (!open || open.join() === this.#open.join()) return;
    this.#open = open;
    this.#render();
  }

  get #stateKey() {
    return this.#data?.inverted ? "open_up" : "open_down";
  }

  /**
   * @param {Tree} tree
   * @param {boolean} inverted
   */
  #chosenRows(tree, inverted) {
    const chosen = state.get(this.#stateKey);
    return chosen ? chosen.split(".") : [TOP, ...(inverted ? [] : heavyPath(tree))];
  }

  /** @param {string} key */
  #childrenShown(key) {
    const times = this.#open.filter((one) => one === key).length;
    return times && PAGE + (times - 1) * 5 * PAGE;
  }

  /** @param {Tree} whole */
  #listRows(whole) {
    /** @type {Row[]} */
    const rows = [];
    const top = { tree: whole, node: ROOT, level: 0, key: TOP };
    const pending = childRows(top, this.#childrenShown(TOP) || PAGE);
    for (let row = pending.pop(); row; row = pending.pop()) {
      rows.push(row);
      const shown = row.rest ? 0 : this.#childrenShown(row.key);
      if (!shown) continue;
      if (row.tree.prunedAt(row.node) && !this.#details.has(row.key)) this.#fetchDetail(row);
      const detail = this.#details.get(row.key);
      const node = detail?.follow(row.tree.path(row.node)).node;
      pending.push(...childRows(detail && node ? { ...row, tree: detail, node } : row, shown));
    }
    return rows;
  }

  #render() {
    if (!this.#data) return;
    const { tree, inverted } = this.#data;
    this.#rows = this.#listRows(tree);
    if (!this.#rows.some(({ key }) => key === this.#current)) this.#current = this.#rows[0]?.key;
    const total = [
      numberHeading(inverted ? measureOf(tree.unit) : "Total"),
      numberHeading("Share"),
    ];
    const self = inverted ? [] : [numberHeading("Self"), numberHeading("Share")];
    const grid = table(
      [...total, ...self, inverted ? "Function, then its callers" : "Function, then its callees"],
      this.#rows.map((row) =>
        this.#renderRow(row, { total: tree.total[ROOT], unit: tree.unit }, inverted),
      ),
    );
    grid.classList.toggle("with-self", !inverted);
    grid.setAttribute("role", "treegrid");
    grid.setAttribute("aria-label", inverted ? "Bottom-up tree" : "Top-down tree");
    fill(this.element, grid);
    this.element.ariaBusy = [...this.#details.values()].includes(null) ? "true" : null;
  }

  /**
   * @param {Row} row
   * @param {{total: number, unit: string}} whole
   * @param {boolean} inverted
   */
  #renderRow({ tree, node, level, key, rest }, whole, inverted) {
    const opens = !rest && tree.total[node] - tree.self[node] > tree.total[node] * 1e-9;
    const name = rest
      ? el("td", "wide quiet", `Show ${plural(rest, "more row")}`)
      : nameCell(tree.frameOf(node));
    name.style.paddingLeft = `${8 + Math.min(level - 1, DEEPEST_INDENT) * 12}px`;
    const costs = rest
      ? [el("td", { colspan: inverted ? 2 : 4 })]
      : [
          ...costCells(tree.total[node], whole),
          ...(inverted ? [] : costCells(tree.self[node], whole)),
        ];
    const attributes = {
      "aria-level": level,
      "aria-expanded": opens && String(this.#open.includes(key)),
      "data-key": key,
      tabindex: key === this.#current ? 0 : -1,
    };
    const element = el("tr", attributes, ...costs, name);
    element.addEventListener("click", () => {
      this.#focus(this.#rows.findIndex((row) => row.key === key));
      this.#toggle();
    });
    return element;
  }

  #toggle() {
    const row = this.#rows.find(({ key }) => key === this.#current);
    if (!row) return;
    const open = this.#open.includes(row.key)
      ? this.#open.filter((key) => key !== row.key)
      : [...this.#open, row.rest ? row.key.slice(0, -1) : row.key];
    state.set({ [this.#stateKey]: open.join(".") }, { replace: true });
  }

  /** @param {Row} row */
  #fetchDetail({ tree, node, key }) {
    const details = this.#details;
    details.set(key, null);
    this.#data?.fetch(tree.path(node)).then(
      (graph) => {
        details.set(key, graph.tree);
        this.#render();
      },
      (error) => {
        if (details !== this.#details) return;
        details.set(key, tree);
        this.#render();
        this.element.prepend(errorNote(error));
      },
    );
  }

  /** @param {number} by */
  #step(by) {
    this.#focus(this.#rows.findIndex(({ key }) => key === this.#current) + by);
  }

  #stepOut() {
    const at = this.#rows.findIndex(({ key }) => key === this.#current);
    this.#focus(this.#rows.findLastIndex(({ level }, i) => i < at && level < this.#rows[at].level));
  }

  /** @param {number} index */
  #focus(index) {
    if (!this.#rows[index]) return;
    this.#current = this.#rows[index].key;
    const elements = this.element.querySelector("tbody")?.rows ?? [];
    for (const element of elements) element.tabIndex = -1;
    elements[index].tabIndex = 0;
    elements[index].focus();
  }
}

/**
 * Stands for a row's whole path, in a few letters.
 * @param {string} parent
 * @param {Tree} tree
 * @param {number} node
 */
const keyOf = (parent, tree, node) =>
  hashOf(`${parent};${tree.frameOf(node).kind} ${tree.frameOf(node).name}`).toString(36);

/**
 * Last first, for a stack.
 * @param {Row} parent
 * @param {number} limit
 * @returns {Row[]}
 */
function childRows({ tree, node, level, key }, limit) {
  const children = tree.children(node);
  /** @type {Row[]} */
  const rows = children
    .slice(0, limit)
    .map((child) => ({ tree, node: child, level: level + 1, key: keyOf(key, tree, child) }));
  if (children.length > limit)
    rows.push({ tree, node, level: level + 1, key: `${key};`, rest: children.length - limit });
  return rows.reverse();
}

/**
 * The rows that start open: down the heaviest calls, until the time divides.
 * @param {Tree} tree
 */
function heavyPath(tree) {
  const open = [];
  let [node, key] = [ROOT, TOP];
  while (open.length < DEEPEST_INDENT / 2) {
    const [heaviest] = tree.children(node);
    if (heaviest === undefined || (node !== ROOT && tree.total[heaviest] < tree.total[node] / 2))
      break;
    [node, key] = [heaviest, keyOf(key, tree, heaviest)];
    open.push(key);
  }
  return open;
}
