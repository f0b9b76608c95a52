// A card, and the loading of what it shows.

import { button, el, fill, message } from "./dom.js";
import { restoreScroll } from "./scroll.js";

/** @import { Child } from "./dom.js" */

/** Runs one request at a time, so that a stale reply can never overwrite a newer one. */
export class Loader {
  /** @type {string | null} */
  #key = null;
  #controller = new AbortController();

  /**
   * Does nothing if the last request had the same key.
   * @template Reply
   * @param {unknown} identity
   * @param {(signal: AbortSignal) => Promise<Reply>} request
   * @param {(reply: Reply) => void} show
   * @param {(error: unknown) => void} fail
   * @returns {boolean} Whether it began.
   */
  load(identity, request, show, fail) {
    const key = JSON.stringify(identity);
    if (key === this.#key) return false;
    this.cancel();
    this.#key = key;
    const { signal } = this.#controller;
    request(signal).then(
      (reply) => signal.aborted || show(reply),
      (error) => signal.aborted || fail(error),
    );
    return true;
  }

  cancel() {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#key = null;
  }
}

/**
 * An error's words, and the server's hint if it gave one.
 * @param {unknown} error
 */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return { text, hint: error instanceof Error && "hint" in error ? String(error.hint) : "" };
}

/**
 * The server puts a command that the user should run between backticks.
 * @param {string} text
 */
export const withCommands = (text) =>
  text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? el("code", "command", part) : part));

/**
 * The server puts names between backticks, but a name may hold one too.
 * @param {string} sentence
 * @param {(string | null | undefined)[]} names In the order that they come in.
 */
export function withNames(sentence, names) {
  /** @type {(string | HTMLElement)[]} */
  const parts = [];
  let rest = sentence;
  for (const name of names) {
    const at = name ? rest.indexOf(`\`${name}\``) : -1;
    if (!name || at < 0) continue;
    parts.push(rest.slice(0, at), el("code", {}, name));
    rest = rest.slice(at + name.length + 2);
  }
  return [...parts, rest];
}

/** @param {unknown} error */
export function errorNote(error) {
  const { text, hint } = explain(error);
  return el(
    "p",
    { class: "note bad", role: "alert" },
    el("strong", {}, text),
    !!hint && el("br"),
    ...withCommands(hint),
  );
}

export class Card {
  #loader = new Loader();
  #body = el("div", "card-body", message("Loading…"));

  /**
   * @param {string} label
   * @param {Child[]} head What stays in place while the body loads or fails.
   */
  constructor(label, ...head) {
    this.element = el("section", { class: "card", "aria-label": label }, ...head, this.#body);
  }

  /** @param {Child[]} children */
  show(...children) {
    fill(this.#body, ...children);
    restoreScroll(this.#body);
  }

  /**
   * @template Reply
   * @param {unknown} identity Nothing is asked again while this stays the same.
   * @param {(signal: AbortSignal) => Promise<Reply>} request
   * @param {(reply: Reply) => void} show
   */
  load(identity, request, show) {
    const retry = () => {
      this.#loader.cancel();
      this.load(identity, request, show);
    };
    const began = this.#loader.load(
      identity,
      request,
      (reply) => {
        this.element.removeAttribute("aria-busy");
        show(reply);
      },
      (error) => {
        this.element.removeAttribute("aria-busy");
        this.show(errorNote(error), el("div", "row", button("Try again", retry)));
      },
    );
    if (began) this.element.setAttribute("aria-busy", "true");
  }

  cancel() {
    this.#loader.cancel();
    this.element.removeAttribute("aria-busy");
  }
}
