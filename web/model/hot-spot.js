// The hot spot of a profile that is held in the browser. The server says which code is the program's own.
// lib/query/hot_spot.c is its twin, and tests/cases/hot-spots.json holds both to the same answers.

import { functionsByNode } from "./functions.js";
import { NONE, ROOT } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/** @import { Frame, HotSpot } from "./types.js" */

/** @typedef {Record<"weight" | "waiting" | "samples", Float64Array>} Charges By node. */

const FLAT_SHARE = 0.05;
const DEEP_RECURSION = 4;
const SPREAD_CALLERS = 3;
const ENOUGH_SAMPLES = 30;

/** From the frame that says least of who waits to the one that says most. */
const RANKS = ["label", "scheduler", "kernel", "system", "own"];

/** @param {Frame} frame */
const rankOf = ({ kind, layer }) => RANKS.indexOf(layer ?? (RANKS.includes(kind) ? kind : "own"));

/**
 * A node's time on the CPU is its own. Its waiting goes to the deepest frame of the highest rank on its stack.
 * @param {Tree} tree
 * @param {ArrayLike<number> | null} waiting
 * @returns {Charges}
 */
function chargeNodes(tree, waiting) {
  const [weight, waited, samples] = Array.from({ length: 3 }, () => new Float64Array(tree.size));
  const ranks = tree.frames.map(rankOf);
  const waiters = new Int32Array(tree.size);
  for (let node = 1; node < tree.size; node++) {
    const above = waiters[tree.parent[node]];
    const waiter =
      above === ROOT || ranks[tree.frame[node]] >= ranks[tree.frame[above]] ? node : above;
    const wait = waiting?.[node] ?? 0;
    const waitSamples = wait && (tree.selfSamples[node] * wait) / tree.self[node];
    waiters[node] = waiter;
    weight[node] += tree.self[node] - wait;
    samples[node] += tree.selfSamples[node] - waitSamples;
    weight[waiter] += wait;
    waited[waiter] += wait;
    samples[waiter] += waitSamples;
  }
  return { weight, waiting: waited, samples };
}

/**
 * @param {Tree} tree
 * @param {Int32Array} functions
 * @param {Charges} charges
 */
function heaviestFunction(tree, functions, charges) {
  const weights = new Float64Array(tree.frames.length);
  functions.forEach((frame, node) => frame === NONE || (weights[frame] += charges.weight[node]));
  return weights.reduce(
    (best, weight, frame) => (weight > (weights[best] ?? 0) ? frame : best),
    NONE,
  );
}

/**
 * How a function's charge lies: among its callers, within recursion, and off the CPU.
 * @param {Tree} tree
 * @param {Int32Array} functions
 * @param {Charges} charges
 * @param {number} frame
 */
function survey(tree, functions, charges, frame) {
  const open = new Int32Array(tree.frames.length);
  const repeats = new Int32Array(tree.size);
  /** @type {Map<number, number>} */
  const callers = new Map();
  const found = {
    node: ROOT,
    self: 0,
    samples: 0,
    waiting: 0,
    recursive: 0,
    depth: 0,
    mainCaller: 0,
  };
  /** @param {number} node */
  const enter = (node) => {
    if (functions[node] === NONE) return;
    repeats[node] = Math.max(repeats[tree.parent[node]], open[functions[node]]++);
    const weight = charges.weight[node];
    if (functions[node] !== frame || weight <= 0) return;
    const caller = functions[tree.parent[node]];
    const fromCaller = (callers.get(caller) ?? 0) + weight;
    callers.set(caller, fromCaller);
    if (weight > charges.weight[found.node]) found.node = node;
    found.self += weight;
    found.samples += charges.samples[node];
    found.waiting += charges.waiting[node];
    found.recursive += repeats[node] >= DEEP_RECURSION ? weight : 0;
    found.depth = Math.max(found.depth, repeats[node] + 1);
    found.mainCaller = Math.max(found.mainCaller, fromCaller);
  };
  tree.walk(ROOT, enter, (node) => functions[node] === NONE || open[functions[node]]--);
  callers.delete(NONE);
  return { ...found, samples: Math.round(found.samples), callers: callers.size };
}

/**
 * @param {Tree} tree
 * @param {string} name
 * @param {ReturnType<typeof survey>} found
 * @returns {[HotSpot["shape"], string]}
 */
function describe(tree, name, { node, self, waiting, recursive, depth, callers, mainCaller }) {
  const share = self / tree.total[ROOT];
  const percent = `${(100 * share).toFixed(1)}%`;
  const has = `${name} has ${percent} of the total`;
  const [callee] = tree.children(node).map((child) => ` in ${tree.frameOf(child).name}`);
  const most = Math.ceil(100 * (mainCaller / self));
  if (share < FLAT_SHARE)
    return ["flat", `No function stands out: the highest, ${name}, has ${percent}.`];
  if (waiting > self / 2) return ["waiting", `${has}, mostly waiting${callee ?? ""}.`];
  if (recursive > self / 2)
    return ["recursion", `${has}, mostly within recursion up to ${depth} calls deep.`];
  if (callers >= SPREAD_CALLERS && mainCaller <= self / 2)
    return [
      "spread",
      `${has}, spread over ${callers} callers, none with more than ${most}% of it.`,
    ];
  return ["plateau", `${has} in its own code: one wide plateau.`];
}

/**
 * @param {Tree} tree
 * @param {ArrayLike<number> | null} waiting The part of each node's own weight that was off the CPU.
 * @returns {HotSpot | null}
 */
export function findHotSpot(tree, waiting) {
  const functions = functionsByNode(tree);
  const charges = chargeNodes(tree, waiting);
  const frame = heaviestFunction(tree, functions, charges);
  if (frame === NONE) return null;
  const { name, kind } = tree.frames[frame];
  const found = survey(tree, functions, charges, frame);
  const { node, self, samples, callers } = found;
  const [shape, sentence] = describe(tree, name, found);
  // Long waits are timed, not sampled, so a few of them are evidence enough.
  const tooFew = samples < ENOUGH_SAMPLES && shape !== "waiting";
  const doubt = ` That rests on ${samples} sample${samples === 1 ? "" : "s"}, too few to be sure.`;
  return {
    function: name,
    kind,
    self,
    share: self / tree.total[ROOT],
    samples,
    path: tree.lineage(node).map((one) => tree.frameOf(one).name),
    shape,
    callers,
    too_few_samples: tooFew,
    summary: sentence + (tooFew ? doubt : ""),
  };
}
