// What a reply says that it left out, to stand beside its figures.

import { formatInstant } from "../model/time.js";
import { formatCount, formatSeconds, plural } from "../model/units.js";
import { el } from "../ui/dom.js";

/** @import { Coverage, Header } from "../model/types.js" */

/**
 * The seconds between the first and the last sample in which the daemon was not sampling.
 * @param {Header} header
 * @param {Coverage} coverage
 */
function unsampled({ from, to }, { gaps, covered_seconds: covered }) {
  if (!covered || !from || !to) return 0;
  return gaps.reduce(
    (sum, gap) => sum + Math.max(0, Math.min(gap.to, to) - Math.max(gap.from, from)),
    0,
  );
}

/**
 * @param {Header} header
 * @returns {string[]}
 */
function omissionsOf(header) {
  const { coverage } = header;
  if (!coverage) return [];
  const lost = Object.values(coverage.lost).reduce((sum, count) => sum + count, 0);
  const missing = unsampled(header, coverage);
  const { folded_in_use: folded = [], evicted_until: evicted, paused_seconds: paused } = coverage;
  return [
    !!coverage.blur && coverage.blur,
    lost > 0 &&
      `${formatCount(lost)} ${lost === 1 ? "sample was" : "samples were"} lost; Health says why.`,
    missing >= 1 && `Nothing was sampled for ${formatSeconds(Math.round(missing))} of this window.`,
    !!paused &&
      `The collector was paused for ${formatSeconds(Math.round(paused))}. That time's samples are spread evenly over it.`,
    !!evicted &&
      `History before ${formatInstant(evicted)} was deleted early, because the store was full.`,
    coverage.thinned && "The stacks were thinned, so narrow frames are estimates.",
    folded.length > 0 &&
      `Some values of ${folded.join(" and ")} were folded together here, by a cap or with age, so a figure for one value may be too low.`,
    !!coverage.wrong_clocks &&
      `The clock is wrong on ${plural(coverage.wrong_clocks, "host")}, whose samples may be missing here; Fleet says which.`,
  ].filter((sentence) => sentence !== false);
}

/**
 * @param {Header} header
 * @param {string} [subject] Whose omissions they are, where there are several replies.
 */
export function omissionsNote(header, subject) {
  const sentences = omissionsOf(header);
  if (!sentences.length) return null;
  return el("p", "note omissions", !!subject && `${subject}: `, sentences.join(" "));
}
