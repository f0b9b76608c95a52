// Choosing the window: presets, typed times, stepping, and the live mode.

import { absoluteTime, formatSpan, formatInstant, formatTyped, parseTyped } from "../model/time.js";
import { plural } from "../model/units.js";
import { button, el, field, fill, form, setPressed } from "../ui/dom.js";
import { openPopover, pointBelow } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { Selection, chooseWindow, refresh, serverNow } from "./selection.js";

const PRESETS = new Map([
  ["now-1m", "Last minute"],
  ["now-5m", "Last 5 minutes"],
  ["now-15m", "Last 15 minutes"],
  ["now-1h", "Last hour"],
  ["now-6h", "Last 6 hours"],
  ["now-24h", "Last 24 hours"],
  ["now-7d", "Last 7 days"],
  ["now-30d", "Last 30 days"],
]);

const BARE_TIME = /^\s*\d+:/;

/** How far a window reaches each way from one typed time, in seconds. */
const AROUND = 300;

/**
 * @param {string} from
 * @param {string} to
 */
export function describeWindow(from, to) {
  const [start, end] = [absoluteTime(from), absoluteTime(to)];
  if (start !== null && end !== null) return formatSpan({ from: start, to: end });
  const preset = to === "now" && (PRESETS.get(from) ?? describeRecent(from));
  return (
    preset ||
    `${start === null ? from : formatInstant(start)} – ${end === null ? to : formatInstant(end)}`
  );
}

/** @param {string} from */
function describeRecent(from) {
  const [, count, letter] = /^now-(\d+)([smhd])$/.exec(from) ?? [];
  const unit = ["second", "minute", "hour", "day"].find((name) => name[0] === letter);
  return unit && `Last ${plural(Number(count), unit)}`;
}

/** @param {string} text */
function asTyped(text) {
  const time = absoluteTime(text);
  return time === null ? text : formatTyped(time);
}

/**
 * @param {string} typedFrom
 * @param {string} typedTo
 * @returns {{from: string, to: string} | string} The window, or what is wrong.
 */
function readWindow(typedFrom, typedTo) {
  const from = parseTyped(typedFrom, serverNow());
  const to = typedTo.trim() ? parseTyped(typedTo, serverNow()) : "";
  if (from === null || to === null) {
    return `“${from === null ? typedFrom : typedTo}” is not a time. Write 03:10, 2026-03-14 03:10 or now-2h.`;
  }
  const [start, end] = [absoluteTime(from), absoluteTime(to)];
  if (!to)
    return start === null
      ? { from, to: "now" }
      : { from: String(start - AROUND), to: String(start + AROUND) };
  if (start === null || end === null || start < end) return { from, to };
  // A bare end that is still to come today was read as yesterday's.
  if (BARE_TIME.test(typedTo) && end + 86400 > start) return { from, to: String(end + 86400) };
  return "The window must end after it starts.";
}

/**
 * @param {Element} opener
 * @param {{from: string, to: string}} current
 * @param {(window: {from: string, to: string}) => void} choose
 */
export function pickWindow(opener, current, choose) {
  /** @param {{from: string, to: string}} window */
  const finish = (window) => {
    box.hidePopover();
    choose(window);
  };
  const from = el("input", { value: asTyped(current.from), required: true });
  const to = el("input", {
    value: current.to === "now" ? "" : asTyped(current.to),
    placeholder: "Optional",
  });
  // A bare time typed over the start means "around then", unless the end was typed too.
  const followStart = () => (to.value = BARE_TIME.test(from.value) ? "" : to.defaultValue);
  from.addEventListener("input", followStart);
  to.addEventListener("input", () => from.removeEventListener("input", followStart));
  const problem = el("div");
  const apply = () => {
    const window = readWindow(from.value, to.value);
    if (typeof window !== "string") finish(window);
    else fill(problem, el("p", { class: "note bad", role: "alert" }, window));
  };
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const advice = `One time alone, such as 03:10, shows 5 minutes each side of it. Times are in ${zone}.`;
  const typed = form(
    "stack",
    apply,
    field("From", from),
    field("To", to),
    el("p", "quiet", advice),
    problem,
    el("button", "primary", "Apply"),
  );
  const presets = [...PRESETS].map(([value, label]) =>
    button(label, () => finish({ from: value, to: "now" })),
  );
  const box = openPopover(
    pointBelow(opener),
    "Choose a window",
    el("div", "window-picker", el("div", "menu", ...presets), typed),
  );
  from.focus();
  from.select();
}

/** The window as the server last resolved it. */
function resolvedWindow() {
  const { from, to } = new Selection().params;
  const [start, end] = [absoluteTime(String(from)), absoluteTime(String(to))];
  return start === null || end === null ? null : { from: start, to: end };
}

/**
 * @param {number} before How far each end moves, in lengths of the window.
 * @param {number} after
 */
function moveWindow(before, after) {
  const span = resolvedWindow();
  if (!span) return;
  const length = span.to - span.from;
  const overshoot = Math.max(0, span.to + after * length - serverNow());
  chooseWindow({
    from: span.from + before * length - overshoot,
    to: span.to + after * length - overshoot,
  });
}

function toggleLive() {
  const span = resolvedWindow();
  const sliding = state.get("to") === "now" || !span;
  const window = sliding
    ? null
    : { from: `now-${Math.max(60, Math.round(span.to - span.from))}s`, to: "now" };
  state.set({ live: !state.flag("live"), ...window });
  if (state.flag("live")) refresh();
}

export function windowControls() {
  const current = () => ({ from: state.get("from"), to: state.get("to") });
  /** @param {{from: string, to: string}} window */
  const choose = (window) => {
    const unchanged = window.from === state.get("from") && window.to === state.get("to");
    state.set({ ...window, live: window.to === "now" && state.flag("live") });
    if (unchanged) refresh();
  };
  const opener = button("", () => pickWindow(opener, current(), choose), {
    class: "window",
    "data-key": "Window",
    title: "Choose a window",
  });
  const live = button("Live", toggleLive, {
    class: "live-switch",
    title: "Follow new data as it arrives",
  });
  const show = () => {
    opener.textContent = describeWindow(state.get("from"), state.get("to"));
    setPressed(live, state.flag("live"));
  };
  show();
  state.watch(show);
  /**
   * @param {string} sign
   * @param {string} label
   * @param {() => void} act
   */
  const small = (sign, label, act) =>
    button(sign, act, { "aria-label": label, title: label, "data-key": label });
  const group = el(
    "div",
    "joined",
    small("‹", "Earlier", () => moveWindow(-0.5, -0.5)),
    opener,
    small("›", "Later", () => moveWindow(0.5, 0.5)),
    small("−", "Widen the window", () => moveWindow(-0.5, 0.5)),
    small("↻", "Refresh", refresh),
  );
  return el("div", "row tight", group, live);
}

/**
 * While the live mode is on, refreshes as often as there can be news, and never over a request
 * that is still out.
 * @param {() => number} bucketSeconds
 */
export function keepLive(bucketSeconds) {
  let last = performance.now();
  setInterval(() => {
    const span = resolvedWindow();
    const period = Math.max(bucketSeconds(), span ? (span.to - span.from) / 360 : 0);
    const busy = document.hidden || document.querySelector('[aria-busy="true"], dialog');
    if (!state.flag("live") || busy || performance.now() - last < period * 1000) return;
    last = performance.now();
    refresh();
  }, 500);
}
