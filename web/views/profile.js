// The first screen: time by service, the flame graph, and the tables.

import { RemoteExplorer } from "../app/remote-explorer.js";
import { Selection, chooseWindow } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { el, setOptions } from "../ui/dom.js";
import { state } from "../ui/state.js";

const GROUPS = [
  "service",
  "release",
  "comm",
  "thread",
  "pid",
  "wait",
  "container",
  "pod",
  "namespace",
  "host",
];
const UNGROUPED = "-";

/** @returns {import("./views.js").View} */
export function profileView() {
  const groups = el("select", { "aria-label": "Group by" });
  groups.addEventListener("change", () =>
    state.set({ group: groups.value === GROUPS[0] ? null : groups.value }),
  );
  const timeline = new TimelineCard(chooseWindow, groups);
  const explorer = new RemoteExplorer();
  return {
    element: el("div", "stack", timeline.card.element, explorer.element),
    controls: () => ["kind", "filters", "window"],
    download: () => explorer.download(),
    update() {
      const group = state.get("group") || GROUPS[0];
      const names = [...new Set([...GROUPS, group, UNGROUPED])];
      setOptions(
        groups,
        names.map((name) => [name, name === UNGROUPED ? "in all" : `by ${name}`]),
        group,
      );
      const selection = new Selection();
      const label = group === UNGROUPED ? "" : group;
      timeline.update(selection, label);
      explorer.update(selection, label);
    },
  };
}
