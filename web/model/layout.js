// Where each frame of a flame graph lies, in rows from the root.

import { ROOT } from "./tree.js";

/** @import { Order, Tree } from "./tree.js" */
/** @import { Frame } from "./types.js" */

/**
 * A `rest` box stands for the callees of `node` that are too narrow to draw, or were pruned.
 * A box with a `folded` count stands for that many frames of a chain, of which `node` is the last.
 * `run` is how many frames of its chain are above it. `start` lists them if they are start-up frames.
 * @typedef {{node: number, left: number, right: number, rest: boolean, folded: number, run: number, start?: number[]}} Box
 */

/**
 * @typedef {object} Layout
 * @property {Tree} tree
 * @property {number} zoom
 * @property {Order} order
 * @property {Tree} [guide] A tree of the same nodes that sets the order and the folds, so that two
 * graphs line up.
 * @property {(node: number) => boolean} [foldable] Without it, every frame is drawn.
 * @property {boolean} [foldStart] Whether the frames that lead from a root to own code are folded.
 */

const NARROWEST = 1.5;

/** A chain is frames that each pass all but this part of the picture on to one callee. */
const CHAIN_LEAK = 1 / 800;
/** The frames of a chain that stay at its start and end, and the fewest that are worth folding. */
const [CHAIN_HEAD, CHAIN_TAIL, SHORTEST_FOLD] = [2, 3, 6];

/** The trunk of a graph goes on while one callee has this part of its caller's weight. */
const TRUNK_SHARE = 0.6;
const SHORTEST_START = 3;

/**
 * How many of a stack's first frames only start it: those before the service's own code, or where it
 * has none, before a library's or a mark such as [GC]. 0 if they are too few to fold.
 * @param {Tree} tree
 * @param {number[]} stack Nodes, from the first after the labels.
 * @param {(node: number) => boolean} foldable
 */
function startLength(tree, stack, foldable) {
  const frames = stack.map((node) => tree.frameOf(node));
  const own = frames.findIndex(({ code }) => code === "own");
  const end =
    own >= 0
      ? own
      : frames.findIndex(
          ({ code, name }, i) => code === "library" || (i > 0 && name.startsWith("[")),
        );
  const kept = stack.findIndex(
    (node) => !foldable(node) || tree.frameOf(node).name === "[truncated]",
  );
  const length = kept < 0 ? end : Math.min(end, kept);
  return length < SHORTEST_START ? 0 : length;
}

/**
 * A row for the root and for each node down to the zoomed one.
 * @param {Layout} layout
 * @param {number} width
 */
function ancestorRows({ tree, zoom, foldable, foldStart }, width) {
  const lineage = [ROOT, ...tree.lineage(zoom)];
  const boxes = lineage.map((node) => boxOf(node, 0, width));
  const first = lineage.findIndex((node) => tree.frameOf(node).kind !== "label");
  const folded =
    first >= 0 && foldable && foldStart ? startLength(tree, lineage.slice(first), foldable) : 0;
  if (folded) boxes.splice(first, folded, { ...boxes[first + folded - 1], folded });
  return boxes.map((box) => [box]);
}

/**
 * The zoomed node's ancestors fill the first rows. Each row is in order from left to right.
 * @param {Layout} layout
 * @param {number} width Of the zoomed node, in pixels.
 */
export function layOut(layout, width) {
  const { tree, zoom, order, guide = tree, foldable, foldStart } = layout;
  const rows = ancestorRows(layout, width);
  const scale = tree.total[zoom] > 0 ? width / tree.total[zoom] : 0;
  const narrowestLast = order === "weight" && guide === tree;
  const leak = CHAIN_LEAK * guide.total[zoom];

  /** @param {number} node */
  const nextLink = (node) => {
    if (!foldable) return undefined;
    for (const child of guide.children(node, order)) {
      if (guide.total[node] - guide.total[child] > leak) {
        if (order === "weight") break;
      } else if (areAlike(tree.frameOf(node), tree.frameOf(child)) && foldable(child)) return child;
    }
    return undefined;
  };

  /**
   * @param {Box} box
   * @param {Box[]} row
   */
  const addFold = ({ node, left }, row) => {
    const chain = [];
    for (let link = nextLink(node); link; link = nextLink(link)) chain.push(link);
    const folded = chain.length - CHAIN_TAIL;
    if (folded < SHORTEST_FOLD) return false;
    const last = chain[folded - 1];
    row.push({ ...boxOf(last, left, left + tree.total[last] * scale), folded, run: CHAIN_HEAD });
    return true;
  };

  /**
   * The start-up frames from this one on, along the heaviest callees. A long run that leads from own
   * code back to own code counts too: that is a server, which `main` has started.
   * @param {number} first
   */
  const startFrom = (first) => {
    const caller = tree.frameOf(tree.parent[first]);
    if (!foldStart || !foldable || (caller.kind !== "label" && caller.code !== "own")) return [];
    const trunk = [first];
    let node = first;
    while (tree.frameOf(node).code !== "own") {
      const [next] = guide.children(node);
      if (!next || guide.total[next] < TRUNK_SHARE * guide.total[node]) break;
      trunk.push((node = next));
    }
    const isServer = tree.frameOf(node).code === "own" && trunk.length > SHORTEST_FOLD;
    return caller.kind === "label" || isServer
      ? trunk.slice(0, startLength(tree, trunk, foldable))
      : [];
  };

  /**
   * Beneath folded start-up frames come the callees of the last, and then all that the others call.
   * @param {Box} box
   * @param {Box[]} row
   */
  const addCallees = ({ node, left, run, start }, row) => {
    const callers = start?.toReversed() ?? [node];
    const link = nextLink(node);
    let x = left;
    for (const [i, caller] of callers.entries()) {
      for (const child of guide.children(caller, order)) {
        const size = tree.total[child] * scale;
        if (size < NARROWEST && narrowestLast) break;
        if (size < NARROWEST || child === callers[i - 1]) continue;
        const frames = startFrom(child);
        const box = boxOf(frames.at(-1) ?? child, x, (x += size), child === link ? run + 1 : 0);
        row.push(frames.length ? { ...box, folded: frames.length, run: 0, start: frames } : box);
      }
    }
    const called = callers.reduce(
      (sum, one) => sum - tree.self[one],
      tree.total[start?.[0] ?? node],
    );
    const end = left + called * scale;
    if (scale && end - x >= NARROWEST) row.push({ ...boxOf(node, x, end), rest: true });
  };

  for (;;) {
    /** @type {Box[]} */
    const row = [];
    for (const box of rows[rows.length - 1]) {
      if (!box.rest && !(box.run === CHAIN_HEAD - 1 && addFold(box, row))) addCallees(box, row);
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}

/**
 * A chain ends at a call into a library, a runtime or the kernel, which says most of what it does.
 * @param {Frame} caller
 * @param {Frame} callee
 */
function areAlike(caller, callee) {
  const inlined = caller.kind === "inlined" || callee.kind === "inlined";
  return caller.module === callee.module && (inlined || caller.kind === callee.kind);
}

/**
 * @param {number} node
 * @param {number} left
 * @param {number} right
 * @returns {Box}
 */
const boxOf = (node, left, right, run = 0) => ({ node, left, right, rest: false, folded: 0, run });
