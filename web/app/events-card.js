// The table of a selection's crashes and OOM kills, each with its stack.

import { formatInstant, readSpan } from "../model/time.js";
import { formatCount } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { table } from "../ui/table.js";
import { eventState, eventTitle, fetchEvents } from "./events.js";

/** @import { Death, EventsReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

export class EventsCard {
  card = new Card("Crashes and OOM kills", el("h2", {}, "Crashes and OOM kills"));
  #hidesIfEmpty;

  constructor({ hidesIfEmpty = false } = {}) {
    this.#hidesIfEmpty = this.card.element.hidden = hidesIfEmpty;
  }

  /** @param {Selection} selection */
  update(selection) {
    this.card.load(
      selection.key,
      (signal) => fetchEvents(selection, signal),
      (reply) => this.#show(reply),
    );
  }

  /** @param {EventsReply} reply */
  #show({ events, event_count: count }) {
    const unlisted = events.reduce((left, death) => left - death.count, count);
    this.card.element.hidden = this.#hidesIfEmpty && !events.length;
    this.card.show(
      events.length
        ? el(
            "div",
            "stalls events",
            table(["At", "Event", "Service", "What happened"], events.map(rowOf)),
          )
        : el("p", "quiet", "None in this window."),
      unlisted > 0 && el("p", "quiet", `${formatCount(unlisted)} earlier ones are not listed.`),
    );
  }
}

/** @param {Death} death */
function rowOf(death) {
  const { time, count, labels, before, summary, stack } = death;
  const isChosen = readSpan(state.get("moment"))?.to === before.to;
  const frames = [...stack]
    .reverse()
    .map((name) => el("li", { "aria-current": name === death.function && "true" }, name));
  return el(
    "tr",
    { "aria-current": isChosen && "true" },
    el(
      "td",
      {},
      button(formatInstant(time), () => state.set(eventState(death)), {
        class: "link",
        title: "Show its last seconds",
        "data-key": `${time} ${labels.pid}`,
      }),
    ),
    el(
      "td",
      {},
      el("span", "badge bad", eventTitle(death)),
      count > 1 && ` ×${formatCount(count)}`,
    ),
    el("td", {}, labels.service),
    el(
      "td",
      "story",
      summary,
      frames.length > 0 &&
        el(
          "details",
          { open: isChosen },
          el("summary", {}, "Its stack, innermost first"),
          el("ol", "code", ...frames),
        ),
    ),
  );
}
