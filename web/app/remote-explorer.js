// The explorer over the server's data, where a function also has a history.

import { TimeChart } from "../draw/time-chart.js";
import { waitColour } from "../draw/colours.js";
import { chosenStacks, chosenShape } from "../explorer/choices.js";
import { Explorer } from "../explorer/explorer.js";
import { formatInstant, formatSpan } from "../model/time.js";
import { formatWeight } from "../model/units.js";
import { Loader, errorNote } from "../ui/card.js";
import { button, el, fill, message } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { PROFILE_FORMATS } from "./download.js";
import { chooseFiles } from "./import.js";
import { RemoteSource } from "./remote-source.js";
import { chooseWindow, refresh } from "./selection.js";

/** @import { Header, SeriesReply } from "../model/types.js" */
/** @import { Download } from "./download.js" */
/** @import { Selection } from "./selection.js" */

export class RemoteExplorer {
  #chart = new TimeChart("This function over time", 96, { select: chooseWindow });
  #history = el("div");
  #loader = new Loader();
  #explorer = new Explorer(explainEmpty, this.#history);
  element = this.#explorer.element;
  /** @type {RemoteSource | null} */
  #source = null;

  /**
   * @param {Selection} selection
   * @param {string} groupBy
   */
  update(selection, groupBy) {
    this.#source = new RemoteSource(selection, groupBy);
    this.#explorer.update(this.#source);
    const name = state.get("function");
    if (!name) return;
    const params = { ...chosenStacks(this.#source.kind), name };
    const began = this.#loader.load(
      [selection.key, params],
      (signal) => selection.query("series", params, signal),
      (/** @type {SeriesReply} */ reply) => {
        this.#history.ariaBusy = null;
        fill(this.#history, el("h3", "quiet", "History"), this.#chart.element);
        this.#chart.show({
          reply,
          layers: reply.series.map((series) => ({
            ...series,
            name: "Total",
            colour: waitColour(""),
          })),
        });
      },
      (error) => {
        this.#history.ariaBusy = null;
        fill(this.#history, errorNote(error));
      },
    );
    if (began) this.#history.ariaBusy = "true";
  }

  /** @returns {Download} */
  download() {
    const params = this.#source?.downloadParams(chosenShape(this.#source.kind)) ?? {};
    return { path: "profile", params, formats: PROFILE_FORMATS, name: "smolder-profile" };
  }
}

/**
 * Says why a selection holds nothing, and where there is data.
 * @param {Header} header
 */
export function explainEmpty({ coverage, idle_hidden: idle, title = "" }) {
  if (idle) {
    const show = button("Show idle time", () => state.set({ idle: true }));
    return message(
      "These threads were only idle",
      `They waited ${formatWeight(idle)} for work.`,
      show,
    );
  }
  if (!coverage?.oldest || !coverage.newest) {
    const text =
      "A daemon that samples has its first data within one bucket, by default 10 seconds. You can also drop a profile on this page.";
    return message(
      "Nothing is stored yet",
      text,
      button("Look again", refresh),
      button("Import a file", chooseFiles),
    );
  }
  const { oldest, newest, requested_from: from, requested_to: to } = coverage;
  const stored = `There is data from ${formatInstant(oldest)} to ${formatInstant(newest)}.`;
  const latest = button("Show the newest data", () =>
    chooseWindow({ from: Math.max(oldest, newest - 900), to: newest }),
  );
  const all = button("Show all data", () => chooseWindow({ from: oldest, to: newest }));
  if (from >= newest || to <= oldest)
    return message(`No data for ${formatSpan({ from, to })}`, stored, latest, all);
  const unfilter =
    !!state.get("match") && button("Remove the label filters", () => state.set({ match: null }));
  return message(`${title}: none in this selection`, stored, unfilter, all);
}
