// The window that someone means by what they typed in From and To, in the browser's time zone.

import { MONTHS, absoluteTime } from "./time.js";

/**
 * What one box holds: a time that stands alone, or a day, a time of day, or both.
 * @typedef {{text?: string, day?: Date, clock?: number[]}} Typed
 */

/** How far a window reaches each way from one typed time, in seconds. */
const AROUND = 300;
/** From 22:00 to 06:00 is a night. From 09:00 to 08:50 is a slip. */
const LONGEST_NIGHT = 12 * 3600;

const RELATIVE = /^(now|(now-)?(\d+(\.\d+)?(ms|[smhdw]))+)$/;
const UNIX = /^\d{9,}(\.\d+)?$/;
const WITH_ZONE = /^\d{4}-\d\d-\d\d[t ][\d:.]+(z|[+-]\d\d:\d\d)$/;
const DAY =
  /^(?:(\d{4})[-/](\d\d?)[-/](\d\d?)|([a-z]{3})[a-z]* (\d\d?)\b(?:,? (\d{4}))?|today|yesterday)/;
const CLOCK = /^([01]?\d|2[0-3])(?::([0-5]\d)(?::([0-5]\d))?|(?= ?[ap]m))(?: ?([ap])m)?$/;

/**
 * @param {Date} day
 * @param {number[]} clock
 * @param {number} later Days. Some are not 24 hours long.
 */
function timeOn(day, [hour, minute, second] = [0, 0, 0], later = 0) {
  const date = new Date(
    day.getFullYear(),
    day.getMonth(),
    day.getDate() + later,
    hour,
    minute,
    second,
  );
  return date.getTime() / 1000;
}

/**
 * @param {RegExpExecArray} found By DAY.
 * @param {Date} today
 */
function readDay([word, year, month, day, monthName, namedDay, namedYear], today) {
  if (!year && !monthName)
    return new Date(timeOn(today, [0, 0, 0], word === "today" ? 0 : -1) * 1000);
  const index = year
    ? Number(month) - 1
    : MONTHS.findIndex((name) => name.toLowerCase() === monthName);
  const date = new Date(
    Number(year ?? namedYear ?? today.getFullYear()),
    index,
    Number(day ?? namedDay),
  );
  if (!year && !namedYear && date > today) date.setFullYear(today.getFullYear() - 1);
  return date.getMonth() === index ? date : null;
}

/** @param {string} text */
function readClock(text) {
  const [, hour, minute = 0, second = 0, half] = CLOCK.exec(text) ?? [];
  if (!hour || (half && Number(hour) > 12)) return null;
  return [half ? (Number(hour) % 12) + (half === "p" ? 12 : 0) : hour, minute, second].map(Number);
}

/**
 * @param {string} typed
 * @param {number} now
 * @returns {Typed | null} Null if it is no time.
 */
function readTyped(typed, now) {
  const text = typed.trim().toLowerCase().replace(/\s+/g, " ");
  const relative = text.replace(/ ago$/, "").replaceAll(" ", "");
  if (RELATIVE.test(relative) || UNIX.test(text)) return { text: relative };
  if (WITH_ZONE.test(text)) {
    const time = Date.parse(text.toUpperCase());
    return Number.isNaN(time) ? null : { text: String(time / 1000) };
  }
  const found = DAY.exec(text);
  const day = found ? readDay(found, new Date(now * 1000)) : undefined;
  const rest = text.slice(found?.[0].length).replace(/^[t, ]+/, "");
  const clock = rest || !found ? readClock(rest) : undefined;
  return day === null || clock === null ? null : { day, clock };
}

/**
 * A time of day with no date is on the day of the window's other end, or across the nearest midnight.
 * @param {number[]} clock
 * @param {number} other
 * @param {number} direction 1 for the window's end, and -1 for its start.
 */
function beside(clock, other, direction) {
  const day = new Date(other * 1000);
  const across = timeOn(day, clock, direction);
  return Math.abs(across - other) <= LONGEST_NIGHT ? across : timeOn(day, clock);
}

/**
 * The last time that the clock showed this.
 * @param {number[]} clock
 * @param {number} now
 */
function lastAt(clock, now) {
  const today = new Date(now * 1000);
  return timeOn(today, clock, timeOn(today, clock) > now ? -1 : 0);
}

/**
 * An end that needs nothing of the other. A date alone is all of that day.
 * @param {Typed} typed
 * @param {boolean} isEnd
 */
const standing = ({ text, day, clock }, isEnd) =>
  text ?? (day && String(timeOn(day, clock, isEnd && !clock ? 1 : 0)));

/**
 * @param {Typed} from
 * @param {number} now
 */
function fromAlone(from, now) {
  const start = standing(from, false) ?? String(lastAt(from.clock ?? [], now));
  const time = absoluteTime(start);
  if (time === null) return { from: start, to: "now" };
  if (from.day && !from.clock) return { from: start, to: standing(from, true) ?? "" };
  return { from: String(time - AROUND), to: String(time + AROUND) };
}

/**
 * @param {Typed} from
 * @param {Typed} to
 * @param {number} now
 */
function between(from, to, now) {
  const end = standing(to, true);
  const endTime = to.clock || !to.day ? absoluteTime(end ?? "") : timeOn(to.day, [23, 59, 59]);
  const start =
    standing(from, false) ??
    String(
      endTime === null ? lastAt(from.clock ?? [], now) : beside(from.clock ?? [], endTime, -1),
    );
  const startTime = absoluteTime(start);
  return {
    from: start,
    to:
      end ??
      String(
        startTime === null ? lastAt(to.clock ?? [], now) : beside(to.clock ?? [], startTime, 1),
      ),
  };
}

/**
 * @param {string} typedFrom
 * @param {string} typedTo May be empty.
 * @param {number} now
 * @returns {{from: string, to: string} | string} The window as the API takes it, or what is wrong.
 */
export function readWindow(typedFrom, typedTo, now) {
  const from = readTyped(typedFrom, now);
  const to = typedTo.trim() ? readTyped(typedTo, now) : undefined;
  if (from === null || to === null)
    return `“${from ? typedTo : typedFrom}” is not a time. Write 03:10, 2026-03-14 03:10 or now-2h.`;
  const window = to ? between(from, to, now) : fromAlone(from, now);
  const [start, end] = [window.from, window.to].map((text) =>
    text === "now" ? now : absoluteTime(text),
  );
  return start !== null && end !== null && start >= end ? "To must be later than From." : window;
}

/**
 * Whether a To that was left as it stood still goes with a From that was typed over: it does while
 * From names an earlier time of the same day.
 * @param {string} typedFrom
 * @param {number} oldFrom
 * @param {number} oldTo
 */
export function keepsEnd(typedFrom, oldFrom, oldTo) {
  const { day, clock } = readTyped(typedFrom, oldTo) ?? {};
  return (
    !!day &&
    !!clock &&
    timeOn(day) === timeOn(new Date(oldFrom * 1000)) &&
    timeOn(day, clock) < oldTo
  );
}
