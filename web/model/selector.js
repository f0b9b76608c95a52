// Prometheus selectors, as lists of matchers.
// lib/query/selector.c is its twin, and tests/cases/selectors.json holds both to the same answers.

/** @typedef {{name: string, operator: string, value: string}} Matcher */

/** A value in double, single, back or typographic quotes, or in none. */
const VALUE =
  /"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`|[“‘]([^”’]*)[”’]|((?!['`“‘\s])[^",]*|)/s;
const MATCHER = new RegExp(
  `\\s*([a-zA-Z_]\\w*)\\s*(=~|!~|!=|==?)\\s*(?:${VALUE.source})\\s*(?:,|$)`,
  "sy",
);

/** @type {Record<string, string>} */
const ESCAPES = { n: "\n", t: "\t", r: "\r", '"': '"', "'": "'", "\\": "\\" };

/** @param {string} text */
function unescape(text) {
  return text.replace(/(?:\\x\p{AHex}{2})+|\\u\p{AHex}{4}|\\U\p{AHex}{8}|\\./gsu, (whole) => {
    if (whole.length < 4) return ESCAPES[whole[1]] ?? whole;
    if (whole[1] !== "x") return String.fromCodePoint(parseInt(whole.slice(2), 16));
    return decodeURIComponent(whole.replaceAll("\\x", "%"));
  });
}

/**
 * Reads what the server does. Braces and quotes may also be left out, as people do when they type.
 * @param {string} text
 * @returns {Matcher[] | null} Null if it is no selector.
 */
export function parseSelector(text) {
  const inner = text
    .trim()
    .replace(/^\{(.*)\}$/s, "$1")
    .trim();
  const matchers = [];
  for (MATCHER.lastIndex = 0; MATCHER.lastIndex < inner.length;) {
    const [, name, sign, double, single, back, curly, bare] = MATCHER.exec(inner) ?? [];
    if (!name) return null;
    try {
      const value = back ?? curly ?? bare?.trim() ?? unescape(double ?? single);
      matchers.push({ name, operator: sign === "==" ? "=" : sign, value });
    } catch {
      return null;
    }
  }
  return matchers;
}

/** @param {Matcher} matcher */
export function formatMatcher({ name, operator, value }) {
  return `${name}${operator}"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** @param {Matcher[]} matchers */
export function formatSelector(matchers) {
  return matchers.length ? `{${matchers.map(formatMatcher).join(",")}}` : "";
}

/**
 * Narrows a selector. An equality takes the place of what was said of that label before.
 * @param {string} selector One that cannot be read is returned as it is, for the server to explain.
 * @param {Matcher[]} added
 */
export function narrow(selector, added) {
  const known = parseSelector(selector);
  if (!known) return selector;
  /** @param {Matcher} old */
  const replaced = (old) =>
    added.some((matcher) =>
      matcher.operator === "="
        ? matcher.name === old.name
        : formatMatcher(matcher) === formatMatcher(old),
    );
  return formatSelector([...known.filter((old) => !replaced(old)), ...added]);
}

/**
 * @param {Record<string, string>} labels
 * @returns {Matcher[]}
 */
export function equalities(labels) {
  return Object.entries(labels).map(([name, value]) => ({ name, operator: "=", value }));
}

/**
 * The one value to which a selector holds a label, if it does.
 * @param {string} selector
 * @param {string} label
 */
export function fixedValue(selector, label) {
  return parseSelector(selector)?.find(({ name, operator }) => name === label && operator === "=")
    ?.value;
}
