// The hosts that ship: when each was last heard from, and what it uses.

import { get } from "../app/api.js";
import { formatInstant } from "../model/time.js";
import { formatCount, formatSeconds, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { el, fill, message } from "../ui/dom.js";
import { numberHeading } from "../ui/table.js";
import { coreCells, profileLink, scrollingTable } from "./parts.js";

/** @import { Host, HostsReply, ValuesReply } from "../model/types.js" */

const MOST_ROWS = 200;

export class HostsCard {
  #summary = el("span", "row quiet grow");
  #search = el("input", {
    type: "search",
    placeholder: "Find a host",
    "aria-label": "Find a host",
  });
  #card = new Card("Hosts", el("div", "row", el("h2", {}, "Hosts"), this.#summary, this.#search));
  element = this.#card.element;
  /** @type {[HostsReply, ValuesReply] | null} */
  #replies = null;

  constructor() {
    this.#search.addEventListener("input", () => this.#replies && this.#show(...this.#replies));
  }

  /** @param {import("../app/selection.js").Selection} selection */
  update(selection) {
    this.#card.load(
      selection.key,
      (signal) =>
        Promise.all([get("hosts", {}, signal), selection.query("labels/host/values", {}, signal)]),
      (replies) => {
        this.#replies = replies;
        this.#show(...replies);
      },
    );
  }

  /**
   * @param {HostsReply} reply
   * @param {ValuesReply} costs
   */
  #show({ hosts, now }, costs) {
    const silent = hosts.filter((host) => host.silent).length;
    const mistimed = hosts.filter((host) => !host.silent && host.clock_wrong).length;
    fill(
      this.#summary,
      `${formatCount(hosts.length - silent)} reporting`,
      silent > 0 && el("span", "badge bad", `${formatCount(silent)} silent`),
      mistimed > 0 && el("span", "badge bad", plural(mistimed, "wrong clock")),
    );
    if (!hosts.length) {
      this.#card.show(
        message("No host has shipped yet", "Give each host's daemon a “ship-to” setting."),
      );
      return;
    }
    const weights = new Map(costs.values.map((name, i) => [name, costs.totals[i]]));
    /** @param {Host} host */
    const weightOf = ({ host }) => weights.get(host) ?? 0;
    const sought = this.#search.value.trim().toLowerCase();
    const found = hosts
      .filter(({ host }) => host.toLowerCase().includes(sought))
      .sort((a, b) => trouble(b) - trouble(a) || weightOf(b) - weightOf(a));
    const rows = found
      .slice(0, MOST_ROWS)
      .map((host) => el("tr", {}, ...hostCells(host, now), ...coreCells(weightOf(host), costs)));
    const headings = ["Host", "State", "Last heard", "Version"];
    this.#card.show(
      rows.length
        ? scrollingTable(
            "Those in trouble first, then by cores",
            [...headings, numberHeading("Cores"), numberHeading("Share")],
            rows,
          )
        : el("p", "quiet", "No host has that in its name."),
      found.length > rows.length &&
        el("p", "quiet", `${plural(found.length - rows.length, "more host")}; find one by name.`),
    );
  }
}

/** @param {Host} host */
const trouble = (host) => (host.silent ? 2 : Number(host.clock_wrong));

/** @param {Host} host */
function stateBadge({ silent, behind, clock_wrong: wrong, clock_offset: offset }) {
  if (silent) return el("span", "badge bad", "Silent");
  if (wrong) {
    const amount = formatSeconds(Math.round(Math.abs(offset)));
    return el("span", "badge bad", `Clock ${amount} ${offset > 0 ? "ahead" : "behind"}`);
  }
  if (behind) return el("span", "badge warn", `${plural(behind, "record")} behind`);
  return el("span", "badge good", "Up to date");
}

/**
 * @param {Host} host
 * @param {number} now
 */
function hostCells(host, now) {
  const { host: name, store, last_heard: heard, version } = host;
  const age = formatSeconds(Math.max(Math.round(now - heard), 1));
  return [
    el(
      "td",
      { class: "host-name", title: `Store ${store}` },
      el("div", "name", profileLink(name, { host: name })),
    ),
    el("td", {}, stateBadge(host)),
    el("td", { title: formatInstant(heard) }, `${age} ago`),
    el("td", "quiet rest", version),
  ];
}
