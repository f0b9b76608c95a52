// The table of a selection's stalls, with a row for each thing that keeps stalling.

import { formatInstant, readSpan } from "../model/time.js";
import { formatCount, formatSeconds } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";
import { fetchStalls, kindShowing, stallState } from "./stalls.js";

/** @import { StallGroup, StallsReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

/** In seconds. */
const SHORTEST_STALL = 0.05;

export class StallsCard {
  card = new Card("Stalls", el("h2", {}, "Stalls"));
  /** @type {StallsReply | null} */
  #reply = null;
  /** The selector for which the kind was last considered. */
  #opened = "";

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
        this.#showWorst(reply);
      },
    );
  }

  /**
   * A heatmap of CPU time has nothing of a wait. Once for each selector, so the user can go back.
   * @param {StallsReply} reply
   */
  #showWorst({ groups: [worst] }) {
    const match = state.get("match");
    const isNew = match !== this.#opened;
    this.#opened = match;
    const isUndecided = state.get("kind") === "cpu" && !state.get("moment");
    if (isNew && match && worst && isUndecided && state.get("view") === "moments")
      state.settle(kindShowing(worst.longest));
  }

  #draw() {
    if (!this.#reply) return;
    const { groups, group_count: count, threshold, parked } = this.#reply;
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
      threshold > SHORTEST_STALL &&
        el(
          "p",
          "note",
          `There were so many waits that some under ${formatSeconds(threshold)} were only sampled: shorter stalls may be missing.`,
        ),
      parked >= SHORTEST_STALL &&
        el(
          "p",
          "quiet",
          `Goroutines or async tasks waited ${formatSeconds(parked)} in all, which stalls no thread. `,
          button("Show where", () => state.set({ view: "profile", kind: "await" }), "link"),
        ),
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
