// Controls that show and change one key of the state.

import { button, el, setPressed } from "./dom.js";
import { state } from "./state.js";

/** @param {() => void} show */
function follow(show) {
  show();
  state.watch(show);
}

/** @typedef {[value: string, label: string, title?: string][]} Choices The first stands for any other value. */

/**
 * @param {string} key
 * @param {Choices} choices
 */
export const chosenAmong = (key, choices) =>
  (choices.find(([value]) => value === state.get(key)) ?? choices[0])[0];

/**
 * @param {string} label
 * @param {string} key
 * @param {Choices} choices
 * @param {(value: string) => Record<string, string>} [more] What else a choice sets.
 */
export function segments(label, key, choices, more) {
  const buttons = choices.map(([value, text, title]) => {
    const element = button(text, () => state.set({ [key]: value, ...more?.(value) }), { title });
    follow(() => setPressed(element, chosenAmong(key, choices) === value));
    return element;
  });
  return el("div", { class: "segments", role: "group", "aria-label": label }, ...buttons);
}

/**
 * @param {string} label
 * @param {string} title
 * @param {string} key
 * @param {string} on The key's value while pressed.
 */
export function toggle(label, title, key, on = "1") {
  const flip = () => state.set({ [key]: state.get(key) === on ? null : on });
  const element = button(label, flip, { title });
  follow(() => setPressed(element, state.get(key) === on));
  return element;
}

export function searchBox() {
  const input = el("input", {
    type: "search",
    class: "search",
    placeholder: "Search (name or regex)",
    "aria-label": "Search functions",
    spellcheck: "false",
  });
  let timer = 0;
  const apply = () => {
    [timer, input.ariaBusy] = [0, null];
    state.set({ search: input.value }, { replace: !!state.get("search") && !!input.value });
  };
  input.addEventListener("input", () => {
    clearTimeout(timer);
    [timer, input.ariaBusy] = [setTimeout(apply, 150), "true"];
  });
  follow(() => {
    if (!timer) input.value = state.get("search");
  });
  return input;
}
