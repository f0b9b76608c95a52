// A selection's stalls: asking for them, going to one, and their marks on a timeline.

import { equalities, narrow } from "../model/selector.js";
import { writeSpan } from "../model/time.js";
import { formatSeconds } from "../model/units.js";
import { state } from "../ui/state.js";
import { get } from "./api.js";

/** @import { Episode } from "../draw/time-chart.js" */
/** @import { StallGroup, StallsReply } from "../model/types.js" */
/** @import { Selection } from "./selection.js" */

const MOST_GROUPS = 20;

/**
 * @param {Selection} selection
 * @param {AbortSignal} signal
 * @returns {Promise<StallsReply>}
 */
export async function fetchStalls(selection, signal) {
  const { match } = selection.params;
  return get("stalls", { ...(await selection.window()), match, limit: MOST_GROUPS }, signal);
}

/**
 * The changes of state to a kind that has a stall's time.
 * @param {StallGroup["longest"]} stall
 */
export const kindShowing = ({ cause, labels }) => ({
  kind: cause === "cpu" ? "cpu" : "wall",
  ...(labels.wait === "idle" && { idle: true }),
});

/**
 * The changes of state that open one of a group's stalls, by default the longest.
 * @param {StallGroup} group
 * @param {number[]} time Its start and duration.
 */
export function stallState({ longest, times }, [start, duration] = times[0]) {
  const { service } = longest.labels;
  return {
    view: "moments",
    ...kindShowing(longest),
    match: service ? narrow(state.get("match"), equalities({ service })) : state.get("match"),
    moment: writeSpan({ from: start, to: Math.round(1000 * (start + duration)) / 1000 }),
  };
}

/**
 * @param {StallGroup[]} groups
 * @returns {Episode[]}
 */
export const stallMarks = (groups) =>
  groups.flatMap((group) =>
    group.times.map(([time, duration]) => ({
      time,
      duration,
      title: `Stall of ${formatSeconds(duration)}`,
      text: `${group.longest.labels.service}: ${group.summary}`,
      open: () => state.set(stallState(group, [time, duration])),
    })),
  );
