// Instants in the browser's time zone. `now` always comes from the server, whose clock counts.

/** @import { Span } from "./types.js" */

const DAY = 86400;
export const MONTHS = [
  "Jan",
  "Feb",
  "Mar",
  "Apr",
  "May",
  "Jun",
  "Jul",
  "Aug",
  "Sep",
  "Oct",
  "Nov",
  "Dec",
];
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

/** A shorter span, in seconds, keeps its milliseconds. */
export const BRIEF = 10;

/** @param {number} time */
function formatPrecisely(time) {
  const milliseconds = Math.round(time * 1000);
  return `${formatClock(Math.floor(milliseconds / 1000))}.${String(milliseconds % 1000).padStart(3, "0")}`;
}

/** @param {Span} span */
export function formatSpan({ from, to }) {
  if (to - from < BRIEF && [from, to].some((time) => Math.round(time * 1000) % 1000))
    return `${formatDay(from)}, ${formatPrecisely(from)} – ${formatPrecisely(to)}`;
  const sameDay = to - from < DAY && formatDay(from) === formatDay(to);
  return `${formatInstant(from)} – ${sameDay ? formatClock(to) : formatInstant(to)}`;
}

/**
 * As readWindow() reads it back.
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
 * A span as the URL holds it.
 * @param {Span} span
 */
export const writeSpan = ({ from, to }) => `${from}-${to}`;

/** @param {string} text */
export function readSpan(text) {
  const [from, to] = text.split("-").map(Number);
  return from < to ? { from, to } : null;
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
