// A selection on the server, as the source of a flame graph and its tables.

import { Tree, nameOfStep } from "../model/tree.js";
import { ApiError } from "./api.js";

/** @import { Shape, Source } from "../model/source.js" */
/** @import { ProfileReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

const FIRST_NODES = 20_000;
const MOST_NODES = 500_000;
const VISIBLE_SHARE = 1 / 500;

/** Proxies commonly refuse a request line of more than 8 KiB. */
const LONGEST_PATH = 6000;

/**
 * The `path` parameter: as much of the path as a URL can carry.
 * @param {string[]} path
 */
export function pathParam(path) {
  const names = [];
  let size = 0;
  for (const name of path.map(nameOfStep)) {
    size += new URLSearchParams({ _: JSON.stringify(name) }).toString().length + 1;
    if (size > LONGEST_PATH) break;
    names.push(name);
  }
  return names.length > 0 && JSON.stringify(names);
}

/** @implements {Source} */
export class RemoteSource {
  #selection;
  #groupBy;

  /**
   * @param {Selection} selection
   * @param {string} groupBy
   */
  constructor(selection, groupBy) {
    this.key = selection.key + groupBy;
    this.kind = String(selection.params.kind);
    this.#selection = selection;
    this.#groupBy = groupBy;
  }

  /**
   * An inverted graph is not grouped, since it is there to bring each function's time together.
   * @param {Shape} shape
   */
  #shapeParams({ fold, ...shape }) {
    return { ...shape, fold_recursion: fold, group_by: shape.invert ? "" : this.#groupBy };
  }

  /**
   * @param {Shape} shape
   * @param {string[]} path
   * @param {import("./api.js").Params} more
   * @param {AbortSignal} signal
   * @returns {Promise<ProfileReply & {matched: number, matched_in_path: number}>}
   */
  #profile(shape, path, more, signal) {
    const params = {
      ...this.#shapeParams(shape),
      path: pathParam(path),
      ...more,
    };
    return this.#selection.query("profile", params, signal);
  }

  /** @param {Shape} shape */
  downloadParams(shape) {
    return { ...this.#selection.params, ...this.#shapeParams(shape) };
  }

  /** @type {Source["graph"]} */
  async graph(shape, path, signal) {
    for (let budget = FIRST_NODES; ; budget *= 5) {
      const { frames, nodes, pruned, ...header } = await this.#profile(
        shape,
        path,
        { max_nodes: budget },
        signal,
      );
      const tree = new Tree(frames, nodes, header.unit);
      // Very deep stacks can use up the nodes while wide frames are still left out.
      const lightest = nodes.total.reduce((least, total) => Math.min(least, total));
      const starved = pruned && lightest > tree.total[tree.follow(path).node] * VISIBLE_SHARE;
      if (!starved || budget >= MOST_NODES) return { tree, pruned, header };
    }
  }

  /** @type {Source["search"]} */
  async search(shape, path, search, signal) {
    const reply = await this.#profile(shape, path, { search, max_nodes: 1 }, signal);
    const tree = new Tree(reply.frames, reply.nodes, reply.unit);
    const { node, found } = tree.follow(path);
    return { ...reply, path_total: found ? tree.total[node] : 0 };
  }

  /** @type {Source["top"]} */
  top(filters, sort, limit, signal) {
    return this.#selection.query(
      "top",
      { ...filters, sort, limit, group_by: this.#groupBy },
      signal,
    );
  }

  /** @type {Source["hotSpot"]} */
  async hotSpot(filters, signal) {
    const params = { ...filters, limit: 1, lines: true, group_by: this.#groupBy };
    return (await this.#selection.query("top", params, signal)).hot_spot;
  }

  /** @type {Source["function"]} */
  async function(filters, name, signal) {
    try {
      return await this.#selection.query("function", { ...filters, name }, signal);
    } catch (error) {
      if (!(error instanceof ApiError) || error.status !== 404) throw error;
      return { unit: "ns", total: 0, samples: 0, function: null, callers: [], callees: [] };
    }
  }
}
