// The hot spot of a profile that is held in the browser. The server says whose code each frame is.
// lib/query/hot_spot.c is its twin, and tests/cases/hot-spots.json holds both to the same answers.

import { functionsByNode } from "./functions.js";
import { answerersOf, isInterpreted, isUnderLanguage } from "./layers.js";
import { NONE, ROOT } from "./tree.js";

/** @import { Cut } from "./layers.js" */
/** @import { Tree } from "./tree.js" */
/** @import { Frame, HotSpot } from "./types.js" */

/**
 * By node: its function, the node that its weight is charged to, and the node beneath that one
 * which says most of the call, or the root.
 * @typedef {{tree: Tree} & Record<"functions" | "charged" | "callees", Int32Array>} Search
 */

/** @typedef {[cause: string, weights: ArrayLike<number>][]} Waits The weights are by node. */

const FLAT_SHARE = 0.05;
const DEEP_RECURSION = 4;
const SPREAD_CALLERS = 3;
const ENOUGH_SAMPLES = 30;
const SHORT_ARGUMENTS = 24;

/** @type {Record<string, string>} */
const CAUSES = {
  runqueue: " for a CPU",
  disk: " for the disk",
  lock: " for a lock",
  network: " for the network",
  pipe: " for a pipe",
  sleep: " for a timer",
  child: " for a child",
  idle: " for work",
  result: " for a result",
};

/** @param {Frame} frame */
const isUnnamed = ({ name, layer }) =>
  name.includes("+0x") || (name.startsWith("[") && layer !== "task");

/** What follows a function's name in that of a lambda, a closure or a comprehension within it. */
const NESTED =
  /^((\(.*)?::(\{lambda|\$_)|::\{\{closure\}\}|::\{closure|\.<locals>\.<|-range|\.func\d)/;

/**
 * Whether the names show that `inner` is written in `outer`, or is the class that the JVM makes to
 * call such code.
 * @param {Frame} inner
 * @param {Frame} outer
 */
function isPartOf(inner, outer) {
  if (outer.layer !== "own") return false;
  const [name, bare] = [inner.plain ?? inner.name, (outer.plain ?? outer.name).split(" (")[0]];
  const dot = bare.lastIndexOf(".");
  if (dot >= 0) {
    const lambda = `${bare.slice(0, dot)}.lambda$${bare.slice(dot + 1)}`;
    if (name.startsWith(`${bare.slice(0, dot)}$$Lambda`)) return true;
    if (name.startsWith(lambda)) return /^([ $]|$)/.test(name.slice(lambda.length));
  }
  return name.startsWith(bare) && NESTED.test(name.slice(bare.length));
}

/**
 * A lambda is charged to the function that it is written in, if that is the nearest own caller.
 * An own function with no name is charged to its caller, if that is an own function with one.
 * @param {Tree} tree
 */
function findCharged(tree) {
  const charged = answerersOf(tree);
  for (let node = 1; node < tree.size; node++) {
    const caller = tree.frameOf(tree.parent[node]);
    const above = charged[tree.parent[node]];
    if (charged[node] !== node || isPartOf(tree.frameOf(node), tree.frameOf(above)))
      charged[node] = above;
    else if (isUnnamed(tree.frameOf(node)) && caller.layer === "own" && !isUnnamed(caller))
      charged[node] = tree.parent[node];
  }
  return charged;
}

/**
 * How well a frame says what its caller is doing, from 0 to 2.
 * @param {Frame} frame
 */
function tellingOf(frame) {
  const { name, layer = "label" } = frame;
  if (layer === "interpreter" || layer === "mark" || /@plt$|\$\$Lambda/.test(name)) return 0;
  return isUnnamed(frame) || ["label", "scheduler", "kernel"].includes(layer) ? 1 : 2;
}

/**
 * @param {Tree} tree
 * @param {Int32Array} answerers
 */
function findCallees({ frames, parent, frame, size }, answerers) {
  const tells = frames.map(tellingOf);
  const callees = new Int32Array(size);
  for (let node = 1; node < size; node++) {
    const above = callees[parent[node]];
    if (answerers[node] !== node)
      callees[node] = tells[frame[node]] > (above ? tells[frame[above]] : 0) ? node : above;
  }
  return callees;
}

/** Adds up weight by key, and keeps the heaviest. The first to get ahead wins a tie. */
class Election {
  /** @type {Map<number, number>} */
  votes = new Map();
  winner = NONE;
  weight = 0;

  /**
   * @param {number} key
   * @param {number} weight
   * @param {number} value What `winner` becomes.
   */
  vote(key, weight, value = key) {
    const sum = (this.votes.get(key) ?? 0) + weight;
    this.votes.set(key, sum);
    if (sum > this.weight) [this.winner, this.weight] = [value, sum];
  }
}

/**
 * The heaviest of all functions, and of the service's own.
 * @param {Search} search
 */
function findHeaviest({ tree, functions, charged }) {
  const weights = new Float64Array(tree.frames.length);
  for (let node = 1; node < tree.size; node++)
    if (functions[charged[node]] !== NONE) weights[functions[charged[node]]] += tree.self[node];
  const [any, own] = [new Election(), new Election()];
  weights.forEach((weight, frame) => {
    any.vote(frame, weight);
    if (tree.frames[frame].layer === "own") own.vote(frame, weight);
  });
  return { any, own };
}

/**
 * By node: the most times that any one function recurs on its stack, and a number that is equal
 * for stacks that differ only in their lines.
 * @param {Search} search
 */
function surveyStacks({ tree, functions }) {
  const open = new Int32Array(tree.frames.length);
  const [depths, paths] = [new Int32Array(tree.size), new Int32Array(tree.size)];
  /** @type {Map<number, number>} */
  const known = new Map();
  /** @param {number} node */
  const enter = (node) => {
    if (node === ROOT) return;
    const [own, above] = [functions[node], tree.parent[node]];
    const key = paths[above] * tree.frames.length + (own === NONE ? tree.frame[node] : own);
    if (!known.has(key)) known.set(key, node);
    paths[node] = known.get(key) ?? node;
    if (own !== NONE) depths[node] = Math.max(depths[above], open[own]++);
  };
  tree.walk(ROOT, enter, (node) => functions[node] === NONE || open[functions[node]]--);
  return { depths, paths };
}

/**
 * How the weight of these nodes lies.
 * @param {Search} search
 * @param {number[]} nodes
 * @param {Waits} waits
 */
function gather(search, nodes, waits) {
  const { tree, functions, charged, callees } = search;
  const { depths, paths } = surveyStacks(search);
  const [path, caller, callee, line, cause] = Array.from({ length: 5 }, () => new Election());
  const sums = { self: 0, samples: 0, waiting: 0, recursive: 0, inCallees: 0, depth: 0 };
  for (const node of nodes) {
    const [at, weight] = [charged[node], tree.self[node]];
    sums.self += weight;
    sums.samples += tree.selfSamples[node];
    path.vote(paths[at], weight, at);
    caller.vote(functions[tree.parent[at]], weight);
    if (functions[callees[node]] !== NONE) {
      callee.vote(functions[callees[node]], weight);
      sums.inCallees += weight;
    }
    sums.recursive += depths[at] >= DEEP_RECURSION ? weight : 0;
    sums.depth = Math.max(sums.depth, depths[at] + 1);
    waits.forEach(([, weights], i) => {
      cause.vote(i, weights[node]);
      sums.waiting += weights[node];
    });
  }
  const called = callee.weight > sums.self / 2 ? callee.winner : NONE;
  for (const node of nodes) {
    const { at } = tree.frameOf(charged[node]);
    if (at && (called === NONE || called === functions[callees[node]]))
      line.vote(at, tree.self[node]);
  }
  return {
    ...sums,
    node: path.winner,
    callers: caller.votes.size - Number(caller.votes.has(NONE)),
    mainCaller: caller.weight,
    mainCall: { frame: tree.frames[callee.winner], weight: callee.weight },
    callee: /** @type {Frame | undefined} */ (tree.frames[called]),
    line: line.weight ? line.winner : null,
    wait: sums.waiting > sums.self / 2 ? waits[cause.winner][0] : null,
  };
}

/**
 * Without long template arguments: "std::map<...>::find".
 * @param {string} name
 * @returns {string}
 */
function shorten(name) {
  const start = name.search(/(?<!^|[.:< ]|operator)</);
  for (let at = start, depth = 0; start >= 0 && at < name.length; at++) {
    if (name[at] === "<") depth++;
    if (name[at] !== ">" || name[at - 1] === "-" || --depth > 0) continue;
    const kept = at - start < SHORT_ARGUMENTS ? name.slice(start, at + 1) : "<...>";
    return name.slice(0, start) + kept + shorten(name.slice(at + 1));
  }
  return name;
}

/** @param {Frame} frame */
const callOf = ({ call, name }) => shorten(call ?? name);

/**
 * A script's function has its file in its name already, and the line joins it there.
 * @param {Frame} frame
 * @param {number | null} line
 */
function placeOf({ name: whole, file = "" }, line) {
  const name = shorten(whole);
  const base = file.slice(file.lastIndexOf("/") + 1);
  if (!line || !base) return name;
  const known = name.includes(" (") ? name.indexOf(base, name.indexOf(" (")) : -1;
  if (known < 0) return `${name} (${base}:${line})`;
  const end = known + base.length;
  return `${name.slice(0, end)}:${line}${name.slice(end).replace(/^[:\d]*/, "")}`;
}

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/**
 * @param {Frame} frame
 * @param {number} share
 * @param {ReturnType<typeof gather>} found
 * @returns {[HotSpot["shape"], string]}
 */
function describe(frame, share, found) {
  const place = placeOf(frame, found.line);
  const { self, wait, callee, callers, mainCaller, mainCall } = found;
  if (share < FLAT_SHARE)
    return ["flat", `No function stands out: the highest, ${place}, has ${percent(share)}.`];
  const has = `${place} has ${percent(share)} of the total`;
  const call = callee ? ` in ${callOf(callee)}` : "";
  if (wait) return ["waiting", `${has}, mostly waiting${CAUSES[wait] ?? ""}${call}.`];
  const itself = frame.code === "own" ? " in its own code" : "";
  const calls =
    found.inCallees > self / 2 &&
    ` in calls, led by ${callOf(mainCall.frame)} (${Math.round(100 * (mainCall.weight / self))}% of its time)`;
  const where = call || calls || itself;
  const start = where ? `${has}, mostly${where}` : has;
  if (found.recursive > self / 2)
    return ["recursion", `${start}, within recursion up to ${found.depth} calls deep.`];
  if (callers < SPREAD_CALLERS || mainCaller > self / 2) return ["plateau", `${start}.`];
  const most = Math.ceil(100 * (mainCaller / self));
  return [
    "spread",
    `${start}, spread over ${callers} callers, none with more than ${most}% of it.`,
  ];
}

/**
 * Where no caller stands out, something that many of them call may, such as an allocator.
 * @param {Tree} tree
 * @param {number} least The weight that stands out.
 */
function chooseSearch(tree, least) {
  const charged = findCharged(tree);
  const callees = findCallees(tree, charged);
  const search = { tree, functions: functionsByNode(tree), charged, callees };
  const heaviest = findHeaviest(search);
  if (heaviest.any.weight >= least) return { search, ...heaviest };
  const trial = {
    ...search,
    charged: callees.map((callee, node) => callee || charged[node]),
    callees: new Int32Array(tree.size),
  };
  const { any } = findHeaviest(trial);
  return any.weight >= least ? { ...heaviest, search: trial, any } : { search, ...heaviest };
}

/**
 * @param {Tree} tree Its stacks are whole.
 * @param {Waits} waits
 * @param {Cut} cut How the graph shows them, so that it can follow the path.
 * @returns {HotSpot | null}
 */
export function findHotSpot(tree, waits, { interpreter }) {
  const total = tree.total[ROOT];
  const { search, any, own } = chooseSearch(tree, FLAT_SHARE * total);
  if (any.winner === NONE) return null;
  const chosen = own.weight < FLAT_SHARE * total ? any.winner : own.winner;
  const frame = tree.frames[chosen];
  const nodes = Array.from(search.charged.keys()).filter(
    (node) => search.functions[search.charged[node]] === chosen && tree.self[node] > 0,
  );
  const found = gather(search, nodes, waits);
  const { self, samples, callers, line, wait } = found;
  const [shape, sentence] = describe(frame, self / total, found);
  // Long waits are timed, not sampled, so a few of them are evidence enough.
  const tooFew = samples < ENOUGH_SAMPLES && !wait;
  const doubt = ` That rests on ${samples} sample${samples === 1 ? "" : "s"}, too few to be sure.`;
  const outside = ` Outside the service's own code, ${shorten(tree.frames[any.winner].name)} has ${percent(any.weight / total)}.`;
  const path = tree.lineage(found.node).map((one) => tree.frameOf(one));
  const hidden = interpreter === "hide" && path.some(isInterpreted);
  return {
    function: frame.name,
    kind: frame.kind,
    code: frame.code ?? "own",
    file: frame.file ?? null,
    line,
    callee: found.callee?.name ?? null,
    wait,
    self,
    share: self / total,
    samples,
    path: path.filter((one) => !hidden || !isUnderLanguage(one)).map(({ name }) => name),
    shape,
    callers,
    too_few_samples: tooFew,
    summary: sentence + (tooFew ? doubt : "") + (chosen === any.winner ? "" : outside),
  };
}
