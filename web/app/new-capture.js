// The dialog that starts a capture.

import { formatWeight } from "../model/units.js";
import { errorNote } from "../ui/card.js";
import { el, field, fill, form } from "../ui/dom.js";
import { openDialog } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { get, post } from "./api.js";

/** @import { Series, SeriesReply } from "../model/types.js" */

const MOST_PROCESSES = 200;

export function offerCapture() {
  const pids = el("input", {
    required: true,
    pattern: "[0-9, ]+",
    placeholder: "Pick above, or type ids",
    title: "Process ids, separated by commas",
  });
  const seconds = el("input", {
    type: "number",
    value: 5,
    min: 0.1,
    max: 60,
    step: "any",
    required: true,
  });
  const frequency = el("input", { type: "number", value: 499, min: 1, max: 999, required: true });
  const processes = el("div", "scroller processes", el("p", "quiet", "Loading…"));
  const problem = el("div");
  const record = el("button", "primary", "Record");
  const start = async () => {
    record.disabled = true;
    const pid = pids.value
      .split(/[\s,]+/)
      .filter(Boolean)
      .join(",");
    try {
      const { id } = await post("captures", {
        pid,
        seconds: seconds.value,
        frequency: frequency.value,
      });
      dialog.close();
      state.set({ capture: id });
    } catch (error) {
      fill(problem, errorNote(error));
      record.disabled = false;
    }
  };
  const dialog = openDialog(
    "New capture",
    form(
      "stack",
      start,
      el("p", "quiet", "Processes seen in the last minute, with their CPU time:"),
      processes,
      field("Process ids", pids),
      el("div", "row", field("Seconds", seconds), field("Samples a second", frequency)),
      problem,
      el("div", "row", record),
    ),
  );
  recentProcesses().then(
    (found) => fill(processes, ...processChoices(found, pids)),
    (error) => fill(processes, errorNote(error)),
  );
}

/** Those that ran come first, by their CPU time, and then those that only waited. */
async function recentProcesses() {
  const recent = {
    from: "now-1m",
    group_by: "service,comm,pid",
    limit: MOST_PROCESSES,
    step: "1d",
  };
  /** @type {SeriesReply[]} */
  const [ran, waited] = await Promise.all(
    ["cpu", "offcpu"].map((kind) => get("series", { ...recent, kind })),
  );
  const busy = new Set(ran.series.map(({ labels }) => labels.pid));
  const asleep = waited.series.filter(({ labels }) => !busy.has(labels.pid));
  return [...ran.series, ...asleep.map((one) => ({ ...one, total: 0 }))];
}

/**
 * @param {Series[]} series
 * @param {HTMLInputElement} pids Follows the boxes that are ticked.
 */
function processChoices(series, pids) {
  const choices = series
    .filter(({ labels }) => /^\d+$/.test(labels.pid ?? ""))
    .map(({ labels: { service, comm, pid }, total }) => {
      const box = el("input", { type: "checkbox" });
      box.addEventListener("change", () => {
        const others = pids.value.split(/[\s,]+/).filter((id) => id && id !== pid);
        pids.value = (box.checked ? [...others, pid] : others).join(", ");
      });
      return el(
        "label",
        "check",
        box,
        el("code", {}, service || comm),
        el("span", "quiet grow", service && comm !== service ? `${pid} ${comm ?? ""}` : pid),
        formatWeight(total),
      );
    });
  const rest = series.some(({ labels }) => labels.pid === "[other]");
  return [
    ...choices,
    !choices.length && el("p", "quiet", "None."),
    rest && el("p", "quiet", "There are more. Type their ids below."),
  ];
}
