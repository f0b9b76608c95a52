// Costs by function, for profiles that are held in the browser. Recursion counts once.

import { NONE, ROOT } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/** @import { FunctionRow, Neighbour } from "./types.js" */

/**
 * Adds up, for each frame that `credit` names at some node, the stacks through such a node.
 * @param {Tree} tree
 * @param {(node: number) => number} credit A frame, or NONE.
 */
function countOnce(tree, credit) {
  const total = new Float64Array(tree.frames.length);
  const samples = new Float64Array(tree.frames.length);
  const open = new Int32Array(tree.frames.length);
  tree.walk(
    ROOT,
    (node) => {
      const frame = node === ROOT ? NONE : credit(node);
      if (frame === NONE || open[frame]++ > 0) return;
      total[frame] += tree.total[node];
      samples[frame] += tree.samples[node];
    },
    (node) => {
      const frame = node === ROOT ? NONE : credit(node);
      if (frame !== NONE) open[frame]--;
    },
  );
  return { total, samples };
}

/**
 * @param {Tree} tree
 * @returns {FunctionRow[]}
 */
export function functionRows(tree) {
  const { total, samples } = countOnce(tree, (node) => tree.frame[node]);
  const rows = tree.frames.map((frame, index) => ({
    ...frame,
    self: 0,
    self_samples: 0,
    total: total[index],
    total_samples: samples[index],
  }));
  for (let node = 1; node < tree.size; node++) {
    rows[tree.frame[node]].self += tree.self[node];
    rows[tree.frame[node]].self_samples += tree.selfSamples[node];
  }
  return rows.filter((row) => row.total > 0 && row.kind !== "label");
}

/**
 * @param {Tree} tree
 * @param {string} name
 */
export function neighbours(tree, name) {
  /** @param {number} node */
  const named = (node) => node !== ROOT && tree.frameOf(node).name === name;
  /**
   * @param {(node: number) => number} credit
   * @returns {Neighbour[]}
   */
  const list = (credit) => {
    const { total } = countOnce(tree, credit);
    return tree.frames
      .map((frame, index) => ({ ...frame, total: total[index] }))
      .filter((row) => row.total > 0)
      .sort((a, b) => b.total - a.total);
  };
  return {
    callers: list((node) => (named(node) ? tree.frame[tree.parent[node]] : NONE)),
    callees: list((node) => (named(tree.parent[node]) ? tree.frame[node] : NONE)),
  };
}
