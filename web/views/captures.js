// Captures: starting one, choosing one, and its flame chart.

import { get } from "../app/api.js";
import { offerCapture } from "../app/new-capture.js";
import { PROFILE_FORMATS } from "../app/download.js";
import { chooseFiles } from "../app/import.js";
import { freshness, reload, serverNow } from "../app/selection.js";
import { CaptureExplorer } from "../explorer/capture-explorer.js";
import { chosenCut } from "../explorer/choices.js";
import { formatInstant } from "../model/time.js";
import { formatSeconds, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el, message, setOptions } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Capture, CaptureEntry } from "../model/types.js" */

const POLL_MS = 500;

/** @returns {import("./views.js").View} */
export function capturesView() {
  const list = el("select", { "aria-label": "Capture", class: "capture-list" });
  list.addEventListener("change", () => state.set({ capture: list.value }));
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
      fetched: wanted
        ? { id, capture: await get(`captures/${entry.id}`, { lines: true }, signal) }
        : null,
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
    if (entry?.state === "recording")
      timer = setTimeout(() => state.get("view") === "captures" && reload(), POLL_MS);
    if (!state.get("capture") && entries.length && state.get("view") === "captures") {
      state.settle({ capture: entries[0].id });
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
      loaded?.id !== state.get("capture")
        ? null
        : {
            path: `captures/${loaded.id}`,
            params: chosenCut(),
            formats: PROFILE_FORMATS,
            name: `smolder-capture-${loaded.id}`,
          },
    update() {
      show();
      status.load([state.get("capture"), freshness()], request, adopt);
    },
  };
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
