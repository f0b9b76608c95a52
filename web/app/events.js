// A selection's crashes and OOM kills: asking for them, going to one, and their marks on a timeline.

import { writeSpan } from "../model/time.js";
import { state } from "../ui/state.js";
import { get } from "./api.js";

/** @import { Episode } from "../draw/time-chart.js" */
/** @import { Death, EventsReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

const MOST_EVENTS = 200;

/** @param {Death} death */
export const eventTitle = ({ event, sender }) =>
  event === "oom_kill" ? "OOM kill" : sender ? "Signalled" : "Crash";

/**
 * @param {Selection} selection
 * @param {AbortSignal} signal
 * @returns {Promise<EventsReply>}
 */
export async function fetchEvents(selection, signal) {
  const { match } = selection.params;
  const params = { match, limit: MOST_EVENTS, interpreter: "hide" };
  return get("events", { ...(await selection.window()), ...params }, signal);
}

/**
 * The changes of state that open the last seconds of the process that died.
 * @param {Death} death
 */
export const eventState = ({ time, before }) => ({
  view: "moments",
  kind: "wall",
  match: before.match,
  from: Math.floor(time) - 60,
  to: Math.ceil(time) + 10,
  live: null,
  moment: writeSpan(before),
});

/**
 * @param {Death[]} events
 * @returns {Episode[]}
 */
export const eventMarks = (events) =>
  events.map((death) => ({
    time: death.time,
    duration: Infinity,
    title: `${eventTitle(death)}: ${death.labels.service}`,
    text: `${death.summary} Click for its last seconds.`,
    open: () => state.set(eventState(death)),
  }));
