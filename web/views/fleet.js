// The whole fleet at a glance: what regressed, what costs most, and which hosts report.

import { Selection, chooseWindow } from "../app/selection.js";
import { TimelineCard } from "../app/timeline-card.js";
import { HostsCard } from "../fleet/hosts-card.js";
import { functionsCard, servicesCard } from "../fleet/rankings.js";
import { regressionsCard } from "../fleet/regressions.js";
import { el } from "../ui/dom.js";

/** @returns {import("./views.js").View} */
export function fleetView() {
  const timeline = new TimelineCard(chooseWindow);
  const cards = [regressionsCard(), servicesCard(), functionsCard(), new HostsCard()];
  const [regressions, services, functions, hosts] = cards.map(({ element }) => element);
  return {
    element: el(
      "div",
      "stack fleet",
      timeline.card.element,
      regressions,
      el("div", "rankings", services, functions),
      hosts,
    ),
    controls: () => ["filters", "window"],
    download: () => null,
    update() {
      const selection = new Selection({ kind: "cpu" });
      timeline.update(selection, "service");
      for (const card of cards) card.update(selection);
    },
  };
}
