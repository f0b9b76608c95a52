// Where a flame graph and its tables get their figures: the server, or a tree in the browser.

import { describeFunction, functionRows } from "./functions.js";
import { findHotSpot } from "./hot-spot.js";
import { cutTree, isInterpreted } from "./layers.js";
import { compile, matchingFrames } from "./pattern.js";
import { filter, foldRecursion, invert, stacksWith, ungroup } from "./reshape.js";
import { NONE, ROOT } from "./tree.js";

/** @import { Filters } from "./reshape.js" */
/** @import { Tree } from "./tree.js" */
/** @import { Build, FunctionReply, Header, HotSpot, SearchReply, TopReply } from "./types.js" */

/** @typedef {Filters & {invert: boolean, fold: boolean}} Shape */
/** @typedef {{tree: Tree, pruned: boolean, header: Header}} Graph */

/**
 * @typedef {object} Source
 * @property {string} key Changes whenever the answers may.
 * @property {string} [kind]
 * @property {(shape: Shape, path: string[], signal: AbortSignal) => Promise<Graph>} graph
 *   In most detail beneath `path`.
 * @property {(shape: Shape, path: string[], pattern: string, signal: AbortSignal) => Promise<SearchReply>} search
 * @property {(filters: Filters, sort: "self" | "total", limit: number, signal: AbortSignal) => Promise<TopReply>} top
 * @property {(filters: Filters, signal: AbortSignal) => Promise<HotSpot | null>} hotSpot
 * @property {(filters: Filters, name: string, signal: AbortSignal) => Promise<FunctionReply>} function
 */

/** @typedef {() => [cause: string, part: Tree][]} BuildWaits The parts of a tree that were off the CPU. */

/** @implements {Source} */
export class LocalSource {
  #build;
  #buildWaits;
  #releases;
  /** @type {Tree | undefined} */
  #whole;
  /** @type {{key: string, chosen: Tree, shown: Tree} | undefined} */
  #last;

  /**
   * @param {string} key
   * @param {() => Tree} build Called once, when first needed. The tree must not be pruned.
   * @param {BuildWaits} buildWaits
   * @param {Build[]} releases Those that the tree is of.
   */
  constructor(key, build, buildWaits, releases = []) {
    this.key = key;
    this.#build = build;
    this.#buildWaits = buildWaits;
    this.#releases = releases;
  }

  /**
   * The stacks that pass, whole and with their lines; and the same as they are shown.
   * @param {Filters} filters
   */
  #stacks(filters) {
    const { focus, ignore, hide, code, interpreter } = filters;
    const key = JSON.stringify([focus, ignore, hide, code, interpreter]);
    this.#whole ??= this.#build();
    if (this.#last?.key !== key) {
      const chosen = filter(this.#whole, filters);
      this.#last = { key, chosen, shown: cutTree(chosen, filters) };
    }
    return this.#last;
  }

  /** @param {Shape} shape */
  #upright(shape) {
    const { shown } = this.#stacks(shape);
    const tree = shape.invert ? ungroup(shown) : shown;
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
    const tree = this.#stacks(filters).shown;
    const rows = functionRows(tree, sort);
    return { ...headerOf(tree), functions: rows.slice(0, limit), function_count: rows.length };
  }

  /** @type {Source["hotSpot"]} */
  async hotSpot(filters) {
    const { chosen } = this.#stacks(filters);
    /** @type {import("./hot-spot.js").Waits} */
    const waits = this.#buildWaits().map(([cause, part]) => [
      cause,
      chosen.weightsOf(filter(part, filters)),
    ]);
    return findHotSpot(chosen, waits, filters);
  }

  /** @type {Source["function"]} */
  async function(filters, name) {
    const tree = cutTree(this.#stacks(filters).chosen, filters, true);
    const services = new Set(this.#releases.map(({ service }) => service));
    const detail = describeFunction(tree, name, services.size < this.#releases.length);
    const releases = detail.lines?.length ? this.#releases : [];
    return { ...headerOf(tree), ...detail, releases };
  }
}

/** @param {Tree} tree */
function headerOf(tree) {
  const interpreted = tree.frames.some(isInterpreted);
  return { unit: tree.unit, total: tree.total[ROOT], samples: tree.samples[ROOT], interpreted };
}
