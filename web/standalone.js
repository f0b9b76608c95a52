// The HTML export: the page's own parts, over the profile that the file holds.

import { CaptureExplorer } from "./explorer/capture-explorer.js";
import { filterChips } from "./explorer/choices.js";
import { Explorer } from "./explorer/explorer.js";
import { omissionsNote } from "./explorer/omissions.js";
import { sourceOfExport } from "./model/export.js";
import { formatSpan } from "./model/time.js";
import { el, message } from "./ui/dom.js";
import { keepFocus } from "./ui/focus.js";
import { installKeys } from "./ui/keys.js";
import { state } from "./ui/state.js";
import { themeButton } from "./ui/theme.js";

/** @import { Export } from "./model/export.js" */
/** @import { Capture } from "./model/types.js" */

/** @param {Capture} capture */
function showCapture(capture) {
  const explorer = new CaptureExplorer();
  return { element: explorer.element, update: () => explorer.update(capture) };
}

/** @param {Export} data */
function showProfile(data) {
  const { pruned, page } = data;
  const source = sourceOfExport(data);
  const explorer = new Explorer(() => message("This profile has no samples"));
  if (page.inverted && !location.hash) state.set({ invert: true }, { replace: true });
  const note =
    pruned &&
    el(
      "p",
      "note",
      "To keep this file small, its lightest stacks end in [pruned]. Their weight is counted, but not by function.",
    );
  return {
    element: el("div", "stack", note, omissionsNote(data), explorer.element),
    update: () => explorer.update(source),
  };
}

/** @type {Export} */
const data = JSON.parse(document.getElementById("smolder-data")?.textContent ?? "");
const view = data.capture ? showCapture(data.capture) : showProfile(data);
const subtitle =
  data.page.subtitle ?? (data.from && data.to ? formatSpan({ from: data.from, to: data.to }) : "");
const icon = el("img", {
  src: document.querySelector("link[rel=icon]")?.getAttribute("href") ?? "",
  alt: "",
  width: 18,
});

document.body.className = "standalone";
document.body.append(
  el(
    "header",
    "top-bar",
    el("h1", {}, icon, document.title),
    el("span", "grow quiet", subtitle),
    themeButton(),
    installKeys([]),
  ),
  el("main", "stack", filterChips(), view.element),
);
keepFocus();
state.watch(view.update);
view.update();
