// Whose code each frame is, as the server has decided, and the stacks that follow from that.
// lib/query/filter.c is the twin of this file, and tests/cases/shapes.json holds both to the same answers.

import { ROOT, TreeBuilder } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/** @import { Capture, Frame } from "./types.js" */

/** @typedef {{code?: string, interpreter?: string}} Cut The API's parameters of these names. */
/** @typedef {{frames: Frame[], parent: ArrayLike<number>, frame: ArrayLike<number>}} Stacks */

/** From the layer that says least about what a service is doing to the one that says most. */
const LAYERS = [
  "label",
  "scheduler",
  "kernel",
  "mark",
  "interpreter",
  "runtime",
  "library",
  "task",
  "standard",
  "package",
  "own",
];

/** @param {Frame} frame */
const rankOf = ({ layer = "label" }) => LAYERS.indexOf(layer);

/** @param {Frame} frame */
export const isInterpreted = (frame) =>
  frame.kind === "jit"
    ? rankOf(frame) >= LAYERS.indexOf("task")
    : frame.layer === "task" && frame.name.startsWith("[");

/**
 * Whether it is native code that is not the service's own.
 * @param {Frame} frame
 */
export const isUnderLanguage = (frame) =>
  rankOf(frame) > 0 && rankOf(frame) <= LAYERS.indexOf("library") && frame.layer !== "mark";

/**
 * For each node, the deepest node of the highest layer on its stack.
 * @param {Stacks} stacks
 */
export function answerersOf({ frames, parent, frame }) {
  const ranks = frames.map(rankOf);
  const answerers = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) {
    const above = answerers[parent[node]];
    answerers[node] = above === ROOT || ranks[frame[node]] >= ranks[frame[above]] ? node : above;
  }
  return answerers;
}

/**
 * For each frame, the first that differs from it only in its running line.
 * @param {Frame[]} frames
 */
function withoutLines(frames) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  return frames.map(({ kind, name }, i) => {
    const key = `${kind} ${name}`;
    if (!firsts.has(key)) firsts.set(key, i);
    return firsts.get(key) ?? i;
  });
}

/**
 * Gives a function that adds a node's stack to the builder, cut, and returns where it ends there.
 * @param {Stacks} stacks
 * @param {Cut} cut
 * @param {boolean} keepLines
 * @param {TreeBuilder} builder
 */
function copierOf(stacks, { code, interpreter }, keepLines, builder) {
  const { frames, parent, frame } = stacks;
  const ends = code === "own" ? answerersOf(stacks) : null;
  const merged = keepLines ? null : withoutLines(frames);
  const [marks, under] = [frames.map(isInterpreted), frames.map(isUnderLanguage)];
  const interpreted = new Uint8Array(parent.length);
  for (let node = 1; interpreter === "hide" && node < parent.length; node++)
    interpreted[node] = interpreted[parent[node]] | Number(marks[frame[node]]);
  const copies = [0, 1].map(() => new Int32Array(parent.length).fill(-1, 1));
  return (/** @type {number} */ leaf) => {
    const known = copies[interpreted[leaf]];
    const end = ends ? ends[leaf] : leaf;
    const pending = [];
    for (let node = end; known[node] < 0; node = parent[node]) pending.push(node);
    for (const node of pending.reverse()) {
      const [above, own] = [known[parent[node]], frame[node]];
      known[node] =
        interpreted[leaf] && under[own] ? above : builder.child(above, merged?.[own] ?? own);
    }
    return known[end];
  };
}

/**
 * @param {Frame[]} frames
 * @param {Cut} cut
 * @param {boolean} keepLines
 */
const changesNothing = (frames, { code, interpreter }, keepLines) =>
  code !== "own" &&
  (interpreter !== "hide" || !frames.some(isInterpreted)) &&
  (keepLines || !frames.some(({ at }) => at));

/**
 * @param {Tree} tree
 * @param {Cut} cut
 * @param {boolean} keepLines Otherwise frames that differ only in their running lines become one.
 */
export function cutTree(tree, cut, keepLines = false) {
  if (changesNothing(tree.frames, cut, keepLines)) return tree;
  const builder = new TreeBuilder(tree.frames, tree.unit);
  const copy = copierOf(tree, cut, keepLines, builder);
  for (let node = ROOT; node < tree.size; node++)
    if (tree.self[node] > 0) builder.add(copy(node), tree.self[node], tree.selfSamples[node]);
  return builder.finish();
}

/**
 * A capture as its flame chart shows it: cut, and with no lines.
 * @param {Capture} capture
 * @param {Cut} cut
 * @returns {Capture}
 */
export function cutCapture(capture, cut) {
  const { frames, nodes } = capture;
  if (changesNothing(frames, cut, false)) return capture;
  const builder = new TreeBuilder(frames, "ns");
  const copy = copierOf({ frames, ...nodes }, cut, false, builder);
  const threads = capture.threads.map((thread) => ({ ...thread, node: thread.node.map(copy) }));
  return { ...capture, threads, nodes: { parent: builder.parent, frame: builder.frame } };
}
