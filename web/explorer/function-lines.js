// The time on each line of a function, beside its source if the user has picked the files.
// Those are read in the browser, and never sent anywhere.

import { closestPaths, linesAround } from "../model/source-files.js";
import { formatWeight, measureOf, plural } from "../model/units.js";
import { button, el, fill } from "../ui/dom.js";
import { scroller } from "../ui/scroll.js";
import { costCells, numberCell, numberHeading, table } from "../ui/table.js";

/** @import { Build, FunctionReply, Line } from "../model/types.js" */
/** @import { Child } from "../ui/dom.js" */

/** @typedef {{total: number, unit: string}} Whole */

/**
 * By their paths within the folder that was picked. They last until the page is closed.
 * @type {Map<string, File>}
 */
const picked = new Map();

const JVM_SOURCE = /\.(java|kt|scala|clj|groovy)$/;
const JVM_DOUBT =
  "The JVM keeps lines only at calls and safepoints, so a loop's time may show on its first line. " +
  "They are exact if it runs with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.";

export class FunctionLines {
  element = el("div", "stack lines");
  #pickers = el(
    "div",
    "row tight",
    this.#picker("Open source files", { multiple: true }),
    this.#picker("Open a checkout", { webkitdirectory: true }),
    el("span", "quiet", "They stay in your browser."),
  );
  /** @type {FunctionReply | null} */
  #reply = null;

  /**
   * @param {string} label
   * @param {Record<string, boolean>} attributes
   */
  #picker(label, attributes) {
    const input = el("input", { type: "file", hidden: true, "aria-label": label, ...attributes });
    input.addEventListener("change", () => {
      if (attributes.webkitdirectory) picked.clear();
      for (const file of input.files ?? []) {
        const path = file.webkitRelativePath.replace(/^[^/]*\//, "") || file.name;
        if (!/(^|\/)\.[^/]*\//.test(path)) picked.set(path, file);
      }
      input.value = "";
      if (this.#reply) this.show(this.#reply);
    });
    return el(
      "span",
      {},
      button(label, () => input.click()),
      input,
    );
  }

  /** @param {FunctionReply} reply */
  async show(reply) {
    const { lines = [], releases = [], function: row, unit } = reply;
    const whole = { total: reply.lines_total ?? 0, unit };
    const files = [...new Set(lines.map(({ file }) => file))];
    const start = files.length === 1 ? row?.line : undefined;
    this.#reply = reply;
    this.element.ariaBusy = "true";
    const listings = await Promise.all(
      files.map((one) =>
        listing(
          lines.filter(({ file }) => file === one),
          start,
          whole,
        ),
      ),
    );
    if (reply !== this.#reply) return;
    const notes = releaseNotes(releases, unit);
    const doubt = files.some((file) => JVM_SOURCE.test(file)) && el("p", "note", JVM_DOUBT);
    this.element.ariaBusy = null;
    this.element.hidden = !lines.length;
    fill(this.element, ...listings.flat(), ...notes, doubt, this.#pickers);
  }
}

/**
 * @param {Build[]} builds
 * @param {string} unit
 */
function releaseNotes(builds, unit) {
  const shown = builds.filter(({ lines, release }) => lines !== false && release);
  const names = shown.map(
    ({ service, release }) => `${service || "the service"}, release ${release}`,
  );
  const choice =
    shown.length > 1 && shown[0].lines === undefined ? "the first of these that ran it: " : "";
  const left = builds.filter(({ lines }) => lines === false);
  const older = left
    .filter(({ release }) => release)
    .map(({ release, total = 0 }) => `${release} (${formatWeight(total, unit)})`);
  const unknown = left.reduce((sum, { release, total = 0 }) => sum + (release ? 0 : total), 0);
  return [
    shown.length > 0 && el("p", "quiet", `The lines are those of ${choice}${names.join("; ")}.`),
    older.length > 0 &&
      el(
        "p",
        "note",
        `The lines and their shares leave out older releases: ${older.join(", ")}. Filter by release to see one's own.`,
      ),
    unknown > 0 &&
      el(
        "p",
        "quiet",
        `The lines and their shares leave out ${formatWeight(unknown, unit)} whose release is not known, as in an interpreter's first second.`,
      ),
  ];
}

/**
 * @param {Line} wanted
 * @returns {Promise<{text: string[] | null, note: string | false}>}
 */
async function readSource(wanted) {
  const [path, rival] = closestPaths([...picked.keys()], wanted);
  if (!path) return { text: null, note: picked.size > 0 && `You have not opened ${wanted.path}.` };
  if (rival) return { text: null, note: `It could be ${path} or ${rival}. Open the one file.` };
  const text = await picked
    .get(path)
    ?.text()
    .catch(() => undefined);
  if (text === undefined || text.includes("\0"))
    return { text: null, note: `${path} has changed, or is not UTF-8 text. Open it again.` };
  return {
    text: text.replace(/(\r\n|\r|\n)$/, "").split(/\r\n|\r|\n/),
    note: `This is your ${path}. If it has changed since the profiled release, the times are beside the wrong lines.`,
  };
}

/**
 * @param {Line[]} lines All of one file, in order.
 * @param {number | undefined} start
 * @param {Whole} whole
 * @returns {Promise<Child[]>}
 */
async function listing(lines, start, whole) {
  const { text, note } = await readSource(lines[0]);
  const byNumber = new Map(lines.map((line) => [line.line, line]));
  const sampled = [...byNumber.keys()];
  const numbers = text ? linesAround(sampled, start, text.length) : sampled;
  // A long path would push the line's number out of view.
  const ending = lines[0].path.replace(/^.+(?=(?:\/[^/]+){2}$)/, "…");
  const rows = numbers.map((number, i) => {
    const line = byNumber.get(number);
    const label = text ? String(number) : `${ending}:${number}`;
    const place = line?.url
      ? el("a", { href: line.url, target: "_blank", rel: "noreferrer" }, label)
      : label;
    const source = text && el("span", "quiet line-number", place);
    return el(
      "tr",
      text && i > 0 && number > numbers[i - 1] + 1 ? "after-gap" : "",
      numberCell(!!line?.self && formatWeight(line.self, whole.unit)),
      ...(line ? costCells(line.total, whole) : [numberCell(), numberCell()]),
      el("td", "code", source ?? place, text?.[number - 1]),
    );
  });
  const headings = [
    numberHeading("Self", "On the line itself"),
    numberHeading(measureOf(whole.unit), "On the line and in what it calls"),
    numberHeading("Share", "Of this function's total in the release that the lines are of"),
    "Line",
  ];
  const box = scroller(`Lines of ${lines[0].path}`, "", table(headings, rows));
  const short = text && Math.max(...sampled) > text.length;
  return [
    box,
    short
      ? el(
          "p",
          "note bad",
          `This is not the source that ran: it has ${plural(text.length, "line")}.`,
        )
      : note && el("p", "note", note),
  ];
}
