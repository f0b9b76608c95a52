// A diff's graph as trees over the same nodes.

import { Tree } from "./tree.js";

/** @import { DiffReply } from "./types.js" */

/**
 * In `both` a node is as wide as its two sides together, so that what vanished and what is new
 * can both be seen.
 * @param {DiffReply} reply
 */
export function diffTrees({ graph: { frames, nodes }, target: { unit } }) {
  const none = new Float64Array(nodes.parent.length);
  /**
   * @param {number[]} total
   * @param {number[]} self
   */
  const tree = (total, self) =>
    new Tree(
      frames,
      { parent: nodes.parent, frame: nodes.frame, total, self, samples: none, self_samples: none },
      unit,
    );
  return {
    base: tree(nodes.base, nodes.base_self),
    target: tree(nodes.target, nodes.target_self),
    both: tree(
      nodes.base.map((weight, node) => weight + nodes.target[node]),
      nodes.base_self.map((weight, node) => weight + nodes.target_self[node]),
    ),
  };
}
