// The profile that an HTML export holds, as a source.

import { spellOutPruned, uninvert } from "./reshape.js";
import { LocalSource } from "./source.js";
import { Tree } from "./tree.js";

/** @import { BuildWaits } from "./source.js" */
/** @import { Build, Capture, ProfileReply } from "./types.js" */

/**
 * `waiting` says that all of its kind is time off the CPU. `waited` has each cause's nodes, if known.
 * @typedef {{subtitle: string | null, inverted: boolean, waiting: boolean}} Page
 * @typedef {Record<string, {node: number[], weight: number[]}>} Waited
 * @typedef {ProfileReply & {capture?: Capture, page: Page, waited?: Waited, releases?: Build[]}} Export
 */

/** @param {Export} data */
export function sourceOfExport({ frames, nodes, unit, pruned, page, waited, releases }) {
  const stored = new Tree(frames, nodes, unit);
  const whole = pruned ? spellOutPruned(stored) : stored;
  const tree = page.inverted ? uninvert(whole) : whole;
  /** @param {Waited[string]} part */
  const treeOf = ({ node, weight }) => {
    const self = new Float64Array(stored.size);
    node.forEach((one, i) => (self[one] = weight[i]));
    return new Tree(tree.frames, { ...nodes, self }, unit);
  };
  /** @type {BuildWaits} */
  const waits = () => {
    if (!waited) return page.waiting ? [["other", tree]] : [];
    return Object.entries(waited).flatMap(([cause, part]) =>
      part.node.length ? [[cause, treeOf(part)]] : [],
    );
  };
  return new LocalSource("file", () => tree, waits, releases);
}
