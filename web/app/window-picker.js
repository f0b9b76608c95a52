// Choosing the window: presets, typed times, stepping, and the live mode.

import { absoluteTime, formatSpan, formatInstant, formatTyped, readSpan } from "../model/time.js";
import { keepsEnd, readWindow } from "../model/typed-window.js";
import { plural } from "../model/units.js";
import { button, el, field, fill, form, setPressed } from "../ui/dom.js";
import { openPopover, pointBelow } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { chooseWindow, refresh, reload, resolvedWindow, serverNow } from "./selection.js";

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
  const [start, end] = [absoluteTime(current.from), absoluteTime(current.to)];
  const followStart = () =>
    (to.value = start && end && keepsEnd(from.value, start, end) ? to.defaultValue : "");
  from.addEventListener("input", followStart);
  to.addEventListener("input", () => from.removeEventListener("input", followStart));
  const problem = el("div");
  const apply = () => {
    const window = readWindow(from.value, to.value, serverNow());
    if (typeof window !== "string") finish(window);
    else fill(problem, el("p", { class: "note bad", role: "alert" }, window));
  };
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const advice = `One time alone, such as 03:10, shows 5 minutes each side of it, and a date alone shows that day. Times are in ${zone}.`;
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
    const { from, to } = current();
    const held = to === "now" && readSpan(state.get("held"));
    fill(
      opener,
      describeWindow(from, to),
      held && el("span", "quiet", ` as of ${formatInstant(held.to)}`),
    );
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
 * While the view is live, refreshes as often as there can be news, and never over a request
 * that is still out.
 * @param {() => boolean} isLive
 * @param {() => number} bucketSeconds
 */
export function keepLive(isLive, bucketSeconds) {
  let last = performance.now();
  setInterval(() => {
    const span = state.flag("live") && resolvedWindow();
    const period = Math.max(bucketSeconds(), span ? (span.to - span.from) / 360 : 0);
    const busy = document.hidden || document.querySelector('[aria-busy="true"], dialog');
    if (!isLive() || busy || performance.now() - last < period * 1000) return;
    last = performance.now();
    reload();
  }, 500);
}
