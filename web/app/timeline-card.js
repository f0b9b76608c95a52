// The chart over time that heads a view, with its legend, its releases, stalls and deaths, and what it does not cover.

import { SeriesColours, legendItem, swatch, waitColour, waitName } from "../draw/colours.js";
import { TimeChart } from "../draw/time-chart.js";
import { chosenFilters } from "../explorer/choices.js";
import { equalities, fixedValue } from "../model/selector.js";
import { formatCount, formatSeconds, formatWeight, ratesOf } from "../model/units.js";
import { Card } from "../ui/card.js";
import { button, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { get } from "./api.js";
import { eventMarks, fetchEvents } from "./events.js";
import { addFilters } from "./filter-bar.js";
import { fetchStalls, stallMarks } from "./stalls.js";

/** @import { Layer, Plot } from "../draw/time-chart.js" */
/** @import { Death, Header, MemoryReply, Release, Series, SeriesReply, Span, StallGroup } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Selection } from "./selection.js" */

const MOST_SERIES = 8;

export class TimelineCard {
  #chart;
  #title = el("h2", {}, "Over time");
  #legend = el("div", "legend grow");
  #notes = el("div", "row quiet");
  #colours = new SeriesColours();
  /** @type {Plot | null} */
  #plot = null;
  /** @type {Plot["bands"]} */
  #bands = [];
  /** @type {StallGroup[]} */
  #stalls = [];
  /** @type {Death[]} */
  #events = [];
  marksStalls = false;
  /**
   * What a click on a series in the legend does, in place of narrowing the view to it.
   * @type {{title: string, choose: (value: string) => void} | null}
   */
  legendAction = null;

  /**
   * @param {(span: Span) => void} select
   * @param {Child[]} controls
   */
  constructor(select, ...controls) {
    this.#chart = new TimeChart("Chart over time", 112, { select });
    this.card = new Card(
      "Over time",
      el("div", "row", this.#title, ...controls, this.#legend, this.#notes),
    );
    this.card.element.classList.add("timeline");
  }

  /**
   * @param {Selection} selection
   * @param {string} label What the series are told apart by.
   * @param {Plot["bands"]} bands
   */
  update(selection, label, bands = []) {
    const { match } = selection.params;
    if (JSON.stringify(bands) !== JSON.stringify(this.#bands)) {
      this.#bands = bands;
      if (this.#plot) this.#chart.show({ ...this.#plot, bands });
    }
    this.#showNotes();
    const service = fixedValue(String(match), "service");
    const params = {
      ...chosenFilters(),
      group_by: label,
      limit: label === "wait" ? 20 : MOST_SERIES,
    };
    this.card.load(
      [selection.key, params],
      (signal) =>
        Promise.all([
          fetchSeries(selection, params, signal),
          // The chart is worth showing without its marks.
          get("releases", { service }, signal).catch(() => ({ releases: [] })),
          this.marksStalls && fetchStalls(selection, signal).catch(() => null),
          fetchEvents(selection, signal).catch(() => ({ events: [] })),
        ]),
      ([reply, { releases }, stalls, { events }]) => {
        this.#events = events;
        this.#stalls = stalls ? stalls.groups : [];
        this.#show(reply, releases, label);
      },
    );
  }

  #showNotes() {
    if (this.#plot)
      fill(
        this.#notes,
        eventsNote(this.#events),
        stallsNote(this.#stalls),
        ...coverageNotes(this.#plot.reply),
      );
  }

  /**
   * @param {SeriesReply | MemoryReply} reply
   * @param {Release[]} releases
   * @param {string} label
   */
  #show(reply, releases, label) {
    const series = reply.series.filter(({ total }) => total > 0);
    const colours = this.#colours.assign(series.map((one) => (isRest(one) ? null : one.name)));
    const layers = series.map((one, i) =>
      label === "wait"
        ? { ...one, name: waitName(one.labels.wait), colour: waitColour(one.labels.wait ?? "") }
        : { ...one, colour: colours[i] },
    );
    this.#title.textContent = `${reply.title}, ${ratesOf(reply).words}`;
    this.#plot = {
      reply,
      layers,
      marks: releaseMarks(reply, releases),
      episodes: stallMarks(this.#stalls),
      events: eventMarks(this.#events),
      limits: "all" in reply ? reply.all.limits : [],
    };
    fill(
      this.#legend,
      ...layers.map((layer) => legendEntry(layer, label, reply.unit, this.legendAction)),
    );
    this.#showNotes();
    this.card.show(this.#chart.element);
    this.#chart.show({ ...this.#plot, bands: this.#bands });
  }
}

/**
 * Resident memory has a route of its own, which also gives its limits.
 * @param {Selection} selection
 * @param {import("./api.js").Params} params
 * @param {AbortSignal} signal
 */
function fetchSeries(selection, params, signal) {
  const isWhole = !params.focus && !params.ignore && !params.hide;
  if (selection.params.kind !== "rss" || !isWhole || !params.group_by)
    return selection.query("series", params, signal);
  const { group_by: label, limit } = params;
  return selection.query("memory", { kind: null, idle: null, group_by: label, limit }, signal);
}

/**
 * Whether this is the series that the lightest were folded into.
 * @param {Series} series
 */
const isRest = ({ name }) => name === "[other]";

/**
 * @param {Layer & Series} layer
 * @param {string} label
 * @param {string} unit
 * @param {TimelineCard["legendAction"]} action
 */
function legendEntry(layer, label, unit, action) {
  const value = layer.labels[label];
  if (!value || isRest(layer)) return legendItem(layer.colour, layer.name);
  const entry = button(
    layer.name,
    () => (action ? action.choose(value) : addFilters(equalities({ [label]: value }))),
    {
      class: "plain",
      title: `${formatWeight(layer.total, unit)}. Click to ${action?.title ?? "show only this"}.`,
    },
  );
  entry.prepend(swatch(layer.colour));
  return entry;
}

/**
 * A service's first release is only its first appearance, so it is marked only if announced.
 * @param {SeriesReply} reply
 * @param {Release[]} releases Oldest first.
 */
function releaseMarks({ times, step }, releases) {
  const services = new Set();
  return releases.flatMap(({ service, release, announced, first_seen: time }) => {
    const news = announced || services.has(service);
    services.add(service);
    const inView = time !== null && time >= times[0] && time < times[times.length - 1] + step;
    return news && inView ? [{ time, label: `${service} ${release}` }] : [];
  });
}

/** @param {Death[]} events */
function eventsNote(events) {
  const counts = [
    ["oom_kill", "OOM kill", "OOM kills"],
    ["crash", "crash", "crashes"],
  ].flatMap(([type, one, several]) => {
    const count = events.reduce((sum, death) => sum + (death.event === type ? death.count : 0), 0);
    return count ? [`${formatCount(count)} ${count === 1 ? one : several}`] : [];
  });
  return (
    counts.length > 0 &&
    button(`✕ ${counts.join(", ")}`, () => state.set({ view: "memory" }), {
      class: "link",
      "data-key": "events",
    })
  );
}

/** @param {StallGroup[]} groups */
function stallsNote([first]) {
  const text = first && `▾ Stalls, up to ${formatSeconds(first.longest.duration)}`;
  return (
    !!text &&
    button(text, () => state.set({ view: "moments" }), { class: "link", "data-key": "stalls" })
  );
}

/** @param {Header} header */
function coverageNotes({ coverage, idle_hidden: idle, waits }) {
  const lost = Object.values(coverage?.lost ?? {}).reduce((sum, count) => sum + count, 0);
  const shown = state.flag("idle") && !!waits;
  return [
    lost > 0 && el("a", { href: state.link({ view: "health" }) }, `${formatCount(lost)} lost`),
    !!idle &&
      el(
        "span",
        {},
        `${formatWeight(idle)} idle folded away. `,
        button("Show idle", () => state.set({ idle: true }), { class: "link", "data-key": "idle" }),
      ),
    shown &&
      button("Fold idle away", () => state.set({ idle: null }), {
        class: "link",
        "data-key": "idle",
      }),
  ];
}
