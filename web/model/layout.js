// Where each frame of a flame graph lies, in rows from the root.

import { ROOT } from "./tree.js";

/** @import { Order, Tree } from "./tree.js" */
/** @import { Frame } from "./types.js" */

/**
 * A `rest` box stands for the callees of `node` that are too narrow to draw, or were pruned.
 * A box with a `folded` count stands for that many frames of a chain, of which `node` is the last.
 * `run` is how many frames of its chain are above it.
 * @typedef {{node: number, left: number, right: number, rest: boolean, folded: number, run: number}} Box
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

/** The same for start-up frames, which may each keep this part of their own weight. */
const [START_LEAK, SHORTEST_START] = [1 / 50, 3];

/**
 * The zoomed node's ancestors fill the first rows. Each row is in order from left to right.
 * @param {Layout} layout
 * @param {number} width Of the zoomed node, in pixels.
 */
export function layOut({ tree, zoom, order, guide = tree, foldable, foldStart }, width) {
  /** @type {Box[][]} */
  const rows = [ROOT, ...tree.lineage(zoom)].map((node) => [boxOf(node, 0, width)]);
  const scale = tree.total[zoom] > 0 ? width / tree.total[zoom] : 0;
  const leak = CHAIN_LEAK * guide.total[zoom];

  /** @param {number} node */
  const nextLink = (node) =>
    foldable &&
    guide
      .children(node, order)
      .find(
        (child) =>
          guide.total[node] - guide.total[child] <= leak &&
          areAlike(tree.frameOf(node), tree.frameOf(child)) &&
          foldable(child),
      );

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
   * The frames from a stack's root on that only lead to the service's own code, or towards it.
   * @param {number} first
   */
  const startFrom = (first) => {
    const chain = [];
    for (let link = first; tree.frameOf(link).code !== "own" && foldable?.(link);) {
      const [next] = guide.children(link);
      if (!next || guide.total[next] < (1 - START_LEAK) * guide.total[link]) break;
      chain.push(link);
      link = next;
    }
    return chain.length < SHORTEST_START ? [] : chain;
  };

  /**
   * @param {Box} box
   * @param {Box[]} row
   */
  const addCallees = ({ node, left, run }, row) => {
    const link = nextLink(node);
    const atRoot = foldStart && tree.frameOf(node).kind === "label";
    let x = left;
    for (const child of guide.children(node, order)) {
      const size = tree.total[child] * scale;
      if (size < NARROWEST) continue;
      const start = atRoot ? startFrom(child) : [];
      const box = boxOf(start.at(-1) ?? child, x, (x += size), child === link ? run + 1 : 0);
      row.push(start.length ? { ...box, folded: start.length, run: 0 } : box);
    }
    const end = left + (tree.total[node] - tree.self[node]) * scale;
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
