// The profile that an HTML export holds, as a source.

import { blockedStacks, spellOutPruned, uninvert } from "./reshape.js";
import { LocalSource } from "./source.js";
import { Tree } from "./tree.js";

/** @import { Capture, ProfileReply } from "./types.js" */

/**
 * `waiting` says how much of its kind is time off the CPU.
 * @typedef {{subtitle: string | null, inverted: boolean, waiting: "all" | "some" | "none"}} Page
 * @typedef {ProfileReply & {capture?: Capture, page: Page}} Export
 */

/** @param {Export} data */
export function sourceOfExport({ frames, nodes, unit, pruned, page }) {
  const stored = new Tree(frames, nodes, unit);
  const whole = pruned ? spellOutPruned(stored) : stored;
  const tree = page.inverted ? uninvert(whole) : whole;
  const waits = { all: () => tree, some: () => blockedStacks(tree), none: () => null };
  return new LocalSource("file", () => tree, waits[page.waiting]);
}
