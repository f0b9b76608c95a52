// How much of the profile the search matches, and how the typed text was read.

import { formatShare } from "../model/units.js";
import { Loader, explain } from "../ui/card.js";
import { el, fill } from "../ui/dom.js";
import { chosenReadings } from "./choices.js";

/** @import { Reading } from "../model/pattern.js" */
/** @import { Shape, Source } from "../model/source.js" */
/** @import { SearchReply } from "../model/types.js" */

export class SearchStatus {
  element = el("span", { class: "matched", role: "status" });
  /**
   * The one reading that was counted, once that is known. A graph at hand may be pruned, so it
   * cannot tell by itself whether the text is some function's name.
   * @type {Reading[] | undefined}
   */
  readings;
  #loader = new Loader();
  #redraw;

  /** @param {() => void} redraw */
  constructor(redraw) {
    this.#redraw = redraw;
  }

  /**
   * @param {Source} source
   * @param {Shape} shape
   * @param {string[]} zoom
   */
  update(source, shape, zoom) {
    const readings = chosenReadings();
    /** @param {AbortSignal} signal */
    const count = async (signal) => {
      for (const reading of readings) {
        const reply = await source.search(shape, zoom, reading.pattern, signal);
        if (reply.matched) return { reading, reply };
      }
      return null;
    };
    /** @param {string} text */
    const say = (text) => {
      this.element.removeAttribute("aria-busy");
      fill(this.element, text);
    };
    const began = this.#loader.load(
      [source.key, shape, zoom, readings],
      count,
      (found) => {
        say(found ? summarise(found.reply, found.reading, zoom) : readings[0] ? "No match" : "");
        this.readings = found
          ? [{ ...found.reading, names: found.reply.matched_names }]
          : undefined;
        if (found) this.#redraw();
      },
      (error) => say(explain(error).text),
    );
    if (!began) return;
    this.readings = undefined;
    this.element.setAttribute("aria-busy", "true");
  }
}

/**
 * @param {SearchReply} reply
 * @param {Reading} reading
 * @param {string[]} zoom
 */
function summarise(
  { total, matched, matched_in_path: inPath = 0, path_total: within },
  reading,
  zoom,
) {
  const ofZoom = zoom.length && within ? `${formatShare(inPath, within)} of this zoom, ` : "";
  const how = reading.regex && !reading.pattern.includes("^") ? " (as a regex)" : "";
  return `Matched ${ofZoom}${formatShare(matched, total)} of all${how}`;
}
