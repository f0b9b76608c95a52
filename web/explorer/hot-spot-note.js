// The button that finds the hot spot, and the note that says what to make of it.

import { exactly } from "../model/pattern.js";
import { plural } from "../model/units.js";
import { Loader, errorNote } from "../ui/card.js";
import { button, el, fill } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { chosenStacks } from "./choices.js";

/** @import { Source } from "../model/source.js" */
/** @import { HotSpot } from "../model/types.js" */

/** @type {Record<HotSpot["shape"], {title: string, advice: string}>} */
const SHAPES = {
  plateau: {
    title: "One wide plateau",
    advice: "Make that work cheaper, or do it less often.",
  },
  spread: {
    title: "A cost spread over many callers",
    advice: "No one box shows it, so the graph is inverted: its callers hang from it.",
  },
  recursion: {
    title: "Deep recursion",
    advice: "Look for work that is repeated at each level. Fold recursion draws the levels as one.",
  },
  waiting: {
    title: "Mostly waiting",
    advice: "Faster code will not help: follow the stack to what it waits for.",
  },
  flat: {
    title: "No single hot spot",
    advice: "Sort the functions by total time to look for a costly subtree.",
  },
};

export class HotSpotNote {
  button = button("Find the hot spot", () => this.#find(), "primary");
  element = el("div", { role: "status" });
  #loader = new Loader();
  #travel = false;
  /** @type {Source | null} */
  #source = null;

  #find() {
    this.#travel = true;
    this.#loader.cancel();
    if (!state.flag("hot")) state.set({ hot: true });
    else if (this.#source) this.update(this.#source);
  }

  /** @param {Source} source */
  update(source) {
    this.#source = source;
    this.element.hidden = !state.flag("hot");
    if (this.element.hidden) {
      this.#loader.cancel();
      this.element.ariaBusy = null;
      fill(this.element);
      return;
    }
    const filters = chosenStacks(source.kind);
    /** @param {HTMLElement} content */
    const show = (content) => {
      this.element.ariaBusy = null;
      fill(this.element, content);
    };
    const began = this.#loader.load(
      [source.key, filters],
      (signal) => source.hotSpot(filters, signal),
      (spot) => {
        show(note(spot));
        const travel = this.#travel;
        this.#travel = false;
        if (spot && travel) goTo(spot);
      },
      (error) => show(errorNote(error)),
    );
    if (began) this.element.ariaBusy = "true";
  }
}

/**
 * The zoom stops at the caller, to show the hot spot among its neighbours. Where recursion is the
 * point or is folded, it stops above the recursion.
 * @param {HotSpot} spot
 */
function zoomFor({ shape, path, function: name }) {
  if (shape === "spread") return [name];
  if (shape === "flat") return [];
  const last = new Map(path.map((step, i) => [step, i]));
  const recursive = shape === "recursion" || state.flag("fold");
  return path.slice(0, recursive ? path.findIndex((step, i) => last.get(step) !== i) : -1);
}

/** @param {HotSpot} spot */
function goTo(spot) {
  const invert = spot.shape === "spread" || spot.shape === "flat";
  const { function: name } = spot;
  // An inverted graph starts from the leaves, so the function has to be one.
  const code = spot.code !== "own" ? "" : invert && spot.callee ? "own" : state.get("code");
  const interpreter = spot.path.at(-1) === name ? state.get("interpreter") : "show";
  state.set(
    { code, interpreter, invert, zoom: zoomFor(spot), search: exactly(name), function: name },
    { replace: true },
  );
}

/** @param {HotSpot | null} spot */
function note(spot) {
  const dismiss = () => state.set({ hot: null, search: null, zoom: null, invert: null });
  const close = button("×", dismiss, { class: "plain", "aria-label": "Leave the hot spot" });
  if (!spot)
    return el(
      "div",
      "hot-spot",
      el("p", "stack", "There are no samples to find a hot spot in."),
      close,
    );
  const { title, advice } = SHAPES[spot.shape] ?? SHAPES.plateau;
  const warning =
    spot.too_few_samples &&
    el(
      "p",
      {},
      el("span", "badge warn", `Only ${plural(spot.samples, "sample")}`),
      " Look at a longer time, or sample more often.",
    );
  const summary = el("p", {}, el("strong", "shape", title), " ", spot.summary);
  return el(
    "div",
    "hot-spot",
    el("div", "stack", summary, el("p", "quiet", advice), warning),
    close,
  );
}
