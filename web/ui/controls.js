// Controls that show and change one key of the state.

import { button, el, setPressed } from "./dom.js";
import { state } from "./state.js";

/** @param {() => void} show */
function follow(show) {
  show();
  state.watch(show);
}

/**
 * @param {string} label
 * @param {string} key
 * @param {[value: string, label: string, title?: string][]} choices The first stands for no value.
 */
export function segments(label, key, choices) {
  const buttons = choices.map(([value, text, title]) => {
    const element = button(text, () => state.set({ [key]: value }), { title });
    follow(() => setPressed(element, (state.get(key) || choices[0][0]) === value));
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

export function kindControl() {
  return segments("Kind of time", "kind", [
    ["cpu", "CPU", "Time running on a CPU"],
    ["offcpu", "Off-CPU", "Time blocked, or waiting for a CPU"],
    ["wall", "Wall", "Both: all of each thread's time"],
  ]);
}

export function searchBox() {
  const input = el("input", {
    type: "search",
    class: "search",
    placeholder: "Search: a name or a regex",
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
