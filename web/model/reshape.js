// What the server does to a profile before it is drawn, for profiles that are held in the browser.
// lib/query/reshape.c and filter.c are its twins, and tests/cases/shapes.json holds both to the same answers.

import { compile, matchingFrames } from "./pattern.js";
import { NONE, ROOT, Tree, TreeBuilder, isStep } from "./tree.js";

/** @import { Frame } from "./types.js" */
/** @typedef {{focus: string, ignore: string, hide: string} & import("./layers.js").Cut} Filters */

/**
 * For each node beneath `top`, whether its stack has one of these frames, from `top` down.
 * @param {Tree} tree
 * @param {Uint8Array} frames
 */
export function stacksWith(tree, frames, top = ROOT) {
  const stacks = new Uint8Array(tree.size);
  tree.walk(top, (node) => {
    if (node !== ROOT) stacks[node] = stacks[tree.parent[node]] | frames[tree.frame[node]];
  });
  return stacks;
}

/**
 * Copies the stacks that `keep` accepts, less the frames that are `hidden`.
 * @param {Tree} tree
 * @param {(node: number) => boolean} keep
 * @param {Uint8Array} hidden
 */
function rebuild(tree, keep, hidden) {
  const needed = new Uint8Array(tree.size);
  for (let node = tree.size - 1; node > ROOT; node--) {
    if (needed[node] || (tree.self[node] > 0 && keep(node))) {
      needed[node] = needed[tree.parent[node]] = 1;
    }
  }
  const builder = new TreeBuilder(tree.frames, tree.unit);
  const copies = new Int32Array(tree.size);
  for (let node = ROOT; node < tree.size; node++) {
    if (needed[node] && node !== ROOT) {
      const parent = copies[tree.parent[node]];
      copies[node] = hidden[tree.frame[node]] ? parent : builder.child(parent, tree.frame[node]);
    }
    if (keep(node)) builder.add(copies[node], tree.self[node], tree.selfSamples[node]);
  }
  return builder.finish();
}

/**
 * Filters look at functions, not at labels. A stack whose functions are all hidden is dropped.
 * @param {Tree} tree
 * @param {Filters} filters As in pprof.
 */
export function filter(tree, { focus, ignore, hide }) {
  if (!focus && !ignore && !hide) return tree;
  const code = Uint8Array.from(tree.frames, ({ kind }) => Number(kind !== "label"));
  /** @param {string} pattern */
  const functions = (pattern) =>
    pattern
      ? matchingFrames(tree.frames, compile(pattern)).map((match, i) => match & code[i])
      : new Uint8Array(code.length);
  const hidden = functions(hide);
  const [focused, ignored, visible] = [
    functions(focus),
    functions(ignore),
    code.map((isCode, i) => isCode & ~hidden[i]),
  ].map((frames) => stacksWith(tree, frames));
  return rebuild(
    tree,
    (node) => !!((!focus || focused[node]) && !ignored[node] && visible[node]),
    hidden,
  );
}

/**
 * Takes out the labels by which the stacks are grouped. They are the frames next to the root.
 * @param {Tree} tree
 */
export function ungroup(tree) {
  const labels = Uint8Array.from(tree.frames, (frame) =>
    Number(frame.kind === "label" && frame !== PRUNED),
  );
  return labels.includes(1) ? rebuild(tree, () => true, labels) : tree;
}

/**
 * A call to a function that is on the stack already goes back to that call, unless a function in
 * between would then be on the stack no more: a;b;a;b;c becomes a;b;c, but a;b;a;c stays.
 * @param {Tree} tree
 */
export function foldRecursion(tree) {
  const builder = new TreeBuilder(tree.frames, tree.unit);
  const copies = new Int32Array(tree.size);
  const seen = new Uint8Array(tree.frames.length);
  /** By folded node: whether no caller of it has the same frame. */
  const first = new Uint8Array(tree.size);
  /**
   * @param {number} caller
   * @param {number} frame
   */
  const foldCall = (caller, frame) => {
    let [earlier, losesOne] = [seen[frame] ? caller : ROOT, 0];
    for (; earlier !== ROOT && builder.frame[earlier] !== frame; earlier = builder.parent[earlier])
      losesOne |= first[earlier];
    if (earlier !== ROOT && !losesOne) return earlier;
    const child = builder.child(caller, frame);
    [first[child], seen[frame]] = [Number(earlier === ROOT), 1];
    return child;
  };
  for (let node = ROOT; node < tree.size; node++) {
    if (node !== ROOT) copies[node] = foldCall(copies[tree.parent[node]], tree.frame[node]);
    builder.add(copies[node], tree.self[node], tree.selfSamples[node]);
  }
  return builder.finish();
}

/** @type {Frame} */
const PRUNED = { name: "[pruned]", kind: "label" };

/**
 * Gives pruned weight a frame of its own, so that every total survives reshaping.
 * @param {Tree} tree
 */
export function spellOutPruned(tree) {
  const frames = [...tree.frames, PRUNED];
  const builder = new TreeBuilder(frames, tree.unit);
  const copies = new Int32Array(tree.size);
  for (let node = ROOT; node < tree.size; node++) {
    if (node !== ROOT) copies[node] = builder.child(copies[tree.parent[node]], tree.frame[node]);
    builder.add(copies[node], tree.self[node], tree.selfSamples[node]);
    const pruned = tree.prunedAt(node);
    if (!pruned) continue;
    const shown = sum(tree.children(node), tree.samples);
    const samples = tree.samples[node] - tree.selfSamples[node] - shown;
    builder.add(builder.child(copies[node], frames.length - 1), pruned, samples);
  }
  return builder.finish();
}

/** An inverted tree shares few nodes, so only those above this part of the view are made. */
const FINEST = 1 / 4096;

/**
 * Turns the stacks leaf first, in detail beneath `path`.
 * @param {Tree} tree
 * @param {string[]} path
 */
export function invert(tree, path) {
  /** @type {Record<keyof import("./types.js").Nodes, number[]>} */
  const out = { parent: [], frame: [], self: [], total: [], samples: [], self_samples: [] };
  // Each stack is known by its leaf, and has a cursor that climbs towards the root.
  const cursor = Int32Array.from({ length: tree.size }, (_, node) => node);
  const leaves = Array.from(cursor).filter((node) => tree.self[node] > 0);
  const pending = [{ parent: NONE, frame: NONE, leaves, followed: 0, floor: 0 }];
  let pruned = false;

  for (let task = pending.pop(); task; task = pending.pop()) {
    const total = sum(task.leaves, tree.self);
    if (task.followed === NONE && total < task.floor) {
      pruned = true;
      continue;
    }
    const groups = climb(tree, cursor, task.leaves);
    const ended = groups.get(NONE) ?? [];
    const node = out.parent.push(task.parent) - 1;
    out.frame.push(task.frame);
    out.total.push(total);
    out.samples.push(sum(task.leaves, tree.selfSamples));
    out.self.push(sum(ended, tree.self));
    out.self_samples.push(sum(ended, tree.selfSamples));

    const step = task.followed === NONE ? undefined : path[task.followed];
    const within = task.followed === path.length ? total * FINEST : task.floor;
    for (const [frame, group] of groups) {
      if (frame === NONE) continue;
      const next = step !== undefined && isStep(tree.frames[frame], step);
      const followed = next ? task.followed + 1 : NONE;
      const floor = step === undefined ? within : Infinity;
      pending.push({ parent: node, frame, leaves: group, followed, floor });
    }
  }
  return { tree: new Tree(tree.frames, out, tree.unit), pruned };
}

/**
 * Groups stacks by the frame at their cursor, and moves each cursor on.
 * @param {Tree} tree
 * @param {Int32Array} cursor
 * @param {number[]} leaves
 */
function climb(tree, cursor, leaves) {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const leaf of leaves) {
    const frame = tree.frame[cursor[leaf]];
    const group = groups.get(frame);
    if (group) group.push(leaf);
    else groups.set(frame, [leaf]);
    cursor[leaf] = tree.parent[cursor[leaf]];
  }
  return groups;
}

/**
 * @param {number[]} nodes
 * @param {ArrayLike<number>} column
 */
function sum(nodes, column) {
  return nodes.reduce((total, node) => total + column[node], 0);
}

/**
 * Turns a tree that was stored leaf first the right way up, leaving nothing out.
 * @param {Tree} tree
 */
export function uninvert(tree) {
  const builder = new TreeBuilder(tree.frames, tree.unit);
  for (let end = ROOT; end < tree.size; end++) {
    if (!tree.self[end]) continue;
    // Labels are at the root either way up.
    const stack = tree.lineage(end);
    const code = stack.findIndex((node) => tree.frameOf(node).kind !== "label");
    const upright = code < 0 ? stack : [...stack.slice(0, code), ...stack.slice(code).reverse()];
    const copy = upright.reduce((parent, node) => builder.child(parent, tree.frame[node]), ROOT);
    builder.add(copy, tree.self[end], tree.selfSamples[end]);
  }
  return builder.finish();
}
