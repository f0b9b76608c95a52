// Regular expressions that mean the same to the server and to the browser.

/** @import { Frame } from "./types.js" */

const ANY_CASE = "(?i)";

/** @param {string} text */
export const escape = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** @param {string} name */
export const exactly = (name) => `^${escape(name)}$`;

/** @param {string} pattern */
export function compile(pattern) {
  return pattern.startsWith(ANY_CASE)
    ? new RegExp(pattern.slice(ANY_CASE.length), "i")
    : new RegExp(pattern);
}

/**
 * What was typed in the search box, as a pattern. Case counts only if it has a capital, and text
 * that is no regular expression, such as `operator(`, is looked for as it is.
 * @param {string} typed
 */
export function searchPattern(typed) {
  const prefix = /[A-Z]/.test(typed) || typed.startsWith(ANY_CASE) ? "" : ANY_CASE;
  try {
    compile(typed);
    return { pattern: prefix + typed, literal: false };
  } catch {
    return { pattern: prefix + escape(typed), literal: true };
  }
}

/**
 * @param {Frame[]} frames
 * @param {RegExp} expression
 */
export function matchingFrames(frames, expression) {
  return Uint8Array.from(frames, (frame) => Number(expression.test(frame.name)));
}
