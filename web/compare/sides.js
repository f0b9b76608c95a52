// Choosing what to compare: two releases of a service, or two windows.

import { get } from "../app/api.js";
import { kindControl } from "../app/kind-control.js";
import { Selection, freshness } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { describeWindow, pickWindow } from "../app/window-picker.js";
import { equalities, fixedValue, narrow } from "../model/selector.js";
import { absoluteTime, formatInstant } from "../model/time.js";
import { Loader, errorNote } from "../ui/card.js";
import { button, el, message, setOptions, setPressed } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Params } from "../app/api.js" */
/** @import { Release, Span } from "../model/types.js" */

/**
 * Takes the diff's parameters, or something to show in its place.
 * @typedef {(sides: Params | HTMLElement) => void} Compare
 */

/**
 * @param {string} text
 * @param {HTMLElement} control
 */
const labelled = (text, control) => el("label", "check", el("span", "quiet", text), control);

export class ReleaseSides {
  #selects = { service: el("select"), base: el("select"), target: el("select") };
  controls = el(
    "div",
    "row",
    labelled("Service", this.#selects.service),
    labelled("Before", this.#selects.base),
    labelled("After", this.#selects.target),
  );
  #timeline = new TimelineCard((span) =>
    state.set({ by: "windows", ...this.#scope, ...sideKeys("base", span) }),
  );
  chart = this.#timeline.card.element;
  #loader = new Loader();
  /** @type {Release[] | null} */
  #releases = null;
  /**
   * The window and labels of the chart.
   * @type {Record<string, string | number>}
   */
  #scope = {};
  #compare;

  /** @param {Compare} compare */
  constructor(compare) {
    this.#compare = compare;
    const { service, base, target } = this.#selects;
    this.#timeline.legendAction = {
      title: "compare it with the release before",
      choose: (release) => state.set({ service: service.value, base: null, target: release }),
    };
    service.addEventListener("change", () => state.set({ service: service.value }));
    for (const select of [base, target]) {
      select.addEventListener("change", () =>
        state.set({ service: service.value, base: base.value, target: target.value }),
      );
    }
  }

  update() {
    const began = this.#loader.load(
      freshness(),
      (signal) => get("releases", {}, signal),
      (/** @type {{releases: Release[]}} */ { releases }) => {
        this.#releases = releases.filter((release) => release.last_seen !== null);
        this.controls.ariaBusy = null;
        if (this.controls.isConnected) this.#choose(this.#releases);
      },
      (error) => {
        this.controls.ariaBusy = null;
        this.#compare(errorNote(error));
      },
    );
    if (began) [this.#releases, this.controls.ariaBusy] = [null, "true"];
    if (this.#releases) this.#choose(this.#releases);
  }

  /** @param {Release[]} releases Oldest first. */
  #choose(releases) {
    const services = comparableServices(releases);
    const filtered = fixedValue(state.get("match"), "service");
    const service = filtered || state.get("service") || services[0];
    const own = releases.filter((release) => release.service === service);
    const target = state.get("target")
      ? own.find(({ release }) => release === state.get("target"))
      : own.at(-1);
    const base = state.get("base")
      ? own.find(({ release }) => release === state.get("base"))
      : replacedBy(target, own);

    /** @type {[string, string][]} */
    const options = own.map(({ release, first_seen: first }) => [
      release,
      `${release} · ${formatInstant(first ?? 0)}`,
    ]);
    setOptions(
      this.#selects.service,
      [...new Set([...services, service ?? ""])].map((name) => [name, name]),
      service,
    );
    setOptions(this.#selects.base, options.toReversed(), base?.release ?? "");
    setOptions(this.#selects.target, options.toReversed(), target?.release ?? "");
    this.#selects.service.disabled = !!filtered;
    this.controls.hidden = !service;
    this.chart.hidden = !base || !target;
    const names = {
      service: filtered ? "" : service,
      base: base?.release ?? "",
      target: target?.release ?? "",
    };
    const unnamed = Object.entries(names).some(([key, name]) => state.get(key) !== name);
    if (base && target && unnamed) state.settle(names);
    else if (base && target) this.#compareReleases(base, target);
    else {
      kindControl.update(new Selection());
      this.#compare(nothingToCompare(service, own.length));
    }
  }

  /**
   * @param {Release} base
   * @param {Release} target
   */
  #compareReleases(base, target) {
    const { service } = target;
    this.#scope = {
      match: narrow(state.get("match"), equalities({ service })),
      from: Math.min(base.first_seen ?? 0, target.first_seen ?? 0),
      to: Math.max(base.last_seen ?? 0, target.last_seen ?? 0),
    };
    const selection = new Selection(this.#scope);
    kindControl.update(selection);
    this.#timeline.update(selection, "release");
    this.#compare({
      match: state.get("match"),
      service,
      base_release: base.release,
      target_release: target.release,
    });
  }
}

/**
 * After a rollback, a release's base is not simply the one that was first seen before it.
 * @param {Release | undefined} target
 * @param {Release[]} releases Its service's, oldest first.
 */
function replacedBy(target, releases) {
  const judged = releases.find(({ release }) => release === target?.verdict?.base);
  const earlier = releases[releases.findIndex((one) => one === target) - 1];
  return judged ?? earlier ?? releases.find((one) => one !== target);
}

/**
 * The services with two releases or more, the one released last first.
 * @param {Release[]} releases
 */
function comparableServices(releases) {
  const seen = new Set();
  const again = releases
    .toSorted((a, b) => (a.first_seen ?? 0) - (b.first_seen ?? 0))
    .filter(({ service }) => seen.has(service) || !seen.add(service));
  return [...new Set(again.reverse().map(({ service }) => service))];
}

/**
 * @param {string | undefined} service
 * @param {number} count
 */
function nothingToCompare(service, count) {
  if (count > 1) return message("That release is no longer stored", "Choose two from the lists.");
  return message(
    service ? `${service} does not have two releases yet` : "No service has two releases yet",
    "A release is a deploy of new code, or a version that a deploy announced.",
    button("Compare two windows", () => state.set({ by: "windows" })),
  );
}

/**
 * @param {string} side
 * @param {{from: string | number | null, to: string | number | null}} window
 */
const sideKeys = (side, { from, to }) => ({ [`${side}_from`]: from, [`${side}_to`]: to });

/** @param {string} side */
const windowOf = (side) => ({ from: state.get(`${side}_from`), to: state.get(`${side}_to`) });

const SIDES = [
  { side: "base", label: "Before" },
  { side: "target", label: "After" },
];

export class WindowSides {
  #timeline = new TimelineCard((span) => this.#drag(span));
  chart = this.#timeline.card.element;
  #buttons = SIDES.map(({ side, label }) => {
    const opener = button(
      "",
      () => {
        const current = windowOf(side).from
          ? windowOf(side)
          : { from: state.get("from"), to: state.get("to") };
        pickWindow(opener, current, (window) => state.set({ ...sideKeys(side, window) }));
      },
      { "data-key": label },
    );
    return opener;
  });
  #clear = button("Start again", () => state.set(NO_WINDOWS), "link");
  controls = el("div", "row", ...this.#buttons, this.#clear);
  #compare;

  /** @param {Compare} compare */
  constructor(compare) {
    this.#compare = compare;
  }

  /** @param {Span} span */
  #drag(span) {
    state.set({ ...sideKeys(windowOf("base").from ? "target" : "base", span) });
  }

  update() {
    const [base, target] = [windowOf("base"), windowOf("target")];
    const bands = SIDES.flatMap(({ side, label }, i) => {
      const { from, to } = windowOf(side);
      this.#buttons[i].textContent = `${label}: ${from ? describeWindow(from, to) : "not chosen"}`;
      setPressed(this.#buttons[i], !from && (side === "base" || !!base.from));
      const [start, end] = [absoluteTime(from), absoluteTime(to)];
      return start === null || end === null ? [] : [{ from: start, to: end, label }];
    });
    this.#clear.hidden = !base.from && !target.from;
    const selection = new Selection();
    kindControl.update(selection);
    this.#timeline.update(selection, "service", bands);
    if (base.from && target.from)
      this.#compare({ match: state.get("match"), ...sideKeys("base", base), ...target });
    else {
      const title = base.from
        ? "Now drag over the time to compare with it"
        : "Drag on the chart over a time when all was well";
      this.#compare(message(title, "Or type the times with the buttons above."));
    }
  }
}

const NO_WINDOWS = {
  base_from: null,
  base_to: null,
  target_from: null,
  target_to: null,
};
