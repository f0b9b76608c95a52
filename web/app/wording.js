// The server words its advice for the API and the client. Here it is put in the page's terms.

/** The control that sets each parameter. */
const CONTROLS = new Map([
  ["match", "the label filter"],
  ["labels", "Service or Release"],
  ["from", "From"],
  ["to", "To"],
  ["base_from", "the From of Before"],
  ["base_to", "the To of Before"],
  ["base", "Before"],
  ["target", "After"],
  ["base_release", "Before"],
  ["target_release", "After"],
  ["base_work", "Requests before"],
  ["target_work", "Requests after"],
  ["focus", "Focus"],
  ["ignore", "Ignore"],
  ["hide", "Hide"],
  ["search", "the search"],
  ["group_by", "Group by"],
  ["kind", "Kind"],
  ["view", "Scale"],
  ["pid", "Process ids"],
  ["seconds", "Seconds"],
  ["frequency", "Samples a second"],
  ["unit", "Unit"],
  ["inverted", "Inverted"],
  ["time", "the time"],
]);

/** The daemon's own. Other flags belong to other programs, such as perf or node. */
const SETTINGS =
  "max-size|retention|frequency|bucket|cgroup|pid|no-collect|ship-to|(?:query|import)-memory|query-timeout";

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/give (another with|an? \w+ time, such as) time=now/, "tick “Store it as of now”"],
  [/give a window such as .*/, "choose a To that is later than From"],
  [/\(?base_work and target_work\)?/, "in the two Requests boxes"],
  [/give '(\w+)':/, "in '$1', choose"],
  [/'smolder releases' lists them.*/, "choose two from the lists"],
  [/`smolder status` shows them/, "Health shows them, under Scope"],
  [/GET \/api\/v1\/captures lists those/, "the list has those"],
  [/^\/api\/v1\/openapi\.json .*|^send 'Authorization.*/, ""],
  [new RegExp(`(?:the daemon's )?--(${SETTINGS})(?![\\w-])`), "the setting “$1”"],
];

/** @param {string} text */
const nameControls = (text) =>
  text
    .replace(/^bad '(\w+)':/, (all, name) => (CONTROLS.has(name) ? `Cannot use '${name}':` : all))
    .replace(/'(\w+)'/g, (all, name) => CONTROLS.get(name) ?? all);

/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * An error may quote what the user typed or named, so only its opening is reworded.
 * @param {string} text
 */
export function rewordError(text) {
  const [opening = ""] =
    /^bad '\w+':|^'\w+' \([^)]*\) is not before '\w+'|^'\w+_work' is/.exec(text) ?? [];
  return capital(nameControls(opening) + text.slice(opening.length));
}

/**
 * A hint or a warning. Commands for a shell stand between backticks, and stay as they are.
 * @param {string} text
 */
export function rewordAdvice(text) {
  if (/^did you mean/.test(text)) return capital(text);
  const reworded = PHRASES.reduce(
    (said, [phrase, instead]) =>
      said.replace(
        new RegExp(`(?<=^[^\`]*(?:\`[^\`]*\`[^\`]*)*)(?:${phrase.source})`, "g"),
        instead,
      ),
    text,
  );
  return capital(nameControls(reworded));
}
