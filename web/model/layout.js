// Where each frame of a flame graph lies, in rows from the root.

import { ROOT } from "./tree.js";

/** @import { Order, Tree } from "./tree.js" */

/**
 * A `rest` box stands for the callees of `node` that are too narrow to draw, or were pruned.
 * @typedef {{node: number, left: number, right: number, rest: boolean}} Box
 */

const NARROWEST = 1.5;

/**
 * The zoomed node's ancestors fill the first rows. Each row is in order from left to right.
 * @param {Tree} tree
 * @param {number} zoom
 * @param {number} width Of the zoomed node, in pixels.
 * @param {Order} order
 * @param {Tree} guide A tree of the same nodes that sets the order, so that two graphs line up.
 */
export function layOut(tree, zoom, width, order, guide = tree) {
  /** @type {Box[][]} */
  const rows = [ROOT, ...tree.lineage(zoom)].map((node) => [
    { node, left: 0, right: width, rest: false },
  ]);
  const scale = tree.total[zoom] > 0 ? width / tree.total[zoom] : 0;
  for (let above = rows[rows.length - 1]; ; above = rows[rows.length - 1]) {
    /** @type {Box[]} */
    const row = [];
    for (const { node, left, right, rest } of above) {
      if (rest) continue;
      let x = left;
      for (const child of guide.children(node, order)) {
        const size = tree.total[child] * scale;
        if (size >= NARROWEST) row.push({ node: child, left: x, right: (x += size), rest: false });
      }
      const end = right - tree.self[node] * scale;
      if (scale && end - x >= NARROWEST) row.push({ node, left: x, right: end, rest: true });
    }
    if (!row.length) return rows;
    rows.push(row);
  }
}
