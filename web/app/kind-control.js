// The kinds that a selection has data of, as the server lists them.

import { Loader } from "../ui/card.js";
import { button, el, fill, setPressed } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { KindsReply } from "../model/types.js" */

class KindControl {
  element = el("div", { class: "segments", role: "group", "aria-label": "Kind" });
  #loader = new Loader();
  /** @type {KindsReply["kinds"]} */
  #kinds = [];

  /** @param {import("./selection.js").Selection} selection */
  update(selection) {
    /** @param {KindsReply | null} reply */
    const adopt = (reply) => {
      this.element.ariaBusy = null;
      this.#kinds = reply?.kinds ?? [];
      this.#show();
    };
    // The view's own requests report a failure.
    if (
      this.#loader.load(
        selection.key,
        (signal) => selection.query("kinds", { kind: null, idle: null }, signal),
        adopt,
        () => adopt(null),
      )
    )
      this.element.ariaBusy = "true";
    this.#show();
  }

  #show() {
    const chosen = state.get("kind");
    const buttons = [...new Set([...this.#kinds.map(({ name }) => name), chosen])].map((name) => {
      const title =
        this.#kinds.find((kind) => kind.name === name)?.title ??
        (name === "cpu" ? "CPU time" : name);
      const choice = button(title.replace(/ time$/, ""), () => state.set({ kind: name }), {
        title,
        "data-key": name,
      });
      setPressed(choice, name === chosen);
      return choice;
    });
    fill(this.element, ...buttons);
  }
}

/** The one in the query bar. A view that shows it tells it what is selected. */
export const kindControl = new KindControl();
