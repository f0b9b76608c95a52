// A comparison in words and figures: the verdict, and each finding with its interval.

import { heapLead } from "../app/heap.js";
import { rewordAdvice } from "../app/wording.js";
import { omissionsNote } from "../explorer/omissions.js";
import { exactly } from "../model/pattern.js";
import { formatSpan } from "../model/time.js";
import {
  formatBytes,
  formatChange,
  formatCount,
  formatShare,
  formatWeight,
  plural,
  ratesOf,
} from "../model/units.js";
import { button, el, facts } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { state } from "../ui/state.js";
import { numberCell, numberHeading, table } from "../ui/table.js";

/** @import { DiffReply, Finding, Side } from "../model/types.js" */

/**
 * Intervals are drawn on a scale where half is as far from no change as double.
 * @param {number} change
 */
const logRatio = (change) => Math.log(Math.max(1 + change, 0.01));

/**
 * A weight as the chart over time would show it, so that sides of different lengths compare.
 * @param {number} weight
 * @param {Side} side
 */
const rateOf = (weight, side) => ratesOf(side).of(weight, side.seconds ?? NaN);

/** @param {DiffReply} reply */
export function describeDiff(reply) {
  return [
    el("p", { class: "verdict", role: "status" }, badge(reply), reply.summary),
    reply.memory?.verdict === "growing" && el("p", {}, ...heapLead(reply.memory)),
    reply.warnings.length > 0 &&
      el("div", "note", ...reply.warnings.map((warning) => el("p", {}, rewordAdvice(warning)))),
    omissionsNote(reply.base, "Before"),
    omissionsNote(reply.target, "After"),
    figures(reply),
    findingTable("Findings", reply.findings, reply),
    reply.shifts.length > 0 &&
      el(
        "p",
        "quiet",
        "A shift is a difference that noise, or a new mix of requests, could explain.",
      ),
    findingTable("Shifts", reply.shifts, reply),
  ];
}

/** @param {DiffReply} reply */
function badge({ verdict, findings, memory }) {
  if (memory?.is_worse) return el("span", "badge bad", "Regressed");
  if (verdict === "inconclusive") return el("span", "badge warn", "Inconclusive");
  if (verdict === "unchanged") return el("span", "badge", "Unchanged");
  const worse = findings.some(({ direction }) => direction === "regressed");
  return worse
    ? el("span", "badge bad", "Regressed")
    : el("span", "badge good", findings.length ? "Improved" : "Changed");
}

/** @param {DiffReply} reply */
function figures({
  base,
  target,
  load_ratio: load,
  detectable,
  requests,
  total_change: change,
  memory,
}) {
  /** @param {Side} side */
  const describe = (side) =>
    [
      side.from && side.to && formatSpan({ from: side.from, to: side.to }),
      plural(side.samples, "sample"),
      requests === "counted" && `${formatCount(side.work ?? 0)} requests`,
      side.seconds && ratesOf(side).format(rateOf(side.total, side)),
    ]
      .filter(Boolean)
      .join(" · ");
  return el(
    "div",
    "row figures",
    facts([
      ["Before", describe(base)],
      ["After", describe(target)],
    ]),
    facts([
      !!requests && change !== null && ["Each request", formatChange(change)],
      !!memory?.base &&
        !!memory.target && [
          "Memory",
          `${formatBytes(memory.base)} before, ${formatBytes(memory.target)} after`,
        ],
      load !== null && ["Load", `${load.toFixed(2)} times what it was`],
      detectable !== null && ["Could detect", `a change of ${formatShare(detectable)}`],
    ]),
  );
}

/**
 * @param {string} title
 * @param {Finding[]} findings
 * @param {DiffReply} reply
 */
function findingTable(title, findings, reply) {
  if (!findings.length) return null;
  const reach = Math.max(
    0.1,
    ...[...reply.findings, ...reply.shifts].flatMap(({ low, high }) => [
      Math.abs(logRatio(low ?? 0)),
      Math.abs(logRatio(high ?? 0)),
    ]),
  );
  const { words } = ratesOf(reply.target);
  const each = reply.requests === "counted" ? "for each request" : words;
  const headings = [
    title,
    numberHeading("Change", reply.requests ? "For each request" : "For each unit of load"),
    numberHeading("Interval"),
    el("td"),
    numberHeading("Before", `Its cost ${each}`),
    numberHeading("After", `Its cost ${each}`),
    numberHeading(`Cost ${words}`, "What the change costs at the later load"),
  ];
  return scroller(
    title,
    "findings",
    table(
      headings,
      findings.map((finding) => findingRow(finding, reach, reply)),
    ),
  );
}

/**
 * @param {Finding} finding
 * @param {number} reach The logRatio() at the ends of the intervals' scale.
 * @param {DiffReply} reply
 */
function findingRow(finding, reach, { base, target, requests }) {
  const { function: name, change, low, high, direction, status, measure, path } = finding;
  const waiting = measure !== "weight";
  const show = () =>
    waiting
      ? state.set({ kind: measure === "calls" ? "remote" : "offcpu", search: exactly(name) })
      : state.set({ zoom: path.slice(0, -1), search: exactly(name) });
  /** @param {number | null} amount */
  const perRequest = (amount) =>
    numberCell(
      amount !== null &&
        (measure === "calls"
          ? `${+amount.toPrecision(3)} calls`
          : formatWeight(amount, target.unit)),
    );
  /**
   * @param {number | null} weight
   * @param {Side} side
   */
  const cost = (weight, side) =>
    numberCell(weight !== null && !!side.seconds && ratesOf(side).figure(rateOf(weight, side)));
  const link = button(name, show, { class: "code", title: path.join(" › ") });
  return el(
    "tr",
    {},
    el("td", "wide", el("div", "name", link, el("span", "quiet", describeScope(finding)))),
    numberCell(el("strong", direction, change === null ? status : formatChange(change))),
    numberCell(low !== null && high !== null && `${formatChange(low)} to ${formatChange(high)}`),
    el("td", direction, intervalBar(finding, reach)),
    ...(waiting || requests === "counted"
      ? [perRequest(finding.base_per_request), perRequest(finding.target_per_request)]
      : [cost(finding.base, base), cost(finding.target, target)]),
    cost(waiting ? null : finding.cost, target),
  );
}

/** @param {Finding} finding */
function describeScope({ function: name, measure, peer, scope, own_function: own, file, line }) {
  const what = {
    calls: `calls to ${peer}`,
    lock_time: "waiting for locks",
    weight: scope === "self" ? "its own code" : "with its callees",
  }[measure];
  return [what, own && own !== name && `under ${own}`, line && `at ${file}:${line}`]
    .filter(Boolean)
    .join(", ");
}

/**
 * @param {Finding} finding
 * @param {number} reach
 */
function intervalBar({ change, low, high }, reach) {
  if (change === null || low === null || high === null) return null;
  /** @param {number} value */
  const percent = (value) => 50 + (48 * logRatio(value)) / reach;
  const [line, dot] = [el("span"), el("span")];
  Object.assign(line.style, {
    left: `${percent(low)}%`,
    width: `${percent(high) - percent(low)}%`,
  });
  dot.style.left = `${percent(change)}%`;
  return el("div", "interval", line, dot);
}
