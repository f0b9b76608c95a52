// Instants in the browser's time zone. `now` always comes from the server, whose clock counts.

/** @import { Span } from "./types.js" */

const DAY = 86400;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];

/** @param {number} value */
const pad = (value) => String(value).padStart(2, "0");

/** @param {number} time */
export function formatDay(time) {
  const date = new Date(time * 1000);
  return `${MONTHS[date.getMonth()]} ${date.getDate()}`;
}

/**
 * @param {number} time
 * @param {boolean} seconds
 */
export function formatClock(time, seconds = true) {
  const date = new Date(time * 1000);
  const parts = [date.getHours(), date.getMinutes(), date.getSeconds()];
  return parts
    .slice(0, seconds ? 3 : 2)
    .map(pad)
    .join(":");
}

/** @param {number} time */
export const formatInstant = (time) => `${formatDay(time)}, ${formatClock(time)}`;

/** @param {Span} span */
export function formatSpan({ from, to }) {
  const sameDay = to - from < DAY && formatDay(from) === formatDay(to);
  return `${formatInstant(from)} – ${sameDay ? formatClock(to) : formatInstant(to)}`;
}

/**
 * As parseTyped() reads it back.
 * @param {number} time
 */
export function formatTyped(time) {
  const date = new Date(time * 1000);
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(pad).join("-");
  return `${day} ${formatClock(time)}`;
}

/**
 * The Unix seconds that an end of a window stands for; null if only the server can say.
 * @param {string} text
 */
export function absoluteTime(text) {
  if (!/^\d+(\.\d+)?$/.test(text)) return null;
  return Number(text) > 1e11 ? Number(text) / 1000 : Number(text);
}

/**
 * Turns a typed time into one that the API takes. `03:10` is the last 03:10 that has passed.
 * @param {string} typed
 * @param {number} now
 * @returns {string | null} Null if it is no time.
 */
export function parseTyped(typed, now) {
  const text = typed.trim();
  if (/^(now|(now-)?(\d+(\.\d+)?(ms|[smhdw]))+|\d{9,}(\.\d+)?)$/.test(text)) return text;
  if (/^\d{4}-\d\d-\d\d[T ][\d:.]+(Z|[+-]\d\d:\d\d)$/i.test(text)) {
    return Number.isNaN(Date.parse(text)) ? null : String(Date.parse(text) / 1000);
  }
  const parts =
    /^(?:(\d{4})-(\d\d)-(\d\d))?[T ]*(?:([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?)?$/.exec(text);
  if (!parts || !(parts[1] || parts[4])) return null;
  const [year, month, day, hour, minute, second] = parts.slice(1).map((part) => Number(part ?? 0));
  const date = parts[1] ? new Date(year, month - 1, day) : new Date(now * 1000);
  if (parts[1] && date.getMonth() !== month - 1) return null;
  date.setHours(hour, minute, second, 0);
  if (!parts[1] && date.getTime() > now * 1000) date.setDate(date.getDate() - 1);
  return String(date.getTime() / 1000);
}

/**
 * At most `count` round times within the span, with their labels.
 * @param {Span} span
 * @param {number} count
 */
export function timeTicks({ from, to }, count) {
  const least = (to - from) / count;
  const step = TICKS.find((tick) => tick >= least) ?? Math.ceil(least / DAY) * DAY;
  const zone = new Date(from * 1000).getTimezoneOffset() * 60;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time <= to; time += step) {
    const midnight = step >= DAY || formatClock(time) === "00:00:00";
    ticks.push({ time, label: midnight ? formatDay(time) : formatClock(time, step < 60) });
  }
  return ticks;
}
