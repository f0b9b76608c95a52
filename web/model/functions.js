// Costs by function, for profiles that are held in the browser. Recursion counts once.
// lib/query/functions.c is its twin, and tests/cases/functions.json holds both to the same answers.

import { NONE, ROOT } from "./tree.js";

/** @import { Tree } from "./tree.js" */
/** @import { FunctionRow, Line } from "./types.js" */

/**
 * The frame that stands for each node's function. An inlined call counts as the function itself,
 * as does each of its lines, and a label is NONE.
 * @param {Tree} tree
 */
export function functionsByNode({ frames, frame }) {
  const keys = frames.map(
    ({ name, kind }) => `${kind === "kernel" || kind === "label" ? kind : ""} ${name}`,
  );
  /** @type {Map<string, number>} */
  const firsts = new Map();
  frames.forEach(({ kind }, i) => {
    const first = firsts.get(keys[i]);
    if (first === undefined || (frames[first].kind === "inlined" && kind !== "inlined"))
      firsts.set(keys[i], i);
  });
  const byFrame = frames.map(({ kind }, i) => (kind === "label" ? NONE : firsts.get(keys[i])));
  return Int32Array.from(frame, (index) => byFrame[index] ?? NONE);
}

/**
 * Adds the nodes up by their keys.
 * @param {Tree} tree
 * @param {Int32Array} keys By node: a frame, or NONE.
 * @param {"self" | "total"} sort
 * @returns {FunctionRow[]}
 */
function sumByKey(tree, keys, sort) {
  const [self, selfSamples, total, samples, open] = Array.from(
    { length: 5 },
    () => new Float64Array(tree.frames.length),
  );
  tree.walk(
    ROOT,
    (node) => {
      const key = keys[node];
      if (key === NONE) return;
      self[key] += tree.self[node];
      selfSamples[key] += tree.selfSamples[node];
      if (open[key]++ > 0) return;
      total[key] += tree.total[node];
      samples[key] += tree.samples[node];
    },
    (node) => keys[node] === NONE || open[keys[node]]--,
  );
  const then = sort === "self" ? "total" : "self";
  return tree.frames
    .map((frame, i) => ({
      ...frame,
      self: self[i],
      total: total[i],
      self_samples: selfSamples[i],
      total_samples: samples[i],
    }))
    .filter((row) => row.total > 0)
    .sort((a, b) => b[sort] - a[sort] || b[then] - a[then] || (a.name < b.name ? -1 : 1));
}

/**
 * @param {Tree} tree
 * @param {"self" | "total"} sort
 */
export const functionRows = (tree, sort) => sumByKey(tree, functionsByNode(tree), sort);

/**
 * @param {Tree} tree
 * @param {(node: number) => boolean} isMeant
 * @returns {Line[]}
 */
function listLines(tree, isMeant) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  const keys = Int32Array.from(tree.frame, (frame, node) => {
    const { file, at } = tree.frameOf(node);
    if (!at || !isMeant(node)) return NONE;
    if (!firsts.has(`${at} ${file}`)) firsts.set(`${at} ${file}`, frame);
    return firsts.get(`${at} ${file}`) ?? frame;
  });
  return sumByKey(tree, keys, "total")
    .map(({ file = "", path = file, at = 0, self, total }) => ({
      file,
      line: at,
      self,
      total,
      path,
    }))
    .sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
}

/**
 * One function with its callers, callees and lines. A name that namesakes share stands for them all.
 * @param {Tree} tree
 * @param {string} name
 * @param {boolean} severalReleases If so, only the newest one's stacks have lines.
 */
export function describeFunction(tree, name, severalReleases = false) {
  const all = functionsByNode(tree);
  const named = tree.frames.map((frame) => frame.name === name || frame.plain === name);
  const meant = all.find((frame) => named[frame]) ?? NONE;
  const functions = all.map((frame) => (named[frame] ? meant : frame));
  /** @param {(own: number, caller: number) => number} keyOf */
  const rows = (keyOf) =>
    sumByKey(
      tree,
      functions.map((own, node) => keyOf(own, functions[tree.parent[node]] ?? NONE)),
      "total",
    );
  const [row] = rows((own) => (own === meant ? own : NONE));
  if (!row) return { function: null, callers: [], callees: [] };
  const namesakes = sumByKey(
    tree,
    all.map((frame) => (named[frame] ? frame : NONE)),
    "total",
  );
  const [lined] = sumByKey(
    tree,
    functions.map((own, node) => (own === meant && tree.frameOf(node).at ? own : NONE)),
    "total",
  );
  return {
    function: namesakes.length === 1 ? row : { ...row, name, file: undefined, module: undefined },
    namesakes: namesakes.length > 1 ? namesakes : [],
    callers: rows((own, caller) => (own === meant ? caller : NONE)),
    callees: rows((own, caller) => (caller === meant ? own : NONE)),
    lines: listLines(tree, (node) => functions[node] === meant),
    lines_total: (severalReleases && lined?.total) || row.total,
  };
}
