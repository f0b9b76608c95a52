// Where a flame graph and its tables get their figures: the server, or a tree in the browser.

import { describeFunction, functionRows } from "./functions.js";
import { findHotSpot } from "./hot-spot.js";
import { compile, matchingFrames } from "./pattern.js";
import { filter, foldRecursion, invert, stacksWith, ungroup } from "./reshape.js";
import { NONE, ROOT } from "./tree.js";

/** @import { Filters } from "./reshape.js" */
/** @import { Tree } from "./tree.js" */
/** @import { FunctionReply, Header, SearchReply, TopReply } from "./types.js" */

/** @typedef {Filters & {invert: boolean, fold: boolean}} Shape */
/** @typedef {{tree: Tree, pruned: boolean, header: Header}} Graph */

/**
 * @typedef {object} Source
 * @property {string} key Changes whenever the answers may.
 * @property {(shape: Shape, path: string[], signal: AbortSignal) => Promise<Graph>} graph
 *   In most detail beneath `path`.
 * @property {(shape: Shape, path: string[], pattern: string, signal: AbortSignal) => Promise<SearchReply>} search
 * @property {(filters: Filters, sort: "self" | "total", limit: number, signal: AbortSignal) => Promise<TopReply>} top
 * @property {(filters: Filters, name: string, signal: AbortSignal) => Promise<FunctionReply>} function
 */

/** @implements {Source} */
export class LocalSource {
  #build;
  #buildWaits;
  /** @type {Tree | undefined} */
  #whole;
  /** @type {{key: string, tree: Tree} | undefined} */
  #last;

  /**
   * @param {string} key
   * @param {() => Tree} build Called once, when first needed. The tree must not be pruned.
   * @param {() => Tree | null} buildWaits The part of it that was off the CPU, if that is known.
   */
  constructor(key, build, buildWaits) {
    this.key = key;
    this.#build = build;
    this.#buildWaits = buildWaits;
  }

  /** @param {Filters} filters */
  #filtered({ focus, ignore, hide }) {
    const key = JSON.stringify([focus, ignore, hide]);
    this.#whole ??= this.#build();
    if (this.#last?.key !== key) {
      this.#last = { key, tree: filter(this.#whole, { focus, ignore, hide }) };
    }
    return this.#last.tree;
  }

  /** @param {Shape} shape */
  #upright(shape) {
    const tree = shape.invert ? ungroup(this.#filtered(shape)) : this.#filtered(shape);
    return shape.fold ? foldRecursion(tree) : tree;
  }

  /** @type {Source["graph"]} */
  async graph(shape, path) {
    const tree = this.#upright(shape);
    const header = headerOf(tree);
    return shape.invert ? { ...invert(tree, path), header } : { tree, pruned: false, header };
  }

  /** @type {Source["search"]} */
  async search(shape, path, pattern) {
    const tree = this.#upright(shape);
    const frames = matchingFrames(tree.frames, compile(pattern));
    const matching = stacksWith(tree, frames);
    const zoom = tree.follow(path).node;
    const belowZoom = shape.invert ? null : stacksWith(tree, frames, zoom);
    const reply = { total: tree.total[ROOT], matched: 0, matched_in_path: 0, path_total: 0 };
    if (belowZoom) reply.path_total = tree.total[zoom];
    for (let node = ROOT; node < tree.size; node++) {
      const weight = tree.self[node];
      reply.matched += matching[node] * weight;
      if (belowZoom) reply.matched_in_path += belowZoom[node] * weight;
      const end = belowZoom || !weight ? NONE : tree.climb(node, path);
      if (end === NONE) continue;
      reply.path_total += weight;
      reply.matched_in_path += matching[end] * weight;
    }
    return reply;
  }

  /** @type {Source["top"]} */
  async top(filters, sort, limit) {
    const tree = this.#filtered(filters);
    const rows = functionRows(tree, sort);
    const buildWaits = this.#buildWaits;
    return {
      ...headerOf(tree),
      functions: rows.slice(0, limit),
      function_count: rows.length,
      // The table does not need it, so it is found only when read.
      get hot_spot() {
        const waits = buildWaits();
        return findHotSpot(tree, waits && tree.weightsOf(filter(waits, filters)));
      },
    };
  }

  /** @type {Source["function"]} */
  async function(filters, name) {
    const tree = this.#filtered(filters);
    return { ...headerOf(tree), ...describeFunction(tree, name) };
  }
}

/** @param {Tree} tree */
function headerOf(tree) {
  return { unit: tree.unit, total: tree.total[ROOT], samples: tree.samples[ROOT] };
}
