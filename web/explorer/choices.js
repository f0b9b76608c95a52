// What the state says about how a profile is to be shown, and the changes made to it from a frame.

import { exactly, searchPattern, compile, matchingFrames } from "../model/pattern.js";
import { chip } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Order, Tree } from "../model/tree.js" */
/** @import { Frame } from "../model/types.js" */
/** @import { Action } from "../ui/floating.js" */

export function chosenFilters() {
  return { focus: state.get("focus"), ignore: state.get("ignore"), hide: state.get("hide") };
}

export function chosenShape() {
  return { ...chosenFilters(), invert: state.flag("invert"), fold: state.flag("fold") };
}

/** @type {WeakMap<Frame[], {typed: string, matches: Uint8Array}>} */
const searched = new WeakMap();

/** @param {Frame[]} frames */
export function chosenMatches(frames) {
  const typed = state.get("search");
  if (!typed) return null;
  let last = searched.get(frames);
  if (last?.typed !== typed) {
    last = { typed, matches: matchingFrames(frames, compile(searchPattern(typed).pattern)) };
    searched.set(frames, last);
  }
  return last.matches;
}

/**
 * The parts of a flame graph's picture that the user chooses.
 * @param {Tree} tree
 */
export function chosenLook(tree) {
  return {
    tree,
    zoom: tree.follow(state.list("zoom")).node,
    order: /** @type {Order} */ (state.get("order") === "name" ? "name" : "weight"),
    rootAtBottom: state.get("root") === "bottom",
    everyFrame: state.flag("every"),
    matches: chosenMatches(tree.frames),
    seek: state.get("search"),
  };
}

export const unfold = () => state.set({ every: true });

/**
 * @param {"hide" | "ignore"} key
 * @param {string} name
 */
function alsoFilter(key, name) {
  state.set({ [key]: [state.get(key), exactly(name)].filter(Boolean).join("|"), zoom: null });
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
      act: () => state.set({ focus: exactly(name), zoom: null }),
    },
    { label: "Hide", note: "Give its time to its caller", act: () => alsoFilter("hide", name) },
    { label: "Ignore", note: "Drop stacks with it", act: () => alsoFilter("ignore", name) },
    {
      label: "Highlight",
      note: "Wherever it appears",
      act: () => state.set({ search: exactly(name) }),
    },
  ];
}

export function filterChips() {
  return Object.entries(chosenFilters())
    .filter(([, pattern]) => pattern)
    .map(([key, pattern]) =>
      chip(`${key}: ${pattern}`, () => state.set({ [key]: null, zoom: null })),
    );
}

/** Forgets the choices that make sense for one profile only. */
export const FRESH_START = {
  zoom: null,
  search: null,
  function: null,
  hot: null,
  focus: null,
  ignore: null,
  hide: null,
};
