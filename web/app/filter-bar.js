// Label filters: a chip for each, and a box that suggests names and then values.

import { onKeys } from "../draw/surface.js";
import { formatMatcher, formatSelector, narrow, parseSelector } from "../model/selector.js";
import { Loader, explain } from "../ui/card.js";
import { chip, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { fetchKnown, selectionFor, splitTyped, suggest } from "./suggestions.js";

/** @import { Matcher } from "../model/selector.js" */
/** @import { Known, Suggestion } from "./suggestions.js" */

const MOST_SUGGESTIONS = 50;

/** @param {Matcher[]} matchers */
export function addFilters(matchers) {
  state.set({ match: narrow(state.get("match"), matchers) });
}

export class FilterBar {
  #input = el("input", {
    role: "combobox",
    placeholder: "Filter by service or label",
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
  /** @type {Known | null} */
  #known = null;
  /** @type {Suggestion[]} */
  #suggestions = [];
  #active = -1;
  /** Whether Enter was pressed before the suggestions had come. */
  #entered = false;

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
    const keep = (rest) => state.set({ match: formatSelector(rest) });
    const chips = matchers?.map((one) =>
      chip(formatMatcher(one), () => keep(matchers.filter((other) => other !== one))),
    );
    fill(this.#chips, ...(chips ?? [chip(match, () => keep([]))]));
  }

  #suggest() {
    const label = splitTyped(this.#input.value).name;
    this.#entered = false;
    const began = this.#loader.load(
      [selectionFor(label).key, label],
      (signal) => fetchKnown(label, signal),
      (known) => {
        this.#known = known;
        this.#list.scrollTop = 0;
        this.#render();
        if (this.#entered) this.#enter();
      },
      (error) => {
        this.element.ariaBusy = null;
        fill(this.#advice, explain(error).text);
      },
    );
    if (began) [this.#known, this.element.ariaBusy] = [null, "true"];
    this.#render();
  }

  #render() {
    if (this.#known) this.element.ariaBusy = null;
    this.#suggestions = this.#known
      ? suggest(this.#input.value, this.#known).slice(0, MOST_SUGGESTIONS)
      : [];
    const items = this.#suggestions.map((suggestion, i) => {
      const item = el(
        "li",
        { id: `suggestion-${i}`, role: "option" },
        el("code", {}, suggestion.label),
        el("span", "quiet", suggestion.note),
      );
      item.addEventListener("click", () => this.#pick(suggestion));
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
    const { name, operator, value, bare } = splitTyped(this.#input.value);
    const [first, second] = this.#suggestions;
    const complete = typed?.length && (bare || operator.includes("~") || !value);
    if (this.#active >= 0) this.#pick(this.#suggestions[this.#active]);
    else if (complete) this.#apply(typed);
    else if (this.element.ariaBusy) this.#entered = true;
    else if (first && (first.exact || !second)) this.#pick(first);
    else if (first) {
      this.#activate(0);
      fill(this.#advice, "Several match. Choose one, and press Enter.");
    } else if (typed?.length) this.#apply(typed);
    else fill(this.#advice, `No ${name} or label in this window has “${value}” in its name.`);
  }

  /** @param {Suggestion} suggestion */
  #pick({ label, matchers }) {
    if (matchers) return this.#apply(matchers);
    this.#input.value = `${label}=`;
    return this.#suggest();
  }

  /** @param {Matcher[]} matchers */
  #apply(matchers) {
    this.#input.value = "";
    this.#close();
    addFilters(matchers);
  }

  #close() {
    this.#loader.cancel();
    this.element.ariaBusy = null;
    this.#suggestions = [];
    this.#popup.hidden = true;
    this.#input.setAttribute("aria-expanded", "false");
    this.#activate(-1);
  }
}
