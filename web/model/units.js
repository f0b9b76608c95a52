// Numbers as people read them.

/** @type {Record<string, number>} */
const NANOSECONDS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

/** @type {[string, number][]} */
const TIME_SCALES = [
  ["d", 86400e9],
  ["h", 3600e9],
  ["min", 60e9],
  ["s", 1e9],
  ["ms", 1e6],
  ["µs", 1e3],
  ["ns", 1],
];

/** @type {[string, number][]} */
const BYTE_SCALES = [
  ["TiB", 2 ** 40],
  ["GiB", 2 ** 30],
  ["MiB", 2 ** 20],
  ["KiB", 2 ** 10],
  ["B", 1],
];

const grouped = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/**
 * Three figures.
 * @param {number} value
 */
function rounded(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

/**
 * @param {number} value
 * @param {[string, number][]} scales
 */
function scaled(value, scales) {
  if (value === 0) return "0";
  // 90 s reads better than 1.50 min.
  const fits = (/** @type {[string, number]} */ [name, size]) =>
    Math.abs(value) >= size * (["d", "h", "min"].includes(name) ? 2 : 1);
  const [name, size] = scales.find(fits) ?? scales[scales.length - 1];
  return `${rounded(value / size)} ${name}`;
}

/** @param {number} value */
export const formatCount = (value) => grouped.format(value);

/** @param {number} bytes */
export const formatBytes = (bytes) => scaled(bytes, BYTE_SCALES).replace(/\.0+ /, " ");

/**
 * A length of time that is often round, such as a setting.
 * @param {number} seconds
 */
export const formatSeconds = (seconds) => scaled(seconds * 1e9, TIME_SCALES).replace(/\.0+ /, " ");

/**
 * @param {number} value
 * @param {string} unit
 */
export function formatWeight(value, unit = "ns") {
  if (Object.hasOwn(NANOSECONDS, unit)) return scaled(value * NANOSECONDS[unit], TIME_SCALES);
  if (unit === "bytes") return formatBytes(value);
  return unit === "count" ? formatCount(value) : `${formatCount(value)} ${unit}`;
}

/**
 * What a column of weights in this unit is headed.
 * @param {string} unit
 */
export function measureOf(unit) {
  if (Object.hasOwn(NANOSECONDS, unit)) return "Time";
  return unit.charAt(0).toUpperCase() + unit.slice(1);
}

/**
 * How a kind is shown over time. A level, such as a heap's size, is shown as it is, and anything
 * else for each second. CPU time in each second is a number of cores.
 * @param {import("./types.js").Header} header
 */
export function ratesOf({ unit, aggregation, rate }) {
  const isLevel = aggregation === "mean";
  const isTime = unit === "ns" && !isLevel;
  /** @param {number} value */
  const figure = (value) =>
    isTime || unit === "count" ? formatCores(value) : formatWeight(value, unit);
  const suffix = isTime ? ` ${rate ?? "s/s"}` : isLevel ? "" : "/s";
  return {
    /** @type {(weight: number, seconds: number) => number} */
    of: (weight, seconds) => (isLevel ? weight : weight / seconds / (isTime ? 1e9 : 1)),
    figure,
    /** @param {number} value */
    format: (value) => figure(value) + suffix,
    /** What the figures are, as in "Cost in cores". */
    words: isTime ? `in ${rate ?? "s/s"}` : isLevel ? "on average" : "each second",
    /** @param {number} least */
    roundStep(least) {
      const scale = unit === "bytes" ? 1024 ** Math.max(0, Math.floor(Math.log2(least) / 10)) : 1;
      return scale * roundStep(least / scale);
    },
  };
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole = 1) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent === 0 || Math.abs(percent - 100) < 1e-9) return `${Math.round(percent)}%`;
  if (percent > 99.9 && percent < 100) return "99.9%";
  if (percent < 0.01) return "<0.01%";
  return `${percent.toFixed(percent < 0.995 ? 2 : 1)}%`;
}

/** @param {number} change Relative: 0.2 is 20% more. */
export function formatChange(change) {
  if (change >= 9) return `×${formatCount(Math.round(1 + change))}`;
  const percent = Math.abs(change) * 100;
  return `${change < 0 ? "−" : "+"}${percent.toFixed(percent < 9.95 ? 1 : 0)}%`;
}

/** @param {number} cores */
export function formatCores(cores) {
  return cores === 0 || Math.abs(cores) >= 1 ? grouped.format(cores) : cores.toPrecision(2);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export const plural = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * The smallest of 1, 2, 5, 10, 20... at any scale that is at least `least`.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
}

/**
 * The time of one event, such as a call.
 * @param {number} time
 * @param {number | null | undefined} events
 */
export const formatEach = (time, events) => (events ? formatWeight(time / events) : "–");
