// What each colour means. A colour is a pair: one for the light theme, and one for the dark.

import { hashOf } from "../model/hash.js";
import { el } from "../ui/dom.js";
import { ink } from "../ui/theme.js";

/** @import { Frame, Owner } from "../model/types.js" */
/** @typedef {[light: string, dark: string]} Colour */

/**
 * A frame's colour says whose code it is. The service's own is the only warm one.
 * @type {Record<Owner | "label", {label: string, hue: number, spread: number, saturation: number, lightness: number[]}>}
 */
const OWNERS = {
  own: { label: "Own code", hue: 30, spread: 18, saturation: 94, lightness: [73, 61] },
  library: { label: "Library", hue: 135, spread: 34, saturation: 40, lightness: [77, 60] },
  runtime: { label: "Runtime", hue: 190, spread: 16, saturation: 14, lightness: [79, 62] },
  kernel: { label: "Kernel", hue: 208, spread: 16, saturation: 68, lightness: [75, 61] },
  label: { label: "Label", hue: 35, spread: 0, saturation: 9, lightness: [88, 27] },
};

/** @type {Colour} */
export const MATCH = ["hsl(288 85% 79%)", "hsl(288 80% 72%)"];
/** @type {Colour} */
export const NEUTRAL = ["hsl(40 13% 87%)", "hsl(240 7% 27%)"];
/** @type {Colour} */
export const SHIFT = ["hsl(40 6% 66%)", "hsl(240 5% 72%)"];
/** @type {Colour} */
const OTHER = ["#b5b0a8", "#66666f"];

/** @type {Colour[]} */
const SERIES = [
  ["#ee8340", "#e2803f"],
  ["#4f92d6", "#5596d8"],
  ["#53ad81", "#4ba87b"],
  ["#e6bb3c", "#d3ad3b"],
  ["#a07ed1", "#9f80d2"],
  ["#dd6a80", "#d66a80"],
  ["#49b6c0", "#43aab4"],
  ["#a3855f", "#a88c69"],
];

/** @type {Record<string, {colour: Colour, meaning: string}>} */
export const WAITS = {
  "": { colour: SERIES[0], meaning: "Running on a CPU" },
  runqueue: { colour: SERIES[3], meaning: "Ready to run, but no CPU was free" },
  lock: { colour: SERIES[5], meaning: "Waiting for a lock" },
  result: { colour: ["#8fae4a", "#8aa84c"], meaning: "Waiting for another thread's result" },
  disk: { colour: SERIES[4], meaning: "Waiting for storage" },
  network: { colour: SERIES[1], meaning: "Waiting for a peer" },
  pipe: { colour: SERIES[6], meaning: "Waiting on a pipe" },
  sleep: { colour: SERIES[2], meaning: "Asleep for a set time" },
  child: { colour: SERIES[7], meaning: "Waiting for a child process" },
  other: { colour: OTHER, meaning: "Blocked for another reason" },
  idle: { colour: NEUTRAL, meaning: "Waiting for work to arrive" },
};

/** @param {string} wait */
export const waitColour = (wait) => (Object.hasOwn(WAITS, wait) ? WAITS[wait].colour : OTHER);

/** @param {string} wait */
export const waitName = (wait) => wait || "on CPU";

/** @type {Map<string, boolean>} */
const depths = new Map();

/**
 * Whether light text reads better than dark on a frame of this colour.
 * @param {string} hsl
 */
export function isDeep(hsl) {
  if (!depths.has(hsl)) depths.set(hsl, Number(/([\d.]+)%\)$/.exec(hsl)?.[1]) < 50);
  return depths.get(hsl);
}

/** @param {Colour} colour */
export const shade = (colour) => colour[ink().dark ? 1 : 0];

/**
 * @param {Owner | "label"} owner
 * @param {number} turn From -0.5 to 0.5; moves the hue.
 * @param {number} lift Likewise the lightness.
 * @returns {Colour}
 */
export function ownerColour(owner = "label", turn = 0, lift = 0) {
  const { hue, spread, saturation, lightness } = OWNERS[owner];
  const angle = Math.round(hue + turn * spread);
  const [light, dark] = lightness;
  return [
    `hsl(${angle} ${saturation}% ${Math.round(light + lift * 8)}%)`,
    `hsl(${angle} ${Math.round(saturation * 0.72)}% ${Math.round(dark + lift * 6)}%)`,
  ];
}

/** @type {WeakMap<Frame, Colour>} */
const frameColours = new WeakMap();

/**
 * A function keeps its shade wherever it appears.
 * @param {Frame} frame
 */
export function frameColour(frame) {
  let colour = frameColours.get(frame);
  if (colour) return colour;
  const hash = hashOf(frame.name);
  colour = ownerColour(frame.code, ((hash >>> 8) & 15) / 15 - 0.5, (hash >>> 29) / 7 - 0.5);
  frameColours.set(frame, colour);
  return colour;
}

/**
 * Orange for more and blue for less, which most colour-blind people can tell apart.
 * @param {number} direction 1 or -1.
 * @param {number} strength From 0 to 1.
 * @returns {Colour}
 */
export function changeColour(direction, strength) {
  const hue = direction > 0 ? 20 : 210;
  return [
    `hsl(${hue} 82% ${84 - 18 * strength}%)`,
    `hsl(${hue} ${55 + 25 * strength}% ${72 - 10 * strength}%)`,
  ];
}

/** Gives series their colours, which they keep from one reply to the next. */
export class SeriesColours {
  /** @type {Map<string, Colour>} */
  #given = new Map();

  /** @param {(string | null)[]} names Null is the series that the rest were folded into. */
  assign(names) {
    const kept = new Map([...this.#given].filter(([name]) => names.includes(name)));
    const free = SERIES.filter((colour) => ![...kept.values()].includes(colour));
    this.#given = kept;
    return names.map((name) => {
      const colour = name === null ? OTHER : (kept.get(name) ?? free.shift() ?? OTHER);
      if (name !== null) kept.set(name, colour);
      return colour;
    });
  }
}

/** @param {Colour} colour */
export function swatch([light, dark]) {
  const element = el("span", "swatch");
  element.style.setProperty("--on-light", light);
  element.style.setProperty("--on-dark", dark);
  return element;
}

/**
 * @param {Colour} colour
 * @param {string} label
 */
export const legendItem = (colour, label) => el("span", {}, swatch(colour), label);

/** @param {Frame[]} frames Only their owners are listed. */
export function ownerLegend(frames) {
  const present = new Set(frames.map(({ code }) => code ?? "label"));
  const owners = /** @type {(keyof OWNERS)[]} */ (Object.keys(OWNERS));
  return owners
    .filter((owner) => present.has(owner))
    .map((owner) => legendItem(ownerColour(owner), OWNERS[owner].label));
}

/** @param {Owner} owner */
export const ownerName = (owner) => OWNERS[owner].label;
