// Captures: starting one, choosing one, and its flame chart.

import { get, post } from "../app/api.js";
import { PROFILE_FORMATS } from "../app/download.js";
import { chooseFiles } from "../app/import.js";
import { freshness, refresh, serverNow } from "../app/selection.js";
import { CaptureExplorer } from "../explorer/capture-explorer.js";
import { FRESH_START } from "../explorer/choices.js";
import { formatInstant } from "../model/time.js";
import { formatSeconds, formatWeight, plural } from "../model/units.js";
import { Card, errorNote } from "../ui/card.js";
import { button, el, field, fill, form, message, setOptions } from "../ui/dom.js";
import { openDialog } from "../ui/floating.js";
import { state } from "../ui/state.js";

/** @import { Capture, CaptureEntry, SeriesReply } from "../model/types.js" */

const POLL_MS = 500;

/** @returns {import("./views.js").View} */
export function capturesView() {
  const list = el("select", { "aria-label": "Capture", class: "capture-list" });
  list.addEventListener("change", () => open(list.value));
  const status = new Card("Capture");
  const explorer = new CaptureExplorer();
  /** @type {{id: string, capture: Capture} | null} */
  let loaded = null;
  let timer = 0;

  const show = () => {
    const ready = loaded && loaded.id === state.get("capture");
    explorer.element.hidden = !ready;
    status.element.hidden = !!ready;
    if (loaded && ready) explorer.update(loaded.capture);
  };

  /** @param {AbortSignal} signal */
  const request = async (signal) => {
    /** @type {CaptureEntry[]} */
    const entries = (await get("captures", {}, signal)).captures.sort(
      (/** @type {CaptureEntry} */ a, /** @type {CaptureEntry} */ b) => b.id - a.id,
    );
    const id = state.get("capture");
    const entry = entries.find((one) => String(one.id) === id);
    const wanted = entry?.state === "done" && loaded?.id !== id;
    return {
      entries,
      entry,
      fetched: wanted ? { id, capture: await get(`captures/${entry.id}`, {}, signal) } : null,
    };
  };

  /** @param {Awaited<ReturnType<typeof request>>} reply */
  const adopt = ({ entries, entry, fetched }) => {
    loaded = fetched ?? loaded;
    setOptions(
      list,
      entries.map((one) => [String(one.id), describe(one)]),
      state.get("capture"),
    );
    list.hidden = !entries.length;
    clearTimeout(timer);
    if (entry?.state === "recording") timer = setTimeout(refresh, POLL_MS);
    if (!state.get("capture") && entries.length && state.get("view") === "captures") {
      state.set({ capture: entries[0].id }, { replace: true });
    } else status.show(explain(entry));
    show();
  };

  return {
    element: el(
      "div",
      "stack",
      el("div", "row", button("New capture", offerCapture, "primary"), list),
      status.element,
      explorer.element,
    ),
    controls: () => [],
    download: () =>
      loaded && {
        path: `captures/${loaded.id}`,
        params: {},
        formats: PROFILE_FORMATS,
        name: `smolder-capture-${loaded.id}`,
      },
    update() {
      show();
      status.load([state.get("capture"), freshness()], request, adopt);
    },
  };
}

/** @param {string | number} capture */
function open(capture) {
  state.set({ ...FRESH_START, capture, span: null, range: null, thread: null, lanes: null });
}

/** @param {CaptureEntry} entry */
function describe({ id, start, seconds, samples, labels, state: progress }) {
  const outcome = progress === "done" ? plural(samples, "sample") : progress;
  return [`#${id}`, labels.service, start && formatInstant(start), formatSeconds(seconds), outcome]
    .filter(Boolean)
    .join(" · ");
}

/** @param {CaptureEntry | undefined} entry */
function explain(entry) {
  if (entry?.state === "failed") return message("This capture failed", entry.error);
  if (entry) {
    const value = serverNow() - (entry.start ?? 0);
    return message(
      "Recording…",
      "",
      el("progress", { max: entry.seconds, value, "aria-label": "Recorded so far" }),
    );
  }
  if (state.get("capture"))
    return message(
      "There is no such capture",
      "Captures expire. Choose another, or start a new one.",
    );
  const text =
    "A capture records chosen processes for up to a minute, and keeps each sample's time and " +
    "thread: it shows the order of events that a flame graph merges away. An imported file that " +
    "carries times becomes one too.";
  return message("No captures yet", text, button("Import a file", chooseFiles));
}

function offerCapture() {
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
  const start = async () => {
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
      open(id);
    } catch (error) {
      fill(problem, errorNote(error));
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
      el("div", "row", el("button", "primary", "Record")),
    ),
  );
  const recent = { match: state.get("match"), from: "now-1m" };
  get("series", { ...recent, group_by: "comm,pid", limit: 200, step: "1d" }).then(
    (reply) => fill(processes, ...processChoices(reply, pids)),
    (error) => fill(processes, errorNote(error)),
  );
}

/**
 * @param {SeriesReply} reply
 * @param {HTMLInputElement} pids Follows the boxes that are ticked.
 */
function processChoices({ series }, pids) {
  const choices = series
    .filter(({ labels }) => /^\d+$/.test(labels.pid ?? ""))
    .map(({ labels: { comm, pid }, total }) => {
      const box = el("input", { type: "checkbox" });
      box.addEventListener("change", () => {
        const others = pids.value.split(/[\s,]+/).filter((id) => id && id !== pid);
        pids.value = (box.checked ? [...others, pid] : others).join(", ");
      });
      return el(
        "label",
        "check",
        box,
        el("code", {}, comm),
        el("span", "quiet grow", pid),
        formatWeight(total),
      );
    });
  return choices.length ? choices : [el("p", "quiet", "None.")];
}
