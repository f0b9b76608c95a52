// The part of the Health view about profiles that are pushed to the daemon, or that it scrapes.

import { formatInstant } from "../model/time.js";
import { formatCount } from "../model/units.js";
import { el } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";

/** @import { Status } from "../model/types.js" */

/** @param {NonNullable<Status["pushes"]>["services"][number]} sender */
function serviceRow({ service, pushes, last, kinds }) {
  const match = `{service=${JSON.stringify(service)}}`;
  const links = kinds.flatMap((kind, i) => [
    i ? ", " : "",
    el("a", { href: state.link({ view: "profile", kind, match }) }, kind),
  ]);
  return el(
    "tr",
    {},
    el("td", "code", service),
    numberCell(formatCount(pushes)),
    el("td", {}, formatInstant(last)),
    el("td", {}, ...links),
  );
}

/** @param {NonNullable<Status["scrapes"]>[number]} scrape */
function scrapeRow({ service, url, successes, failures, error }) {
  return el(
    "tr",
    {},
    el("td", "code", service),
    el("td", "code", url),
    numberCell(formatCount(successes)),
    numberCell(formatCount(failures)),
    el("td", error ? "bad" : "quiet", error ?? (successes ? "works" : "not tried yet")),
  );
}

/** @param {Status} status */
export function describePushes({ pushes, scrapes = [] }) {
  const services = pushes?.services ?? [];
  const summary =
    pushes && pushes.accepted + pushes.refused
      ? `${formatCount(pushes.accepted)} accepted and ${formatCount(pushes.refused)} refused since the daemon started.`
      : "None so far. For heap profiles, point a Pyroscope SDK at this address, or set scrape in the config.";
  const senders = ["Service", numberHeading("Profiles"), "Last", "Kinds"];
  const targets = ["Service", "Address", numberHeading("Fetched"), numberHeading("Failed"), "Now"];
  return [
    el("p", "quiet", summary),
    services.length > 0 && scroller("Senders", "quality", table(senders, services.map(serviceRow))),
    scrapes.length > 0 && scroller("Scrapes", "quality", table(targets, scrapes.map(scrapeRow))),
  ];
}
