// The window and labels that the user has chosen, as queries.

import { state } from "../ui/state.js";
import { get } from "./api.js";

/** @import { Header, Span } from "../model/types.js" */
/** @import { Params } from "./api.js" */

let epoch = 0;
let clockOffset = 0;

/**
 * What the server made of the window. Later queries use it, so that a zoom into "the last 15
 * minutes" sees the same samples as the graph that was clicked.
 * @type {{key: string, span: Span | null}}
 */
let pinned = { key: "", span: null };

/** @type {(() => void)[]} */
const refreshListeners = [];

/** Makes everything that is shown ask again. */
export function refresh() {
  epoch++;
  for (const listener of refreshListeners) listener();
}

/** @param {() => void} listener */
export function onRefresh(listener) {
  refreshListeners.push(listener);
}

/** Changes with each refresh. */
export const freshness = () => epoch;

/** The time by the server's clock. */
export const serverNow = () => Date.now() / 1000 + clockOffset;

/** @param {number} now */
export function setServerNow(now) {
  clockOffset = now - Date.now() / 1000;
}

/** @param {Span} span */
export const chooseWindow = ({ from, to }) =>
  state.set({ from: Math.floor(from), to: Math.ceil(to), live: null });

/** One selection, as it stood when it was made. */
export class Selection {
  #params;
  #pin;

  /** @param {Params} overrides */
  constructor(overrides = {}) {
    const window = { from: state.get("from"), to: state.get("to") };
    const windowKey = JSON.stringify([window, epoch]);
    if (pinned.key !== windowKey) pinned = { key: windowKey, span: null };
    this.#pin = "from" in overrides ? { key: "", span: null } : pinned;
    this.#params = {
      ...window,
      kind: state.get("kind"),
      match: state.get("match"),
      idle: state.flag("idle") ? "show" : "hide",
      ...overrides,
    };
    this.key = JSON.stringify([this.#params, epoch]);
  }

  /** @returns {Params} */
  get params() {
    return { ...this.#params, ...this.#pin.span };
  }

  /**
   * @param {string} path
   * @param {Params} more
   * @param {AbortSignal} [signal]
   */
  async query(path, more, signal) {
    const reply = await get(path, { ...this.params, ...more }, signal);
    const { now, coverage } = /** @type {Header} */ (reply);
    if (now) setServerNow(now);
    if (coverage) this.#pin.span ??= { from: coverage.requested_from, to: coverage.requested_to };
    return reply;
  }
}
