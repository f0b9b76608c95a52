// The first screen: what needs attention, time by service, the flame graph, and the tables.

import { AttentionCard } from "../app/attention-card.js";
import { kindControl } from "../app/kind-control.js";
import { RemoteExplorer } from "../app/remote-explorer.js";
import { Selection, chooseWindow } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { Loader } from "../ui/card.js";
import { el, setOptions } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** These come first, in this order. Any other label of the selection follows. */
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

const chosenGroup = () => state.get("group") || GROUPS[0];

/** @returns {import("./views.js").View} */
export function profileView() {
  const groups = el("select", { "aria-label": "Group by" });
  groups.addEventListener("change", () =>
    state.set({ group: groups.value === GROUPS[0] ? null : groups.value }),
  );
  const loader = new Loader();
  /** @type {string[]} */
  let labels = [];
  const showGroups = () => {
    const usual = GROUPS.filter((name, i) => !i || labels.includes(name));
    const names = [...new Set([...usual, ...labels, chosenGroup(), UNGROUPED])];
    setOptions(
      groups,
      names.map((name) => [name, name === UNGROUPED ? "in all" : `by ${name}`]),
      chosenGroup(),
    );
  };
  const timeline = new TimelineCard(chooseWindow, groups);
  timeline.marksStalls = true;
  const explorer = new RemoteExplorer();
  const attention = new AttentionCard();
  return {
    element: el("div", "stack", attention.element, timeline.card.element, explorer.element),
    controls: () => ["kind", "filters", "window"],
    download: () => explorer.download(),
    update() {
      const selection = new Selection();
      const label = chosenGroup() === UNGROUPED ? "" : chosenGroup();
      // The server runs few queries at once, so those that matter most are asked first.
      explorer.update(selection, label);
      timeline.update(selection, label);
      attention.update(selection);
      /** @param {{labels: string[]}} reply */
      const adopt = (reply) => {
        [labels, groups.ariaBusy] = [reply.labels, null];
        showGroups();
      };
      if (
        loader.load(
          selection.key,
          (signal) => selection.query("labels", {}, signal),
          adopt,
          () => adopt({ labels: [] }),
        )
      )
        groups.ariaBusy = "true";
      showGroups();
      kindControl.update(selection);
    },
  };
}
