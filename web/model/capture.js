// A capture as a flame chart needs it: runs of equal frames through time, and ranges as trees.

import { ROOT, TreeBuilder } from "./tree.js";

/** @import { Capture, CaptureThread, Span } from "./types.js" */

/**
 * Stretches of time in order, none overlapping, each with a node or a wait.
 * @typedef {{from: number[], to: number[], value: number[]}} Runs
 */

/** @typedef {{kind: string, span: Span, thread: number | null, wait?: number}} Slice */

/** @returns {Runs} */
const noRuns = () => ({ from: [], to: [], value: [] });

/**
 * @param {Runs} runs
 * @param {number} from
 * @param {number} to
 * @param {number} value
 */
function addRun(runs, from, to, value) {
  runs.from.push(from);
  runs.to.push(to);
  runs.value.push(value);
}

/**
 * The index of the first run that ends after `time`.
 * @param {Runs} runs
 * @param {number} time
 */
export function firstRunAfter(runs, time) {
  let [low, high] = [0, runs.to.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (runs.to[middle] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** One thread. */
export class Lane {
  /** @type {Runs[] | undefined} */
  #rows;

  /**
   * @param {Capture} capture
   * @param {number} index
   * @param {Int32Array} depths Of the capture's nodes.
   */
  constructor(capture, index, depths) {
    this.index = index;
    this.thread = capture.threads[index];
    this.parents = capture.nodes.parent;
    this.depths = depths;
    this.depth = this.thread.node.reduce((most, node) => Math.max(most, depths[node]), 0);
    this.cpu = this.thread.duration.reduce(
      (sum, time, i) => sum + (this.thread.wait[i] ? 0 : time),
      0,
    );
    // Timers jitter, so samples this close together are taken to touch.
    this.slack = capture.frequency ? 0.5e9 / capture.frequency : 0;
    // Where waits were recorded too, a short gap only means that no sample fell in it.
    this.bridge = this.thread.wait.some(Boolean) ? 20 * this.slack : 0;
    this.states = noRuns();
    this.#eachSample((sample, from, to, touches) => {
      const last = this.states.to.length - 1;
      if (touches && this.states.value[last] === this.thread.wait[sample])
        this.states.to[last] = to;
      else addRun(this.states, from, to, this.thread.wait[sample]);
    });
  }

  get title() {
    const { process, name, tid } = this.thread;
    const names = [...new Set([process, name])].filter(Boolean).join(" › ") || "thread";
    return tid ? `${names} (${tid})` : names;
  }

  /** @param {(sample: number, from: number, to: number, touches: boolean) => void} visit */
  #eachSample(visit) {
    const { offset, duration } = this.thread;
    let end = -Infinity;
    for (let sample = 0; sample < offset.length; sample++) {
      const from = offset[sample];
      const next = offset[sample + 1] ?? Infinity;
      const to = next - (from + duration[sample]) <= this.slack ? next : from + duration[sample];
      visit(sample, from, to, from <= end);
      end = to;
    }
  }

  /** The runs at each depth, made when first drawn. */
  get rows() {
    if (this.#rows) return this.#rows;
    const rows = Array.from({ length: this.depth }, noRuns);
    let previousEnd = -Infinity;
    this.#eachSample((sample, from, to) => {
      const near = from - previousEnd <= this.bridge;
      for (let node = this.thread.node[sample]; node !== ROOT; node = this.parents[node]) {
        const row = rows[this.depths[node] - 1];
        const last = row.to.length - 1;
        if (row.value[last] === node && near && row.to[last] === previousEnd) row.to[last] = to;
        else addRun(row, from, to, node);
      }
      previousEnd = to;
    });
    return (this.#rows = rows);
  }
}

/**
 * The busiest threads come first.
 * @param {Capture} capture
 */
export function lanesOf(capture) {
  const { parent } = capture.nodes;
  const depths = new Int32Array(parent.length);
  for (let node = 1; node < parent.length; node++) depths[node] = depths[parent[node]] + 1;
  return capture.threads
    .map((_, index) => new Lane(capture, index, depths))
    .sort((a, b) => b.cpu - a.cpu);
}

/** The rows that a closed lane takes, and the most lanes that are given room before any opens. */
const [HEAD_ROWS, LANES_IN_VIEW] = [2, 6];

/**
 * The lanes that start open: the busiest, as long as their stacks leave room to see the others.
 * Threads that never ran stay closed, unless none did.
 * @param {Lane[]} lanes
 * @param {number} rows
 */
export function lanesThatFit(lanes, rows) {
  if (lanes.length === 1) return new Set(lanes);
  let room = rows - HEAD_ROWS * Math.min(lanes.length, LANES_IN_VIEW);
  return new Set(
    lanes.filter((lane) => (lane.cpu > 0 || !lanes[0].cpu) && (room -= lane.depth) >= 0),
  );
}

/**
 * Visits the part of each sample that lies in the slice.
 * @param {Capture} capture
 * @param {Slice} slice
 * @param {(thread: CaptureThread, sample: number, weight: number) => void} visit
 */
export function eachInSlice(capture, { kind, span, thread, wait }, visit) {
  capture.threads.forEach((one, index) => {
    if (thread !== null && index !== thread) return;
    one.offset.forEach((from, sample) => {
      const weight = Math.min(from + one.duration[sample], span.to) - Math.max(from, span.from);
      if (wait !== undefined && wait !== one.wait[sample]) return;
      if (weight > 0 && kind !== (one.wait[sample] ? "cpu" : "offcpu")) visit(one, sample, weight);
    });
  });
}

/**
 * @param {Capture} capture
 * @param {Slice} slice
 */
export function sliceTree(capture, slice) {
  const { parent, frame } = capture.nodes;
  const weights = new Float64Array(parent.length);
  const samples = new Float64Array(parent.length);
  eachInSlice(capture, slice, (thread, sample, weight) => {
    weights[thread.node[sample]] += weight;
    samples[thread.node[sample]]++;
  });
  const needed = Uint8Array.from(samples, (count) => Number(count > 0));
  for (let node = parent.length - 1; node > ROOT; node--) needed[parent[node]] |= needed[node];

  const builder = new TreeBuilder(capture.frames, "ns");
  const copies = new Int32Array(parent.length);
  for (let node = ROOT; node < parent.length; node++) {
    if (!needed[node]) continue;
    if (node !== ROOT) copies[node] = builder.child(copies[parent[node]], frame[node]);
    builder.add(copies[node], weights[node], samples[node]);
  }
  return builder.finish();
}

/**
 * How many CPUs were busy in each of `count` equal parts of the capture.
 * @param {Capture} capture
 * @param {number} count
 */
export function activity(capture, count) {
  const busy = new Float64Array(count);
  const width = capture.length / count;
  const whole = { kind: "cpu", span: { from: 0, to: capture.length }, thread: null };
  eachInSlice(capture, whole, (thread, sample, weight) => {
    const from = thread.offset[sample];
    for (let bin = Math.floor(from / width); bin < count && bin * width < from + weight; bin++) {
      busy[bin] +=
        (Math.min(from + weight, (bin + 1) * width) - Math.max(from, bin * width)) / width;
    }
  });
  return busy;
}
