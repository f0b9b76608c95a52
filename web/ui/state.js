// All that the user has chosen, kept after the # of the URL so that links and Back work.

import { orphansOf } from "../model/belonging.js";

/** @typedef {Record<string, string | string[] | boolean | number | null>} Changes */

/** What a key means when it is absent. Any other is then "". */
const DEFAULTS = new Map([
  ["view", "profile"],
  ["kind", "cpu"],
  ["from", "now-15m"],
  ["to", "now"],
  ["order", "weight"],
  ["root", "top"],
  ["table", "functions"],
  ["sort", "self"],
]);

/** @param {Changes[string]} value */
function asText(value) {
  if (Array.isArray(value)) return value.length ? JSON.stringify(value) : "";
  return value === true ? "1" : value === false || value === null ? "" : String(value);
}

class State {
  #values = new URLSearchParams(location.hash.slice(1));
  /** @type {(() => void)[]} */
  #listeners = [];

  constructor() {
    addEventListener("popstate", () => this.#adopt(location.hash));
  }

  /** @param {string} hash */
  #adopt(hash) {
    this.#values = new URLSearchParams(hash.slice(1));
    for (const listener of this.#listeners) listener();
  }

  /** @param {() => void} listener */
  watch(listener) {
    this.#listeners.push(listener);
  }

  /** @param {string} key */
  get(key) {
    return this.#values.get(key) || (DEFAULTS.get(key) ?? "");
  }

  /** @param {string} key */
  flag(key) {
    return this.get(key) === "1";
  }

  /**
   * @param {string} key
   * @returns {string[]}
   */
  list(key) {
    try {
      const value = JSON.parse(this.get(key) || "[]");
      return Array.isArray(value) ? value.map(String) : [];
    } catch {
      return [];
    }
  }

  /** @param {Changes} changes */
  #with(changes) {
    const values = new URLSearchParams(this.#values);
    for (const [key, value] of Object.entries(changes)) {
      const text = asText(value);
      if (text === "" || text === DEFAULTS.get(key)) values.delete(key);
      else values.set(key, text);
    }
    return `#${values}`;
  }

  /**
   * The link to this state with some changes, and without the choices that belong to what changed.
   * @param {Changes} changes
   */
  link(changes) {
    const changed = Object.keys(changes).filter(
      (key) => (asText(changes[key]) || (DEFAULTS.get(key) ?? "")) !== this.get(key),
    );
    const dropped = Object.fromEntries(orphansOf(changed).map((key) => [key, null]));
    return this.#with({ ...dropped, ...changes });
  }

  /**
   * @param {Changes} changes
   * @param {{replace?: boolean}} options `replace` is for steps too small for Back to retrace.
   */
  set(changes, { replace = false } = {}) {
    this.#go(this.link(changes), replace);
  }

  /**
   * Writes down what a default turned out to be, so that a copied link means the same later.
   * The user has chosen nothing, so nothing is dropped and Back has no step more.
   * @param {Changes} changes
   */
  settle(changes) {
    this.#go(this.#with(changes), true);
  }

  /**
   * @param {string} hash
   * @param {boolean} replace
   */
  #go(hash, replace) {
    if (hash === `#${this.#values}`) return;
    const url = new URL(hash, location.href);
    if (replace) history.replaceState(null, "", url);
    else history.pushState(null, "", url);
    this.#adopt(hash);
  }
}

export const state = new State();
