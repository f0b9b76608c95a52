// The card that leads the Waiting view: the server's answer, and the peers that the selection calls.

import { chosenFilters } from "../explorer/choices.js";
import { equalities, formatSelector, parseSelector } from "../model/selector.js";
import { formatCount, formatEach, formatWeight, plural } from "../model/units.js";
import { Card, withNames } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";

/** @import { Selection } from "../app/selection.js" */

/**
 * @typedef {object} WaitTotal
 * @property {string} service
 * @property {number} total
 * @property {string} match
 * @property {string} [peer]
 * @property {string | null} [peer_service]
 * @property {number} [events]
 * @property {boolean} [overlapping]
 */
/** @typedef {{kind: string, match: string}} Stacks */
/** @typedef {WaitTotal & {summary: string, kind: string, place: string | null, holder: string | null, requests: number, stacks: Stacks}} Answer */
/** @typedef {{answer: Answer | null, requests: number, peers: WaitTotal[], peer_count: number}} WaitingReply */

export class AnswerCard {
  #card = new Card("What it waits for");
  element = this.#card.element;
  /**
   * The kind that the answer came from; null until there has been a reply.
   * @type {string | null}
   */
  kind = null;
  /**
   * The stacks that the answer names, if there is one.
   * @type {Stacks | null}
   */
  stacks = null;
  #answered;

  /** @param {() => void} answered Called when `kind` has been set. */
  constructor(answered) {
    this.#answered = answered;
  }

  /** @param {Selection} selection */
  update(selection) {
    const params = { ...chosenFilters(), kind: null, idle: null, limit: 100 };
    this.#card.load(
      [selection.key, params],
      (signal) =>
        selection.query("waiting", params, signal).catch((error) => {
          if (!signal.aborted) this.#adopt(null);
          throw error;
        }),
      (/** @type {WaitingReply} */ reply) => {
        this.#card.show(lead(reply), ...peerTable(reply));
        this.#adopt(reply.answer);
      },
    );
  }

  /** @param {Answer | null} answer */
  #adopt(answer) {
    this.kind = answer?.kind ?? "offcpu";
    this.stacks = answer?.stacks ?? null;
    this.#answered();
  }
}

/**
 * A link to a peer's own profile. Of the present filters, only the host's can hold for it.
 * @param {string} service
 * @param {string} label
 */
function serviceLink(service, label) {
  const host = (parseSelector(state.get("match")) ?? []).filter(({ name }) => name === "host");
  const match = formatSelector([...host, ...equalities({ service })]);
  return el("a", { href: state.link({ view: "profile", kind: "wall", match }) }, label);
}

/** @param {WaitingReply} reply */
function lead({ answer, requests: all }) {
  const requests = answer?.requests ?? all;
  const served = requests > 0 && el("span", "quiet", `${plural(requests, "request")} served`);
  if (!answer) return el("p", "row quiet", "Nothing here waited, but for work.", served);
  const { stacks, peer_service: peerService } = answer;
  return el(
    "div",
    "answer",
    el(
      "div",
      "stack",
      el("h2", {}, ...withNames(answer.summary, [answer.service, answer.place, answer.holder])),
      el(
        "p",
        "row",
        el("a", { href: state.link({ view: "profile", ...stacks }) }, "Its stacks over time"),
        !!peerService && serviceLink(peerService, `The profile of ${peerService}`),
        served,
      ),
    ),
  );
}

/** @param {WaitingReply} reply */
function peerTable({ peers, peer_count: count }) {
  if (!peers.length) return [];
  const headings = [
    "Service",
    numberHeading("Time"),
    numberHeading("Calls"),
    numberHeading("A call"),
    "Peer",
  ];
  return [
    scroller("Peers", "threads peers", table(headings, peers.map(peerRow))),
    count > peers.length && el("p", "quiet", `And ${plural(count - peers.length, "lighter one")}.`),
  ];
}

/** @param {WaitTotal} row */
function peerRow({ service, peer = "", peer_service: peerService, total, events, overlapping }) {
  const choose = () => state.set({ part: formatSelector(equalities({ service, peer })) });
  const title = "Calls overlap on one connection, so they took at least this long";
  const bound = () => !!overlapping && el("span", { title }, "≥ ");
  return el(
    "tr",
    {},
    el("td", "thread", el("div", "name", el("span", "code", service))),
    numberCell(bound(), formatWeight(total)),
    numberCell(formatCount(events ?? 0)),
    numberCell(bound(), formatEach(total, events)),
    el(
      "td",
      "wide",
      el(
        "div",
        "name",
        button(peer, choose, { class: "code", title: peer, "data-key": `${service} ${peer}` }),
        !!peerService && serviceLink(peerService, peerService),
      ),
    ),
  );
}
