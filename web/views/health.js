// How the daemon is doing: what it costs, what it loses, and how good its stacks are.

import { get } from "../app/api.js";
import { freshness } from "../app/selection.js";
import { rewordAdvice } from "../app/wording.js";
import { formatInstant, formatSpan } from "../model/time.js";
import {
  formatBytes,
  formatCount,
  formatSeconds,
  formatShare,
  formatWeight,
  plural,
} from "../model/units.js";
import { Card, withCommands } from "../ui/card.js";
import { el, facts } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { numberCell, numberHeading, table } from "../ui/table.js";
import { describePushes } from "./pushes.js";

/** @import { Executable, Status } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */

const GOOD_SHARE = 0.95;
const POOR_SHARE = 0.5;

/** @returns {import("./views.js").View} */
export function healthView() {
  const card = new Card("Health");
  card.element.classList.add("bare");
  return {
    element: card.element,
    controls: () => [],
    download: () => null,
    update() {
      card.load(
        freshness(),
        (signal) => get("status", {}, signal),
        (status) => card.show(...describe(status)),
      );
    },
  };
}

/**
 * @param {string} title
 * @param {Child[]} content
 */
const section = (title, ...content) =>
  el("section", { class: "card", "aria-label": title }, el("h2", {}, title), ...content);

/** @param {Status} status */
function describe(status) {
  return [
    ...status.warnings.map((warning) => el("p", "note", ...withCommands(rewordAdvice(warning)))),
    el("div", "tiles", ...tiles(status)),
    section("Losses", ...losses(status)),
    section("Stack quality", quality(status)),
    section("Pushes and scrapes", ...describePushes(status)),
    el(
      "div",
      "columns",
      section("Sampling", sampling(status)),
      section("Store", store(status)),
      status.shipping && section("Shipping", shipping(status.shipping)),
    ),
  ];
}

/**
 * @param {number} count
 * @param {string} unit In the plural.
 */
const amount = (count, unit) =>
  unit === "seconds" ? formatSeconds(count) : plural(count, unit.slice(0, -1));

/**
 * Losses add up only within a unit: one bucket holds many samples.
 * @param {Status} status
 */
function lostTile({ losses: lost, sampling: figures }) {
  /** @param {string} unit */
  const count = (unit) =>
    lost.reduce((sum, loss) => sum + (loss.unit === unit ? loss.count : 0), 0);
  const [first, ...others] = [...new Set(lost.map(({ unit }) => unit))].map((unit) =>
    amount(count(unit), unit),
  );
  if (!first) return ["Lost", "Nothing", `of ${plural(figures?.ticks ?? 0, "sample")}`];
  return ["Lost", first, others.length ? `and ${others.join(", ")}` : "see Losses"];
}

/** @param {Status} status */
function tiles(status) {
  const { overhead, settings, collecting, now, started } = status;
  return [
    [
      "Daemon",
      collecting ? "Sampling" : "Serving only",
      `up ${formatSeconds(Math.round(now - started)).replace(/\.\d+/, "")}, version ${status.version}`,
    ],
    ["CPU", formatShare(overhead.cpu_cores), "of one core"],
    ["Memory", formatBytes(overhead.memory_bytes), collecting ? "with the BPF maps" : "resident"],
    [
      "Store",
      formatBytes(status.store?.bytes ?? 0),
      `of at most ${formatBytes(settings.max_size)}`,
    ],
    lostTile(status),
  ].map(([title, figure, note]) =>
    el(
      "div",
      "card tile",
      el("h2", "quiet", title),
      el("strong", {}, figure),
      el("span", "quiet", note),
    ),
  );
}

/** @param {Status} status */
function quality({ executables = [], collecting }) {
  if (!executables.length)
    return el(
      "p",
      "quiet",
      collecting ? "No program has been sampled yet." : "This daemon does not sample.",
    );
  const headings = [
    "Program",
    numberHeading("Samples"),
    numberHeading("Whole", "Stacks that reach their root"),
    numberHeading("Named", "Frames that have a function's name"),
    "What would help",
  ];
  const rows = executables.toSorted((a, b) => b.samples - a.samples).map(executableRow);
  return scroller("Programs", "quality", table(headings, rows));
}

/** @param {Executable} executable */
function executableRow({ name, path, samples, whole, named, problems, runtime }) {
  /** @param {number} share */
  const grade = (share) =>
    numberCell(
      el(
        "span",
        `badge ${share >= GOOD_SHARE ? "good" : share >= POOR_SHARE ? "warn" : "bad"}`,
        formatShare(share),
      ),
    );
  const advice = problems.map(({ cause, share, remedy }) =>
    el("p", {}, el("span", "quiet", `${spaced(cause)}, ${formatShare(share)}: `), remedy),
  );
  if (runtime) advice.unshift(el("p", runtime.supported ? "quiet" : {}, runtime.note));
  return el(
    "tr",
    {},
    el("td", { class: "code", title: path }, name),
    numberCell(formatCount(samples)),
    grade(whole),
    runtime?.supported === false
      ? numberCell(el("span", "badge warn", "Native only"))
      : grade(named),
    el("td", {}, ...advice),
  );
}

/** @param {string} cause */
const spaced = (cause) => cause.replaceAll("_", " ");

/** @param {Status} status */
function losses({ losses: lost }) {
  if (!lost.length) return [el("p", "quiet", "Nothing has been lost since the daemon started.")];
  return lost.map(({ cause, count, unit, meaning, remedy }) =>
    el(
      "div",
      "loss",
      el("h3", {}, amount(count, unit), el("span", "quiet", ` · ${spaced(cause)}`)),
      el("p", {}, rewordAdvice(meaning)),
      el("p", {}, el("span", "quiet", "What to do: "), ...withCommands(rewordAdvice(remedy))),
    ),
  );
}

/** @param {Status} status */
function sampling({ collecting, settings, sampling: figures, offcpu, unwinding, symbols }) {
  if (!collecting) return el("p", "quiet", "Off: this daemon only serves and imports.");
  /**
   * @param {number} used
   * @param {number} budget
   */
  const within = (used, budget) => `${formatBytes(used)} of ${formatBytes(budget)}`;
  return facts([
    ["Rate", `${settings.frequency} Hz${figures ? ` on ${plural(figures.cpus, "CPU")}` : ""}`],
    ["Scope", settings.scope.join(", ") || "everything"],
    [
      "Labels",
      Object.entries(settings.labels)
        .map((pair) => pair.join("="))
        .join(", "),
    ],
    [
      "Off-CPU",
      offcpu ? `each wait over ${formatWeight(offcpu.threshold)}, by ${offcpu.hook}` : "off",
    ],
    figures && ["Kernel", figures.kernel],
    unwinding && ["Unwind tables", within(unwinding.table_bytes, unwinding.table_budget)],
    symbols && ["Symbols", within(symbols.bytes, symbols.budget)],
  ]);
}

/** @param {Status} status */
function store({ store: kept, settings, last_bucket_end: last, rollups_pending: pending }) {
  if (!kept) return el("p", "quiet", "This daemon has no store of its own.");
  return facts([
    [
      "Holds",
      kept.oldest && kept.newest
        ? formatSpan({ from: kept.oldest, to: kept.newest })
        : "nothing yet",
    ],
    ["Keeps", formatSeconds(settings.retention)],
    ["Bucket", formatSeconds(settings.bucket)],
    !!last && ["Last bucket", formatInstant(last)],
    ["Rollups due", formatCount(pending)],
    !!kept.error && ["Error", el("span", "bad", kept.error)],
  ]);
}

/** @param {NonNullable<Status["shipping"]>} status */
function shipping({ url, behind, lag, last_success: last, bytes, expiry_error: expiry }) {
  return facts([
    ["To", url],
    ["Waiting", behind ? `${plural(behind, "record")}, for ${formatSeconds(lag)}` : "nothing"],
    ["Last sent", last ? formatInstant(last) : "never"],
    ["Sent", `${formatBytes(bytes)} since the start`],
    !!expiry && ["Expiry", el("span", "bad", expiry)],
  ]);
}
