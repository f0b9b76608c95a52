// Regular expressions that mean the same to the server and to the browser.

/** @import { Frame } from "./types.js" */

const ANY_CASE = "(?i)";

/** @param {string} text */
export const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** @param {string} name */
export const exactly = (name) => `^${escape(name)}$`;

/**
 * Throws for syntax that only PCRE2 knows, such as `[[:alpha:]]`, which the browser's lenient mode
 * would take to mean something else.
 * @param {string} pattern
 */
export function compile(pattern) {
  const anyCase = pattern.startsWith(ANY_CASE);
  // To PCRE2 a backslash makes any punctuation stand for itself. The strict mode needs its code.
  const strict = pattern
    .slice(anyCase ? ANY_CASE.length : 0)
    .replace(/\\([^a-zA-Z0-9])/gu, (_, sign) => `\\u{${sign.codePointAt(0).toString(16)}}`);
  return new RegExp(strict, anyCase ? "isu" : "su");
}

/** @param {string} pattern */
function isExpression(pattern) {
  try {
    return !!compile(pattern);
  } catch {
    return false;
  }
}

/** As a regular expression, each of these would match far more than was meant. */
const SURELY_A_NAME = /^\[[^\]]*\](\+0x[0-9a-f]*)?$|\|$|\(\)/;

/**
 * `names` are some that the server matched. It alone knows that a namesake's longer name still
 * stands for its function in a window where that has no namesake.
 * @typedef {{pattern: string, regex: boolean, names?: string[]}} Reading
 */

/**
 * The ways to read what was typed in the search box. The first that matches anything is meant:
 * `operator()` and `libc.so.6+0x1f0` are names before they are regular expressions.
 * Case counts only if a capital was typed, or in one whole name as exactly() writes it.
 * @param {string} typed
 * @returns {Reading[]}
 */
export function searchReadings(typed) {
  const text = typed.trim().replace(/(?<=.)_\[[kij]\]$/, "") || typed;
  if (describePattern(text) !== text) return [{ pattern: text, regex: true }];
  /** @param {string} letters */
  const prefix = (letters) => (/\p{Lu}/u.test(letters) ? "" : ANY_CASE);
  const literal = { pattern: prefix(text) + escape(text), regex: false };
  if (escape(text) === text || SURELY_A_NAME.test(text) || !isExpression(text)) return [literal];
  const pattern = text.startsWith(ANY_CASE) ? text : prefix(text.replace(/\\[^P]/g, "")) + text;
  return [literal, { pattern, regex: true }];
}

/**
 * The name that a pattern from exactly() stands for. Any other pattern is returned as it is.
 * @param {string} pattern
 */
export function describePattern(pattern) {
  const name = pattern.slice(1, -1).replace(/\\(.)/gs, "$1");
  return exactly(name) === pattern ? name : pattern;
}

/**
 * The parts of a pattern that joins several from exactly() with `|`.
 * @param {string} pattern
 */
export function alternativesOf(pattern) {
  const parts = pattern.split(/(?<=\$)\|(?=\^)/);
  return parts.every((part) => describePattern(part) !== part) ? parts : [pattern];
}

/**
 * @param {Frame[]} frames
 * @param {RegExp} expression
 */
export function matchingFrames(frames, expression) {
  return Uint8Array.from(frames, (frame) =>
    Number(expression.test(frame.name) || (!!frame.plain && expression.test(frame.plain))),
  );
}
