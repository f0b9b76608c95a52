// The bearer token. It lasts as long as the tab, and is never put in a URL.

import { button, el, field, form } from "../ui/dom.js";
import { openDialog } from "../ui/floating.js";

const STORAGE_KEY = "smolder-token";

/** @type {Promise<boolean> | null} */
let asking = null;

export const token = () => sessionStorage.getItem(STORAGE_KEY) ?? "";

export const signOutButton = button(
  "Sign out",
  () => {
    sessionStorage.removeItem(STORAGE_KEY);
    location.reload();
  },
  { class: "plain", hidden: !token() },
);

/**
 * Requests that are refused together share one dialog.
 * @param {string} refusal Why the last token did not do, if there was one.
 * @returns {Promise<boolean>} Whether a token was given.
 */
export function askForToken(refusal) {
  asking ??= new Promise((resolve) => {
    const input = el("input", {
      type: "password",
      required: true,
      autofocus: true,
      autocomplete: "current-password",
      pattern: "[ -~]+",
      title: "A token is ASCII text",
    });
    const accept = () => {
      sessionStorage.setItem(STORAGE_KEY, input.value.trim());
      signOutButton.hidden = false;
      dialog.close("given");
    };
    const dialog = openDialog(
      "Sign in",
      el(
        "p",
        "quiet",
        "This daemon needs a token: a line of the file that its “token-file” or “read-token-file” setting names.",
      ),
      !!refusal && el("p", { class: "note bad", role: "alert" }, refusal),
      form(
        "stack",
        accept,
        field("Token", input),
        el("div", "row", el("button", "primary", "Sign in")),
      ),
    );
    dialog.addEventListener("close", () => {
      asking = null;
      resolve(dialog.returnValue === "given");
    });
  });
  return asking;
}
