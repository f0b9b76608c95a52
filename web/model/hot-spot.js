// The hot spot of a profile that is held in the browser. The thresholds are the server's.

import { NONE, ROOT } from "./tree.js";
import { formatShare } from "./units.js";

/** @import { Tree } from "./tree.js" */
/** @import { Frame, HotSpot } from "./types.js" */

const FLAT_SHARE = 0.05;
const DEEP_RECURSION = 4;
const SPREAD_CALLERS = 3;
const ENOUGH_SAMPLES = 30;

const SYSTEM_MODULE = /^(lib(c|pthread|rt|stdc\+\+|c\+\+|jvm|uv|python.*|event.*)[.-]|ld-|python3)/;
const SYSTEM_FUNCTION = /^(__|\[|pthread_|futex|std::|core::|runtime\.|syscall|java\.|jdk\.|sun\.)/;

/**
 * How well a frame says who waits: the program's own code does so better than what it calls.
 * @param {Frame} frame
 */
function rank({ name, kind, module = "" }) {
  if (kind === "label") return 0;
  if (kind === "kernel") return 1;
  return SYSTEM_MODULE.test(module) || SYSTEM_FUNCTION.test(name) ? 2 : 3;
}

/**
 * Waiting time by the node that is charged with it: the deepest of the highest rank on its stack.
 * @param {Tree} waits
 */
function chargeWaits(waits) {
  const ranks = waits.frames.map(rank);
  const waiters = new Int32Array(waits.size);
  const charges = new Float64Array(waits.size);
  for (let node = 1; node < waits.size; node++) {
    const above = waiters[waits.parent[node]];
    waiters[node] =
      above === ROOT || ranks[waits.frame[node]] >= ranks[waits.frame[above]] ? node : above;
    charges[waiters[node]] += waits.self[node];
  }
  return charges;
}

/**
 * @param {Tree} tree
 * @param {ArrayLike<number>} weights By node.
 */
function byFrame(tree, weights) {
  const sums = new Float64Array(tree.frames.length);
  for (let node = 1; node < tree.size; node++) {
    if (tree.frameOf(node).kind !== "label") sums[tree.frame[node]] += weights[node];
  }
  return sums;
}

/**
 * @param {Tree} tree
 * @param {number} frame
 * @param {ArrayLike<number>} weights By node.
 */
function heaviestPath(tree, frame, weights) {
  let best = ROOT;
  for (let node = 1; node < tree.size; node++) {
    if (tree.frame[node] === frame && (best === ROOT || weights[node] > weights[best])) best = node;
  }
  return tree.lineage(best).map((node) => tree.frameOf(node).name);
}

/**
 * How a function's self time lies: among callers, and within recursion.
 * @param {Tree} tree
 * @param {number} frame
 */
function survey(tree, frame) {
  const open = new Int32Array(tree.frames.length);
  const repeats = new Int32Array(tree.size);
  /** @type {Map<number, number>} */
  const callers = new Map();
  const found = { self: 0, samples: 0, recursive: 0, depth: 0, mainCaller: 0 };
  /** @param {number} node */
  const enter = (node) => {
    if (node === ROOT) return;
    repeats[node] = Math.max(repeats[tree.parent[node]], open[tree.frame[node]]++);
    if (tree.frame[node] !== frame || !tree.self[node]) return;
    const caller = tree.frame[tree.parent[node]];
    const fromCaller = (callers.get(caller) ?? 0) + tree.self[node];
    callers.set(caller, fromCaller);
    found.self += tree.self[node];
    found.samples += tree.selfSamples[node];
    found.recursive += repeats[node] >= DEEP_RECURSION ? tree.self[node] : 0;
    found.depth = Math.max(found.depth, repeats[node] + 1);
    found.mainCaller = Math.max(found.mainCaller, fromCaller);
  };
  tree.walk(ROOT, enter, (node) => node === ROOT || open[tree.frame[node]]--);
  callers.delete(NONE);
  return { ...found, callers: callers.size };
}

/**
 * @param {ReturnType<typeof survey>} found
 * @returns {[HotSpot["shape"], string]}
 */
function shapeOf({ self, recursive, depth, callers, mainCaller }) {
  if (recursive > self / 2)
    return ["recursion", `, mostly within recursion up to ${depth} calls deep`];
  if (callers >= SPREAD_CALLERS && mainCaller <= self / 2)
    return ["spread", `, spread over ${callers} callers`];
  return ["plateau", " in its own code"];
}

/**
 * @param {Tree} tree
 * @param {Tree | null} waits The part of the tree that was off the CPU, over the same frames.
 * @returns {HotSpot | null}
 */
export function findHotSpot(tree, waits) {
  const charges = waits ? chargeWaits(waits) : [];
  const [waited, blocked] = waits
    ? [byFrame(waits, charges), byFrame(waits, waits.self)]
    : [[], []];
  const weights = byFrame(tree, tree.self).map(
    (self, i) => self - (blocked[i] ?? 0) + (waited[i] ?? 0),
  );
  const frame = weights.reduce((best, weight, i) => (weight > weights[best] ? i : best), 0);
  const self = weights[frame];
  if (!(self > 0)) return null;

  const { name, kind } = tree.frames[frame];
  const share = self / tree.total[ROOT];
  const found = survey(tree, frame);
  const waiting = waits && waited[frame] > self / 2;
  /** @type {[HotSpot["shape"], string]} */
  const [shape, how] = waiting ? ["waiting", ", mostly waiting"] : shapeOf(found);
  return {
    function: name,
    kind,
    self,
    share,
    samples: found.samples,
    path: waiting ? heaviestPath(waits, frame, charges) : heaviestPath(tree, frame, tree.self),
    shape: share < FLAT_SHARE ? "flat" : shape,
    too_few_samples: !waiting && found.samples < ENOUGH_SAMPLES,
    summary: `${name} has ${formatShare(share)} of the total${how}.`,
  };
}
