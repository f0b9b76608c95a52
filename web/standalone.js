// The HTML export: the page's own parts, over the profile that the file holds.

import { CaptureExplorer } from "./explorer/capture-explorer.js";
import { filterChips } from "./explorer/choices.js";
import { Explorer } from "./explorer/explorer.js";
import { omissionsNote } from "./explorer/omissions.js";
import { spellOutPruned, uninvert } from "./model/reshape.js";
import { LocalSource } from "./model/source.js";
import { formatSpan } from "./model/time.js";
import { Tree } from "./model/tree.js";
import { el, message } from "./ui/dom.js";
import { keepFocus } from "./ui/focus.js";
import { installKeys } from "./ui/keys.js";
import { state } from "./ui/state.js";
import { themeButton } from "./ui/theme.js";

/** @import { Capture, ProfileReply } from "./model/types.js" */
/** @typedef {ProfileReply & {capture?: Capture, page: {subtitle: string | null, inverted: boolean}}} Embedded */

/** @param {Capture} capture */
function showCapture(capture) {
  const explorer = new CaptureExplorer();
  return { element: explorer.element, update: () => explorer.update(capture) };
}

/** @param {Embedded} data */
function showProfile(data) {
  const { frames, nodes, unit, kind, pruned, page } = data;
  const stored = new Tree(frames, nodes, unit);
  const whole = pruned ? spellOutPruned(stored) : stored;
  const tree = page.inverted ? uninvert(whole) : whole;
  const source = new LocalSource(
    "file",
    () => tree,
    () => (kind === "offcpu" ? tree : null),
  );
  const explorer = new Explorer(() => message("This profile has no samples"));
  if (page.inverted && !location.hash) state.set({ invert: true }, { replace: true });
  const note =
    pruned &&
    el(
      "p",
      "note",
      "To keep this file small, its lightest stacks end in [pruned]. Their time is counted, but not by function.",
    );
  return {
    element: el("div", "stack", note, omissionsNote(data), explorer.element),
    update: () => explorer.update(source),
  };
}

/** @type {Embedded} */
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
