// A call tree in columns. Node 0 is the root and parents come first, so nothing here recurses.

/** @import { Frame, FrameKind, Nodes } from "./types.js" */
/** @typedef {"weight" | "name"} Order */
/** @typedef {Record<keyof Nodes, ArrayLike<number>>} Columns */

export const ROOT = 0;
export const NONE = -1;

/** @type {Frame} */
const ROOT_FRAME = { name: "all", kind: "label" };

/** @type {Record<FrameKind, string>} */
const MARKS = { user: "", label: "", kernel: "_[k]", inlined: "_[i]", jit: "_[j]" };

/**
 * A frame as one step of a path, marked as in folded text: siblings may share a name.
 * @param {Frame} frame
 */
export const stepOf = (frame) => frame.name + MARKS[frame.kind];

/** @param {string} step */
export const nameOfStep = (step) => step.replace(/_\[[kij]\]$/, "");

/**
 * @param {Frame} frame
 * @param {string} step One with no mark stands for a frame of any kind.
 */
export const isStep = (frame, step) =>
  frame.name === step || stepOf(frame) === step || frame.plain === step;

export class Tree {
  /** @type {Record<Order, Map<number, number[]>>} */
  #sorted = { weight: new Map(), name: new Map() };

  /**
   * @param {Frame[]} frames
   * @param {Columns} columns
   * @param {string} unit
   */
  constructor(frames, columns, unit) {
    this.frames = frames;
    this.unit = unit;
    this.size = columns.parent.length;
    this.parent = columns.parent;
    this.frame = columns.frame;
    this.self = columns.self;
    this.total = columns.total;
    this.samples = columns.samples;
    this.selfSamples = columns.self_samples;
    this.firstChild = new Int32Array(this.size).fill(NONE);
    this.nextSibling = new Int32Array(this.size).fill(NONE);
    for (let node = this.size - 1; node > ROOT; node--) {
      this.nextSibling[node] = this.firstChild[this.parent[node]];
      this.firstChild[this.parent[node]] = node;
    }
  }

  /** @param {number} node */
  frameOf(node) {
    return node === ROOT ? ROOT_FRAME : this.frames[this.frame[node]];
  }

  /**
   * The caller must not change the array.
   * @param {number} node
   * @param {Order} order
   */
  children(node, order = "weight") {
    let children = this.#sorted[order].get(node);
    if (children) return children;
    children = [];
    for (let child = this.firstChild[node]; child !== NONE; child = this.nextSibling[child]) {
      children.push(child);
    }
    children.sort((a, b) => {
      const heavier = order === "weight" ? this.total[b] - this.total[a] : 0;
      return heavier || (this.frameOf(a).name < this.frameOf(b).name ? -1 : 1);
    });
    this.#sorted[order].set(node, children);
    return children;
  }

  /**
   * The weight of the node's children that were left out of this tree.
   * @param {number} node
   */
  prunedAt(node) {
    let rest = this.total[node] - this.self[node];
    for (let child = this.firstChild[node]; child !== NONE; child = this.nextSibling[child]) {
      rest -= this.total[child];
    }
    return rest > this.total[node] * 1e-9 ? rest : 0;
  }

  /**
   * The nodes that lead to this one, and itself; the root is left out.
   * @param {number} node
   */
  lineage(node) {
    const nodes = [];
    for (let at = node; at !== ROOT; at = this.parent[at]) nodes.push(at);
    return nodes.reverse();
  }

  /** @param {number} node */
  path(node) {
    return this.lineage(node).map((at) => stepOf(this.frameOf(at)));
  }

  /**
   * Follows a path as far as it goes.
   * @param {string[]} path
   */
  follow(path) {
    let node = ROOT;
    for (const step of path) {
      const children = this.children(node);
      const next =
        children.find((child) => stepOf(this.frameOf(child)) === step) ??
        children.find((child) => isStep(this.frameOf(child), step));
      if (next === undefined) return { node, found: false };
      node = next;
    }
    return { node, found: true };
  }

  /**
   * Follows a path from a node towards the root. NONE unless the node's stack ends in that path.
   * @param {number} node
   * @param {string[]} steps Leaf first.
   */
  climb(node, steps) {
    let [reached, at] = [node, node];
    for (const step of steps) {
      if (at === ROOT || !isStep(this.frameOf(at), step)) return NONE;
      [reached, at] = [at, this.parent[at]];
    }
    return reached;
  }

  /**
   * The own weight that each node has in a part of this tree, over the same frames.
   * @param {Tree} part
   */
  weightsOf(part) {
    const weights = new Float64Array(this.size);
    const places = new Int32Array(part.size);
    /** @type {Map<number, number>} */
    const nodes = new Map();
    for (let node = 1; node < this.size; node++)
      nodes.set(this.parent[node] * this.frames.length + this.frame[node], node);
    for (let node = 1; node < part.size; node++) {
      places[node] =
        nodes.get(places[part.parent[node]] * this.frames.length + part.frame[node]) ?? ROOT;
      weights[places[node]] += part.self[node];
    }
    return weights;
  }

  /**
   * Visits a subtree depth first.
   * @param {number} top
   * @param {(node: number) => void} enter
   * @param {(node: number) => void} [leave]
   */
  walk(top, enter, leave) {
    let node = top;
    for (;;) {
      enter(node);
      if (this.firstChild[node] !== NONE) {
        node = this.firstChild[node];
        continue;
      }
      for (; node !== top && this.nextSibling[node] === NONE; node = this.parent[node]) {
        leave?.(node);
      }
      leave?.(node);
      if (node === top) return;
      node = this.nextSibling[node];
    }
  }
}

/** Makes a tree of stacks, merging those that are equal. */
export class TreeBuilder {
  parent = [NONE];
  frame = [NONE];
  #self = [0];
  #selfSamples = [0];
  /** @type {Map<number, number>} */
  #index = new Map();

  /**
   * @param {Frame[]} frames All that the tree will use.
   * @param {string} unit
   */
  constructor(frames, unit) {
    this.frames = frames;
    this.unit = unit;
  }

  /**
   * @param {number} parent
   * @param {number} frame
   */
  child(parent, frame) {
    const key = parent * this.frames.length + frame;
    let node = this.#index.get(key);
    if (node === undefined) {
      node = this.parent.push(parent) - 1;
      this.frame.push(frame);
      this.#self.push(0);
      this.#selfSamples.push(0);
      this.#index.set(key, node);
    }
    return node;
  }

  /**
   * @param {number} node
   * @param {number} weight
   * @param {number} samples
   */
  add(node, weight, samples) {
    this.#self[node] += weight;
    this.#selfSamples[node] += samples;
  }

  finish() {
    const [parent, self, selfSamples] = [this.parent, this.#self, this.#selfSamples];
    const total = Float64Array.from(self);
    const samples = Float64Array.from(selfSamples);
    for (let node = parent.length - 1; node > ROOT; node--) {
      total[parent[node]] += total[node];
      samples[parent[node]] += samples[node];
    }
    const columns = { parent, frame: this.frame, self, total, samples, self_samples: selfSamples };
    return new Tree(this.frames, columns, this.unit);
  }
}
