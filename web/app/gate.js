// What stands in place of every view while the daemon will not let this user read.

import { withCommands } from "../ui/card.js";
import { button, el, fill, message } from "../ui/dom.js";
import { askForToken, token } from "./sign-in.js";

/** @import { ApiError } from "./api.js" */

export class Gate {
  element = el("section", { class: "card", "aria-label": "Access" });
  isShut = false;
  #changed;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#changed = changed;
  }

  /** @param {ApiError} error */
  shut(error) {
    if (this.isShut) return;
    this.isShut = true;
    const signIn = async () => (await askForToken(token() ? error.message : "")) && this.#open();
    if (error.status === 401) {
      fill(
        this.element,
        message("This daemon needs a token", "", button("Sign in", signIn, "primary")),
      );
      signIn();
    } else {
      const refusal = message(
        error.message,
        "",
        button("Try again", () => this.#open()),
      );
      refusal.firstChild?.after(el("p", { role: "alert" }, ...withCommands(error.hint)));
      fill(this.element, refusal);
    }
    this.#changed();
  }

  #open() {
    this.isShut = false;
    this.#changed();
  }
}
