// Finding a profile's source file among those that the user has picked, and choosing its lines to show.
// cli/checkout.c chooses in the same way, and tests/cases/source-files.json holds both to the same answers.

/** The lines that are shown on each side of one with time. */
const CONTEXT = 4;

/**
 * How many parts two paths share at their ends.
 * @param {string} a
 * @param {string} b
 */
function sharedParts(a, b) {
  const [ours, theirs] = [a, b].map((path) => path.split("/").reverse());
  const differs = ours.findIndex((part, i) => part !== theirs[i]);
  return differs < 0 ? ours.length : differs;
}

/**
 * 0 for another file. One name alone is no proof, unless either path says no more than that:
 * users/views.py is not orders/views.py.
 * @param {string} local
 * @param {{file: string, path: string}} wanted
 */
function likeness(local, { file, path }) {
  const shared = Math.max(sharedParts(local, file), sharedParts(local, path));
  const parts = local.split("/").length;
  if (shared < Math.min(parts, path.split("/").length, 2)) return 0;
  return 2 * shared + Number(shared === parts);
}

/**
 * The paths that are most like a profile's file. More than one means that it cannot be told.
 * @param {string[]} locals
 * @param {{file: string, path: string}} wanted
 */
export function closestPaths(locals, wanted) {
  const scores = locals.map((local) => likeness(local, wanted));
  const most = scores.reduce((best, score) => Math.max(best, score), 1);
  return locals.filter((_, i) => scores[i] === most);
}

/**
 * The numbers of the lines to show, in order.
 * @param {number[]} sampled
 * @param {number | undefined} start Where the function begins.
 * @param {number} length Of the file.
 */
export function linesAround(sampled, start, length) {
  const shown = new Set(sampled);
  if (start && start < sampled[0] && start <= length) shown.add(start);
  const first = start && shown.has(start) ? Math.min(start, sampled[0]) : 1;
  for (const middle of [...shown]) {
    const last = Math.min(middle + CONTEXT, length);
    for (let line = Math.max(middle - CONTEXT, first); line <= last; line++) shown.add(line);
  }
  return [...shown].sort((a, b) => a - b);
}
