// What the state says about how a profile is to be shown, and the changes made to it from a frame.

import {
  alternativesOf,
  compile,
  describePattern,
  exactly,
  matchingFrames,
  searchReadings,
} from "../model/pattern.js";
import { chip, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Reading } from "../model/pattern.js" */
/** @import { Order, Tree } from "../model/tree.js" */
/** @import { Frame } from "../model/types.js" */
/** @import { Action } from "../ui/floating.js" */

export function chosenFilters() {
  return { focus: state.get("focus"), ignore: state.get("ignore"), hide: state.get("hide") };
}

/**
 * All of a runtime's tasks park in one function of its own, which would head every table.
 * @param {string} [kind]
 */
export const usualCode = (kind) => (kind === "await" ? "own" : "all");

/**
 * Whose code is shown. The interpreter's is left out until it is asked for.
 * @param {string} [kind]
 */
export function chosenCut(kind) {
  return {
    code: (state.get("code") || usualCode(kind)) === "own" ? "own" : "",
    interpreter: state.get("interpreter") === "show" ? "show" : "hide",
  };
}

/** @param {string} [kind] */
export const chosenStacks = (kind) => ({ ...chosenFilters(), ...chosenCut(kind) });

/** @param {string} [kind] */
export function chosenShape(kind) {
  return { ...chosenStacks(kind), invert: state.flag("invert"), fold: state.flag("fold") };
}

export const chosenReadings = () =>
  state.get("search") ? searchReadings(state.get("search")) : [];

/** @type {WeakMap<Frame[], {key: string, matches: Uint8Array}>} */
const searched = new WeakMap();

/**
 * The frames that the search matches, under the first reading that matches any.
 * @param {Frame[]} frames
 * @param {Reading[]} readings
 */
export function chosenMatches(frames, readings = chosenReadings()) {
  if (!readings.length) return null;
  const key = JSON.stringify(readings);
  if (searched.get(frames)?.key !== key) {
    const each = readings.map(({ pattern, names }) =>
      matchingFrames(frames, compile(pattern)).map(
        (match, i) => match || Number(!!names?.includes(frames[i].name)),
      ),
    );
    searched.set(frames, { key, matches: each.find((matches) => matches.includes(1)) ?? each[0] });
  }
  return searched.get(frames)?.matches ?? null;
}

/**
 * The parts of a flame graph's picture that the user chooses.
 * @param {Tree} tree
 * @param {Reading[]} [readings]
 */
export function chosenLook(tree, readings) {
  return {
    tree,
    zoom: tree.follow(state.list("zoom")).node,
    order: /** @type {Order} */ (state.get("order") === "name" ? "name" : "weight"),
    rootAtBottom: state.get("root") === "bottom",
    everyFrame: state.flag("every"),
    matches: chosenMatches(tree.frames, readings),
    seek: state.get("search"),
  };
}

export const unfold = () => state.set({ every: true });

/**
 * @param {"hide" | "ignore"} key
 * @param {string} name
 */
function alsoFilter(key, name) {
  state.set({ [key]: [state.get(key), exactly(name)].filter(Boolean).join("|") });
}

/**
 * @param {string} name
 * @returns {Action[]}
 */
export function filterActions(name) {
  return [
    {
      label: "Focus",
      note: "Keep only stacks with it",
      act: () => state.set({ focus: exactly(name) }),
    },
    { label: "Hide", note: "Give its share to its caller", act: () => alsoFilter("hide", name) },
    { label: "Ignore", note: "Drop stacks with it", act: () => alsoFilter("ignore", name) },
    {
      label: "Highlight",
      note: "Wherever it appears",
      act: () => state.set({ search: exactly(name) }),
    },
  ];
}

/** A row with a chip for each function that is focused on, ignored or hidden. */
export function filterChips() {
  const row = el("div", { class: "row", role: "group", "aria-label": "Filters on functions" });
  const show = () => {
    const chips = Object.entries(chosenFilters()).flatMap(([key, pattern]) =>
      (pattern ? alternativesOf(pattern) : []).map((part, i, parts) =>
        chip(`${key}: ${describePattern(part)}`, () =>
          state.set({ [key]: parts.toSpliced(i, 1).join("|") }),
        ),
      ),
    );
    fill(row, ...chips);
    row.hidden = !chips.length;
  };
  show();
  state.watch(show);
  return row;
}
