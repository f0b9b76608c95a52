// What needs attention in the selection, each with a link to the view that explains it.

import { equalities, narrow } from "../model/selector.js";
import { formatInstant } from "../model/time.js";
import { Card, withNames } from "../ui/card.js";
import { el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { get } from "./api.js";
import { eventState } from "./events.js";
import { stallState } from "./stalls.js";

/** @import { Changes } from "../ui/state.js" */
/** @import { Selection } from "./selection.js" */

/**
 * @typedef {object} Concern
 * @property {string} topic
 * @property {string} service
 * @property {number | null} time
 * @property {string} summary
 * @property {any} detail As the topic's own route gives it.
 */

/** @param {Concern} concern */
const ofService = ({ service }) => narrow(state.get("match"), equalities({ service }));

/** @type {Record<string, {title: string, open: (concern: Concern) => Changes}>} */
const TOPICS = {
  death: { title: "Death", open: ({ detail }) => eventState(detail) },
  regression: {
    title: "Regression",
    open: ({ service, detail: { release: target, verdict } }) => ({
      view: "compare",
      by: null,
      kind: "cpu",
      service,
      base: verdict.base,
      target,
    }),
  },
  memory: { title: "Memory", open: (concern) => ({ view: "memory", match: ofService(concern) }) },
  waiting: {
    title: "Long waits",
    open: (concern) => ({ view: "waiting", match: ofService(concern) }),
  },
  stall: { title: "Stall", open: ({ detail }) => stallState(detail) },
};

export class AttentionCard {
  #card = new Card("Needs attention");
  element = this.#card.element;

  constructor() {
    this.element.classList.add("attention");
  }

  /** @param {Selection} selection */
  update(selection) {
    const { match } = selection.params;
    this.#card.load(
      selection.key,
      async (signal) => get("attention", { ...(await selection.window()), match }, signal),
      (/** @type {{concerns: Concern[], unlisted: number}} */ { concerns, unlisted }) =>
        this.#card.show(
          concerns.length > 0 && el("ul", {}, ...concerns.map(rowOf)),
          unlisted > 0 &&
            el("p", "quiet", `And ${unlisted} more. Choose a service to see its own.`),
        ),
    );
  }
}

/** @param {Concern} concern */
function rowOf(concern) {
  const { topic, service, time, summary, detail } = concern;
  return el(
    "li",
    {},
    el("a", { href: state.link(TOPICS[topic].open(concern)) }, TOPICS[topic].title),
    el(
      "span",
      {},
      ...withNames(summary, [service, detail.place, detail.holder]),
      time !== null && el("time", "quiet", formatInstant(Math.floor(time))),
    ),
  );
}
