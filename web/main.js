// The page: its two bars, and the view that the URL names.

import { get, onShutOut } from "./app/api.js";
import { offerDownload } from "./app/download.js";
import { FilterBar } from "./app/filter-bar.js";
import { Gate } from "./app/gate.js";
import { acceptDrops, chooseFiles } from "./app/import.js";
import { kindControl } from "./app/kind-control.js";
import { freshness, onReload, reload, setServerNow } from "./app/selection.js";
import { signOutButton } from "./app/sign-in.js";
import { keepLive, windowControls } from "./app/window-picker.js";
import { filterChips } from "./explorer/choices.js";
import { plural } from "./model/units.js";
import { Loader } from "./ui/card.js";
import { button, el, fill } from "./ui/dom.js";
import { hideTooltip, openDialog } from "./ui/floating.js";
import { keepFocus } from "./ui/focus.js";
import { goToFunctions, installKeys, onVisible, press } from "./ui/keys.js";
import { restoreScroll } from "./ui/scroll.js";
import { state } from "./ui/state.js";
import { themeButton } from "./ui/theme.js";
import { VIEWS } from "./views/views.js";

/** @import { Status } from "./model/types.js" */
/** @import { View } from "./views/views.js" */

/** @type {Map<string, View>} */
const made = new Map();
const statusLoader = new Loader();
/** @type {Status | null} */
let status = null;

const currentRow = () => VIEWS.find(({ id }) => id === state.get("view")) ?? VIEWS[0];

const tabs = VIEWS.map(({ title, needsFleet }) => el("a", { hidden: needsFleet }, title));
const host = el("span", "quiet host");
const warnings = el("a", { class: "badge warn", hidden: true });
const controls = {
  kind: kindControl.element,
  filters: new FilterBar().element,
  window: windowControls(),
};
const queryBar = el("div", "row query-bar", ...Object.values(controls));
const outlet = el("div");
const gate = new Gate(reload);
const download = button(
  "Download",
  () => {
    const offer = made.get(currentRow().id)?.download();
    if (offer) offerDownload(download, offer);
    else
      openDialog("Nothing to download", el("p", "quiet", "This view shows no profile at present."));
  },
  "plain",
);

const help = installKeys([
  ...VIEWS.map(({ id, title }, i) => ({
    key: String(i + 1),
    does: title,
    act: () => state.set({ view: id }),
  })),
  { key: "f", does: "Filter by label", act: onVisible('[role="combobox"]', "focus") },
  { key: "t", does: "Choose a window", act: press("Window") },
  { key: "[", does: "Earlier", act: press("Earlier") },
  { key: "]", does: "Later", act: press("Later") },
  { key: "l", does: "Live", act: press("Live") },
  { key: "d", does: "Download", act: press("Download") },
]);

/** @param {Status} reply */
function showStatus(reply) {
  status = reply;
  setServerNow(reply.now);
  host.textContent = reply.fleet ? "all hosts" : (reply.settings.labels?.host ?? "");
  VIEWS.forEach(({ needsFleet }, i) => (tabs[i].hidden = !!needsFleet && !reply.fleet));
  warnings.hidden = !reply.warnings.length;
  warnings.textContent = plural(reply.warnings.length, "warning");
}

function update() {
  const row = currentRow();
  const view = made.get(row.id) ?? row.create();
  made.set(row.id, view);
  document.title = `${row.title} · Smolder`;
  document.body.classList.toggle("live", row.alwaysLive || state.flag("live"));
  VIEWS.forEach(({ id }, i) => {
    tabs[i].href = state.link({ view: id });
    tabs[i].ariaCurrent = id === row.id ? "page" : null;
  });
  warnings.href = state.link({ view: "health" });
  for (const [name, control] of Object.entries(controls))
    control.hidden = !view.controls().some((used) => used === name);
  queryBar.hidden = gate.isShut || !view.controls().length;
  const shown = gate.isShut ? gate.element : view.element;
  if (!shown.isConnected) {
    hideTooltip();
    fill(outlet, shown);
    restoreScroll(outlet);
  }
  if (gate.isShut) return;
  view.update();
  // The view's own requests report a daemon that does not answer.
  statusLoader.load(
    freshness(),
    (signal) => get("status", {}, signal),
    showStatus,
    () => host.replaceChildren(),
  );
}

document.body.append(
  el(
    "header",
    "top-bar",
    button("Skip to the functions", goToFunctions, "skip"),
    el("h1", {}, el("img", { src: "icon.svg", alt: "", width: 18, height: 18 }), "Smolder"),
    el("nav", { class: "tabs", "aria-label": "Views" }, ...tabs),
    el("span", "grow"),
    warnings,
    host,
    button("Import", chooseFiles, "plain"),
    download,
    signOutButton,
    themeButton(),
    help,
  ),
  el("main", "stack", queryBar, filterChips(), outlet),
);

// A link shows the samples that it was copied with, but the browser's reload asks for new ones.
const [arrival] = performance.getEntriesByType("navigation");
if (arrival instanceof PerformanceNavigationTiming && arrival.type === "reload")
  state.settle({ held: null, held_sides: null });

let shownView = currentRow();
state.watch(() => {
  const moved = currentRow() !== shownView;
  shownView = currentRow();
  if (moved) reload();
  else update();
});
onReload(update);
onShutOut((error) => gate.shut(error));
acceptDrops();
keepFocus();
keepLive(
  () => currentRow().alwaysLive || (state.flag("live") && !controls.window.hidden),
  () => status?.settings.bucket ?? 10,
);
update();
