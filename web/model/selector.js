// Prometheus selectors, as lists of matchers.

/** @typedef {{name: string, operator: string, value: string}} Matcher */

const MATCHER = /\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*(?:"((?:[^"\\]|\\.)*)"|([^",]*))\s*(?:,|$)/sy;

/** @type {Record<string, string>} */
const ESCAPES = { n: "\n", t: "\t", r: "\r", '"': '"', "\\": "\\" };

/**
 * Braces and quotes may be left out, as people do when they type one.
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
    const found = MATCHER.exec(inner);
    if (!found) return null;
    const quoted = found[3]?.replace(/\\(.)/gs, (whole, letter) => ESCAPES[letter] ?? whole);
    matchers.push({ name: found[1], operator: found[2], value: quoted ?? found[4].trim() });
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
