// The window and labels that the user has chosen, as queries that all see the same samples.
//
// "The last 15 minutes" holds other samples each time that it is asked for. So it is resolved once,
// to stored data, and written in the URL as `held`. Every card, download and copied link uses that.

import { BRIEF, readSpan, writeSpan } from "../model/time.js";
import { state } from "../ui/state.js";
import { get } from "./api.js";

/** @import { Header, Span } from "../model/types.js" */
/** @import { Params } from "./api.js" */

/** Data this young means that more is on its way: two of the longest buckets, and a little. */
const STILL_ARRIVING = 130;

let epoch = 0;
let clockOffset = 0;

/** @type {(() => void)[]} */
const reloadListeners = [];

/** Makes everything that is shown ask again, about the same window. */
export function reload() {
  epoch++;
  for (const listener of reloadListeners) listener();
}

/** Moves the window on to the present, if it ends there, and asks again. */
export function refresh() {
  epoch++;
  state.settle({ held: null, held_sides: null });
  for (const listener of reloadListeners) listener();
}

/** @param {() => void} listener */
export function onReload(listener) {
  reloadListeners.push(listener);
}

/** Changes with each reload. */
export const freshness = () => epoch;

/** The time by the server's clock. */
export const serverNow = () => Date.now() / 1000 + clockOffset;

/** @param {number} now */
export function setServerNow(now) {
  clockOffset = now - Date.now() / 1000;
}

/** @param {Span} span */
export function chooseWindow({ from, to }) {
  const ends =
    to - from < BRIEF
      ? [from, to].map((time) => +time.toFixed(3))
      : [Math.floor(from), Math.ceil(to)];
  state.set({ from: ends[0], to: ends[1], live: null });
}

/**
 * What the server makes of a window, up to the newest data while more is on its way.
 * @param {{from: string, to: string}} window
 * @returns {Promise<Span & {hasData: boolean}>}
 */
export async function resolveWindow(window) {
  /** @type {Required<Header>} */
  const { now, coverage } = await get("labels", { ...window, kind: "wall" });
  const { requested_from: from, requested_to: to, covered_seconds: covered } = coverage;
  const newest = coverage.newest ?? 0;
  const end = covered && newest > now - STILL_ARRIVING ? newest : Math.max(newest, now);
  const hasData = newest > from;
  setServerNow(now);
  return {
    from: to - from < BRIEF ? from : Math.floor(from),
    to: hasData ? Math.min(to, end) : to,
    hasData,
  };
}

const windowKey = () =>
  JSON.stringify([state.get("from"), state.get("to"), state.flag("live"), epoch]);
const heldInUrl = () => (state.flag("live") ? "" : state.get("held"));

/** The chosen window, from one refresh to the next. */
class HeldWindow {
  static #made = 0;
  /** @type {HeldWindow | undefined} */
  static #current;

  static get current() {
    if (!HeldWindow.#current?.isChosen) HeldWindow.#current = new HeldWindow();
    return HeldWindow.#current;
  }

  id = HeldWindow.#made++;
  #key = windowKey();
  #asked = { from: state.get("from"), to: state.get("to") };
  #held = heldInUrl();
  /** Null until it has been resolved. */
  span = readSpan(this.#held);
  /** @type {Promise<Span> | undefined} */
  #resolving;
  /**
   * How many samples the server counted, by selection.
   * @type {Map<string, number>}
   */
  counts = new Map();

  get isChosen() {
    return this.#key === windowKey() && this.#held === heldInUrl();
  }

  async resolve() {
    if (this.span) return this.span;
    return (this.#resolving ??= this.#ask().finally(() => (this.#resolving = undefined)));
  }

  async #ask() {
    const { from, to, hasData } = await resolveWindow(this.#asked);
    const span = (this.span = { from, to });
    const slides = writeSpan(span) !== `${this.#asked.from}-${this.#asked.to}`;
    if (hasData && slides && this.isChosen && !state.flag("live"))
      state.settle({ held: (this.#held = writeSpan(span)) });
    return span;
  }
}

/** The chosen window as it was resolved; null until it has been. */
export const resolvedWindow = () => HeldWindow.current.span;

/** The routes whose figures stand side by side. */
const STACK_ROUTES = ["profile", "top", "function"];

/** One selection, as it stood when it was made. */
export class Selection {
  #params;
  #window;

  /** @param {Params} overrides With `from` and `to`, they are used as they are. */
  constructor(overrides = {}) {
    this.#window = "from" in overrides ? null : HeldWindow.current;
    this.#params = {
      from: state.get("from"),
      to: state.get("to"),
      kind: state.get("kind"),
      match: state.get("match"),
      idle: state.flag("idle") ? "show" : "hide",
      ...overrides,
    };
    this.key = JSON.stringify([this.#params, this.#window?.id, epoch]);
  }

  /** @returns {Params} */
  get params() {
    return { ...this.#params, ...this.#window?.span };
  }

  /** @returns {Promise<Span>} */
  async window() {
    return (
      this.#window?.resolve() ?? { from: Number(this.#params.from), to: Number(this.#params.to) }
    );
  }

  /**
   * @param {string} path
   * @param {Params} more
   * @param {AbortSignal} [signal]
   */
  async query(path, more, signal) {
    await this.#window?.resolve();
    const counts = STACK_ROUTES.includes(path) ? this.#window?.counts : undefined;
    const stacks = JSON.stringify([this.key, more.focus, more.ignore, more.hide]);
    const known = counts?.get(stacks);
    const reply = await get(path, { ...this.params, ...more }, signal);
    counts?.set(stacks, reply.samples);
    // A late host, an import or a deletion has changed the window, so all the cards must follow.
    if (known !== undefined && known !== reply.samples && this.#window?.isChosen) reload();
    return reply;
  }
}
