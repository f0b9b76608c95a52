// The table of a selection's stalls, with a row for each thing that keeps stalling.

import { formatInstant, readSpan } from "../model/time.js";
import { formatCount, formatSeconds } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";
import { fetchStalls, stallState } from "./stalls.js";

/** @import { StallGroup, StallsReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

export class StallsCard {
  card = new Card("Stalls", el("h2", {}, "Stalls"));
  /** @type {StallsReply | null} */
  #reply = null;

  /** @param {Selection} selection */
  update(selection) {
    this.#draw();
    this.card.load(
      selection.key,
      (signal) =>
        fetchStalls(selection, signal).catch((error) => {
          if (!signal.aborted) this.#reply = null;
          throw error;
        }),
      (reply) => {
        this.#reply = reply;
        this.#draw();
      },
    );
  }

  #draw() {
    if (!this.#reply) return;
    const { groups, group_count: count } = this.#reply;
    const none =
      "None in this window. A stall is a wait of 50 ms or more that is neither idle nor a sleep, " +
      "or an event loop or a worker that ran far longer than usual.";
    const headings = [numberHeading("Longest"), "At", "Service", "Repeats", "What happened"];
    this.card.show(
      groups.length
        ? el("div", "stalls", table(headings, groups.map(rowOf)))
        : el("p", "quiet", none),
      count > groups.length &&
        el("p", "quiet", `${formatCount(count - groups.length)} shorter ones are not listed.`),
    );
  }
}

/** @param {StallGroup} group */
function rowOf(group) {
  const { longest, count, every, duration } = group;
  const chosen = readSpan(state.get("moment"))?.from;
  const usual = formatSeconds(duration);
  const repeats = every ? `every ${formatSeconds(every)}` : `${formatCount(count)} times`;
  return el(
    "tr",
    { "aria-current": group.times.some(([start]) => start === chosen) && "true" },
    numberCell(formatSeconds(longest.duration), longest.ongoing && " so far"),
    el(
      "td",
      {},
      button(formatInstant(longest.start), () => state.set(stallState(group)), {
        class: "link",
        title: "Show this moment",
        "data-key": `${longest.start} ${longest.tid}`,
      }),
    ),
    el("td", {}, longest.labels.service),
    el("td", {}, count > 1 ? `${repeats}, ${usual}` : "once"),
    el("td", { class: "story", title: longest.stack.join("\n") }, group.explanation),
  );
}
