// Label filters: a chip for each, and a box that suggests names and then values.

import { onKeys } from "../draw/surface.js";
import { formatMatcher, formatSelector, narrow, parseSelector } from "../model/selector.js";
import { formatWeight } from "../model/units.js";
import { Loader, explain } from "../ui/card.js";
import { chip, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { Selection } from "./selection.js";

/** @import { Matcher } from "../model/selector.js" */
/** @import { ValuesReply } from "../model/types.js" */
/** @typedef {{label: string, note: string, pick: () => void}} Suggestion */

const MOST_SUGGESTIONS = 50;
const PARTIAL = /^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*"?([^"]*)"?$/;

/** @param {Matcher[]} matchers */
export function addFilters(matchers) {
  state.set({ match: narrow(state.get("match"), matchers), zoom: null });
}

export class FilterBar {
  #input = el("input", {
    role: "combobox",
    placeholder: "Filter by label",
    "aria-label": "Filter by label",
    "aria-controls": "suggestions",
    "aria-expanded": "false",
    "aria-autocomplete": "list",
    autocomplete: "off",
    spellcheck: "false",
  });
  #list = el("ul", {
    id: "suggestions",
    role: "listbox",
    "aria-label": "Suggestions",
    tabindex: -1,
  });
  #advice = el("p", { class: "quiet", role: "status" });
  #popup = el("div", { class: "suggestions", hidden: true }, this.#list, this.#advice);
  #chips = el("div", "chips");
  element = el("div", "filters", this.#chips, el("div", "filter-box", this.#input, this.#popup));
  #loader = new Loader();
  /** @type {{of: string, names: string[], totals: number[]} | null} */
  #known = null;
  /** @type {Suggestion[]} */
  #suggestions = [];
  #active = -1;

  constructor() {
    for (const type of ["focus", "click", "input"])
      this.#input.addEventListener(type, () => this.#suggest());
    this.#input.addEventListener("blur", () => this.#close());
    this.#popup.addEventListener("mousedown", (event) => event.preventDefault());
    onKeys(this.#input, {
      ArrowDown: () => this.#activate(Math.min(this.#active + 1, this.#suggestions.length - 1)),
      ArrowUp: () => this.#activate(Math.max(this.#active - 1, -1)),
      Enter: () => this.#enter(),
      Escape: () => this.#input.blur(),
    });
    this.#showChips();
    state.watch(() => this.#showChips());
  }

  #showChips() {
    const match = state.get("match");
    const matchers = parseSelector(match);
    /** @param {Matcher[]} rest */
    const keep = (rest) => state.set({ match: formatSelector(rest), zoom: null });
    const chips = matchers?.map((one) =>
      chip(formatMatcher(one), () => keep(matchers.filter((other) => other !== one))),
    );
    fill(this.#chips, ...(chips ?? [chip(match, () => keep([]))]));
  }

  #suggest() {
    const label = PARTIAL.exec(this.#input.value)?.[1] ?? "";
    const others = (parseSelector(state.get("match")) ?? []).filter(({ name }) => name !== label);
    const selection = new Selection({ match: formatSelector(others), idle: "show" });
    const began = this.#loader.load(
      [selection.key, label],
      (signal) => selection.query(label ? `labels/${label}/values` : "labels", {}, signal),
      (/** @type {ValuesReply & {labels: string[]}} */ reply) => {
        this.#known = {
          of: label,
          names: label ? reply.values : reply.labels,
          totals: reply.totals,
        };
        this.#list.scrollTop = 0;
        this.#render();
      },
      (error) => fill(this.#advice, explain(error).text),
    );
    if (began) this.#known = null;
    this.#render();
  }

  #render() {
    const [, name = "", operator = "", value = this.#input.value.trim()] =
      PARTIAL.exec(this.#input.value) ?? [];
    const { names = [], totals = [] } = this.#known ?? {};
    this.#suggestions = names
      .map((text, i) => ({
        label: text,
        note: name ? formatWeight(totals[i]) : "",
        pick: () =>
          name ? this.#apply([{ name, operator, value: text }]) : this.#type(`${text}=`),
      }))
      .filter(({ label }) => label.toLowerCase().includes(value.toLowerCase()))
      .slice(0, MOST_SUGGESTIONS);
    const items = this.#suggestions.map(({ label, note, pick }, i) => {
      const item = el(
        "li",
        { id: `suggestion-${i}`, role: "option" },
        el("code", {}, label),
        el("span", "quiet", note),
      );
      item.addEventListener("click", pick);
      return item;
    });
    fill(this.#list, ...items);
    fill(
      this.#advice,
      this.#known ? "Also != to leave out, and =~ or !~ for a regex." : "Loading…",
    );
    this.#list.hidden = !items.length;
    this.#popup.hidden = false;
    this.#input.setAttribute("aria-expanded", String(items.length > 0));
    this.#activate(-1);
  }

  /** @param {number} index */
  #activate(index) {
    this.#active = index;
    [...this.#list.children].forEach((item, i) =>
      item.setAttribute("aria-selected", String(i === index)),
    );
    this.#list.children[index]?.scrollIntoView({ block: "nearest" });
    if (index < 0) this.#input.removeAttribute("aria-activedescendant");
    else this.#input.setAttribute("aria-activedescendant", `suggestion-${index}`);
  }

  #enter() {
    const typed = parseSelector(this.#input.value);
    const suggestion = this.#suggestions[typed?.length ? this.#active : Math.max(this.#active, 0)];
    if (suggestion) suggestion.pick();
    else if (typed?.length) this.#apply(typed);
    else fill(this.#advice, "Write a label, an operator and a value, such as service=api.");
  }

  /** @param {string} text */
  #type(text) {
    this.#input.value = text;
    this.#suggest();
  }

  /** @param {Matcher[]} matchers */
  #apply(matchers) {
    this.#input.value = "";
    this.#close();
    addFilters(matchers);
  }

  #close() {
    this.#loader.cancel();
    this.#suggestions = [];
    this.#popup.hidden = true;
    this.#input.setAttribute("aria-expanded", "false");
    this.#activate(-1);
  }
}
