// The releases of a selection whose automatic verdict found a regression.

import { get } from "../app/api.js";
import { fixedValue } from "../model/selector.js";
import { formatInstant } from "../model/time.js";
import { formatChange, formatCores, plural } from "../model/units.js";
import { Card } from "../ui/card.js";
import { el } from "../ui/dom.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading } from "../ui/table.js";
import { scrollingTable, wideCell } from "./parts.js";

/** @import { Release, ValuesReply } from "../model/types.js" */

/** @returns {import("./parts.js").FleetCard} */
export function regressionsCard() {
  const card = new Card("Regressions", el("h2", {}, "Releases that regressed"));
  return {
    element: card.element,
    update(selection) {
      const service = fixedValue(state.get("match"), "service");
      card.load(
        selection.key,
        (signal) =>
          Promise.all([
            get("releases", { service }, signal),
            selection.query("labels/release/values", {}, signal),
          ]),
        ([{ releases }, selected]) => card.show(describe(within(releases, selected))),
      );
    },
  };
}

/**
 * @param {Release[]} releases
 * @param {ValuesReply} selected
 */
function within(releases, { values, from, to }) {
  const names = new Set(values);
  return releases.filter(
    ({ release, first_seen: first, last_seen: last }) =>
      names.has(release) && (last ?? 0) > (from ?? 0) && (first ?? 0) < (to ?? 0),
  );
}

/** @param {Release} release */
const regressionsOf = ({ verdict }) =>
  verdict?.findings.filter(({ direction }) => direction === "regressed") ?? [];

/** @param {Release} release */
const costOf = (release) =>
  regressionsOf(release).reduce((sum, finding) => sum + (finding.cost_cores ?? 0), 0);

/** @param {Release[]} releases */
function describe(releases) {
  const judged = releases.filter(({ verdict }) => verdict);
  const worse = judged.filter(
    (release) => regressionsOf(release).length || release.verdict?.memory?.is_worse,
  );
  if (!judged.length) return el("p", "quiet", "No release in this selection has a verdict yet.");
  if (!worse.length)
    return el("p", "quiet", `None found in the ${plural(judged.length, "release")} compared.`);
  const headings = [
    "Release",
    "Costliest finding",
    numberHeading("Change", "For each unit of load"),
    numberHeading("Cost in cores", "Of all its regressions"),
    "Against",
    "First seen",
  ];
  const rows = worse.sort((a, b) => costOf(b) - costOf(a)).map(releaseRow);
  return scrollingTable("By cost", headings, rows);
}

/** @param {Release} regressed */
function releaseRow(regressed) {
  const { service, release: target, first_seen: first, verdict } = regressed;
  const [worst, ...others] = regressionsOf(regressed);
  const ofMemory = { function: verdict?.memory?.summary ?? "", change: null, status: "memory" };
  const { function: name, change, status } = worst ?? ofMemory;
  const base = verdict?.base ?? "";
  const href = state.link({ view: "compare", by: null, kind: "cpu", service, base, target });
  return el(
    "tr",
    {},
    el("td", {}, el("a", { href }, `${service} ${target}`)),
    wideCell(
      el("span", { class: "code", title: name }, name),
      others.length > 0 && el("span", "quiet", `and ${others.length} more`),
    ),
    numberCell(el("strong", "regressed", change === null ? status : formatChange(change))),
    numberCell(formatCores(costOf(regressed))),
    el("td", {}, base),
    el("td", {}, formatInstant(first ?? 0)),
  );
}
