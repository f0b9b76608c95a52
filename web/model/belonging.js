// Which choices belong to which. A zoom is a place in one graph, and a focus is a function of one
// service, so each would mislead if it stayed when the user moved on to another.

/** Whose stacks are shown. */
const SUBJECT = ["view", "match", "capture", "service", "by"];
const WINDOW = ["from", "to", "live"];
const SIDES = ["base", "target", "base_from", "base_to", "target_from", "target_to"];
/** Which of the subject's stacks are shown. */
const STACKS = [...SUBJECT, "moment", "part", "range", "thread", "focus", "ignore", "hide"];

/**
 * Each key on the left is dropped when a key on its right changes.
 * @type {[dependents: string[], owners: string[]][]}
 */
const BELONGINGS = [
  [["held"], WINDOW],
  [["held_sides"], [...SUBJECT, ...SIDES, "live"]],
  [["part", "focus", "ignore", "hide", "search", "function"], SUBJECT],
  [
    ["span", "range", "thread", "lanes"],
    ["capture", "moment", "show"],
  ],
  [["moment"], ["view", "from", "to"]],
  [["show"], ["view"]],
  [["service"], ["view", "match"]],
  [["base", "target"], SUBJECT],
  [
    ["base_work", "target_work"],
    [...SUBJECT, ...SIDES],
  ],
  [["hot"], [...STACKS, "kind", "group", "idle", "from", "to"]],
  [["zoom"], [...STACKS, ...SIDES, "group", "invert", "fold", "code", "interpreter"]],
  [["rows", "open_down", "open_up"], SUBJECT],
];

/**
 * @param {string[]} changed
 * @returns {string[]} The keys that must go.
 */
export function orphansOf(changed) {
  return BELONGINGS.flatMap(([dependents, owners]) =>
    owners.some((owner) => changed.includes(owner)) ? dependents : [],
  );
}
