// The page: its two bars, and the view that the URL names.

import { get } from "./app/api.js";
import { offerDownload } from "./app/download.js";
import { FilterBar } from "./app/filter-bar.js";
import { acceptDrops, chooseFiles } from "./app/import.js";
import { freshness, onRefresh, refresh, setServerNow } from "./app/selection.js";
import { signOutButton } from "./app/sign-in.js";
import { keepLive, windowControls } from "./app/window-picker.js";
import { plural } from "./model/units.js";
import { Loader } from "./ui/card.js";
import { kindControl } from "./ui/controls.js";
import { button, el, fill } from "./ui/dom.js";
import { hideTooltip, openDialog } from "./ui/floating.js";
import { installKeys, onVisible, press } from "./ui/keys.js";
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

/**
 * What a move to another view changes: a path in one graph means nothing in the next.
 * @param {string} view
 */
const leaveFor = (view) => ({ view, zoom: null, hot: null, function: null, search: null });

const tabs = VIEWS.map(({ title, needsFleet }) => el("a", { hidden: needsFleet }, title));
const host = el("span", "quiet host");
const warnings = el("a", { class: "badge warn", hidden: true });
const controls = {
  kind: kindControl(),
  filters: new FilterBar().element,
  window: windowControls(),
};
const queryBar = el("div", "row query-bar", ...Object.values(controls));
const outlet = el("div");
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
    act: () => state.set(leaveFor(id)),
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
  document.body.classList.toggle("live", state.flag("live"));
  VIEWS.forEach(({ id }, i) => {
    tabs[i].href = state.link(id === row.id ? {} : leaveFor(id));
    tabs[i].ariaCurrent = id === row.id ? "page" : null;
  });
  warnings.href = state.link(leaveFor("health"));
  for (const [name, control] of Object.entries(controls))
    control.hidden = !view.controls().some((used) => used === name);
  queryBar.hidden = !view.controls().length;
  if (!view.element.isConnected) hideTooltip();
  fill(outlet, view.element);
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
  el("main", "stack", queryBar, outlet),
);

let shownView = currentRow();
state.watch(() => {
  const moved = currentRow() !== shownView;
  shownView = currentRow();
  if (moved) refresh();
  else update();
});
onRefresh(update);
acceptDrops();
keepLive(() => status?.settings.bucket ?? 10);
update();
