// Zoom, search and tooltips for the SVG flame graph. All that it knows, it reads from the boxes.
/* global document, Element, addEventListener, innerHeight, scrollTo, scrollY */
"use strict";

/**
 * @typedef {object} Box
 * @property {Element} element
 * @property {string} name
 * @property {string} details
 * @property {number} start The weight to its left.
 * @property {number} weight
 * @property {Box | undefined} parent
 * @property {number} index
 * @property {number} end The index after its last descendant.
 * @property {boolean} shown
 */

const ROW_HEIGHT = 18;
const LEAST_SHOWN = 0.25; // pixels
const LEAST_LABELLED = 22;

const picture = document.documentElement;
const graph = /** @type {Element} */ (document.getElementById("boxes"));
const heading = /** @type {Element} */ (document.getElementById("heading"));

/** @param {string} tag @param {Element} parent @param {Record<string, string>} attributes */
function add(tag, parent, attributes) {
  const drawn = tag === "text" || tag === "foreignObject";
  const space = drawn ? picture.namespaceURI : "http://www.w3.org/1999/xhtml";
  const element = document.createElementNS(space, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return /** @type {HTMLElement} */ (parent.appendChild(element));
}

/** The boxes come depth first, so each one's parent is the last that was a row nearer the root. */
function readBoxes() {
  /** @type {Box[]} */ const all = [];
  /** @type {Box[]} */ const open = [];
  const next = [0];
  const rootY = Number(graph.children[0].getAttribute("y"));
  for (const element of [...graph.children]) {
    const depth = Math.abs(Number(element.getAttribute("y")) - rootY) / ROW_HEIGHT;
    const title = element.children[0];
    const [name, ...details] = String(title.textContent).split("\n");
    const weight = Number(element.getAttribute("data-w"));
    for (const closed of open.splice(depth)) closed.end = all.length;
    const box = {
      element,
      name,
      details: details.join("\n"),
      start: next[depth],
      weight,
      parent: open.at(-1),
      index: all.length,
      end: Infinity,
      shown: !element.hasAttribute("display"),
    };
    next[depth + 1] = next[depth];
    next[depth] += weight;
    title.remove();
    open.push(box);
    all.push(box);
  }
  return all;
}

const boxes = readBoxes();
const boxOf = new Map(boxes.map((box) => [box.element, box]));
// A picture of one subtree has its ancestors at full width, whatever they weigh.
const home = boxes[Number(graph.getAttribute("data-focus"))];
let zoomed = home;

const overlay = add("foreignObject", heading, { width: "100%", height: "100%" });
const controls = add("div", overlay, { id: "controls" });
const matched = add("output", controls, { id: "matched" });
const reset = add("button", controls, { id: "reset", hidden: "" });
const field = /** @type {HTMLInputElement} */ (
  add("input", controls, {
    id: "search",
    type: "search",
    placeholder: "Search (name or regex)",
    "aria-label": "Search",
  })
);
const tooltip = add("div", overlay, { id: "tooltip", hidden: "" });
reset.textContent = "Reset zoom";

/** @param {Box} box @param {number} start @param {number} share @param {number} width */
function place(box, start, share, width) {
  const { element } = box;
  const shown = share * width >= LEAST_SHOWN;
  if (shown !== box.shown) element.setAttribute("display", shown ? "inline" : "none");
  box.shown = shown;
  if (!shown) return;
  element.setAttribute("x", `${100 * start}%`);
  element.setAttribute("width", `${100 * share}%`);
  element.setAttribute("height", String(ROW_HEIGHT - 1));
  element.classList.toggle("ancestor", box.index < zoomed.index);
  const label = element.children[1];
  if (share * width < LEAST_LABELLED) label?.remove();
  else if (!label) add("text", element, { x: "4", y: "12.5" }).textContent = box.name;
}

/** @param {Box} target */
function zoom(target) {
  const width = picture.clientWidth;
  zoomed = target.index < home.index ? home : target;
  for (const box of boxes) {
    if (box.index <= zoomed.index) place(box, 0, box.end > zoomed.index ? 1 : 0, width);
    else if (box.index >= zoomed.end) place(box, 0, 0, width);
    else place(box, (box.start - zoomed.start) / zoomed.weight, box.weight / zoomed.weight, width);
  }
  reset.hidden = zoomed === home;
  search();
}

const WHOLE_NAME = /^\^(\\[\\^$.*+?()[\]{}|]|[^\\^$.*+?()[\]{}|])*\$$/;
/** As a regular expression, each of these would match far more than was meant. */
const SURELY_A_NAME = /^\[[^\]]*\](\+0x[0-9a-f]*)?$|\|$|\(\)/;

/**
 * The text is part of a name if any box has it, such as `operator()`, and else a regular expression.
 * Case counts only if a capital was typed, or in one whole name between ^ and $.
 */
function pattern() {
  const text = field.value.trim().replace(/(?<=.)_\[[kij]\]$/, "") || field.value;
  /** @param {string} letters */
  const flags = (letters) => (WHOLE_NAME.test(text) || /\p{Lu}/u.test(letters) ? "su" : "isu");
  const literal = new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), flags(text));
  if (SURELY_A_NAME.test(text) || boxes.some((box) => box.parent && literal.test(box.name)))
    return literal;
  try {
    const strict = text.replace(
      /\\([^a-zA-Z0-9])/gu,
      (_, sign) => `\\u{${sign.codePointAt(0).toString(16)}}`,
    );
    return new RegExp(strict, flags(text.replace(/\\[^P]/g, "")));
  } catch {
    return literal;
  }
}

/** @param {number} share */
function percent(share) {
  return `${Number((100 * share || 0).toPrecision(3))}%`;
}

/** A match beneath another match adds nothing, so each sample counts once. */
function search() {
  const wanted = field.value ? pattern() : null;
  let weight = 0;
  let inView = 0;
  let countedUntil = 0;
  for (const box of boxes) {
    const match = Boolean(box.parent && wanted?.test(box.name));
    box.element.classList.toggle("match", match);
    if (!match || box.index < countedUntil) continue;
    countedUntil = box.end;
    weight += box.weight;
    if (box.index < zoomed.end && box.end > zoomed.index)
      inView += Math.min(box.weight, zoomed.weight);
  }
  graph.classList.toggle("searching", Boolean(wanted));
  const least = graph.getAttribute("data-pruned") === "1" ? "at least " : "";
  const part = zoomed.parent ? `, ${percent(inView / zoomed.weight)} of the view` : "";
  matched.textContent = wanted && `${least}${percent(weight / boxes[0].weight)} matched${part}`;
}

/** @param {Event} event */
function boxAt(event) {
  const { target } = event;
  return target instanceof Element ? boxOf.get(target.closest("svg") ?? target) : undefined;
}

/** @param {MouseEvent} event */
function showTooltip(event) {
  const box = boxAt(event);
  tooltip.hidden = !box;
  if (!box) return;
  tooltip.replaceChildren();
  add("b", tooltip, {}).textContent = box.name;
  tooltip.append(box.details);
  const bottom = Math.min(innerHeight, picture.clientHeight);
  const below = event.clientY + 18 + tooltip.offsetHeight < bottom;
  const left = Math.min(event.clientX + 12, picture.clientWidth - tooltip.offsetWidth - 8);
  const top = below ? event.clientY + 18 : event.clientY - tooltip.offsetHeight - 10;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${Math.max(top, 0)}px`;
}

/** @param {KeyboardEvent} event */
function pressKey(event) {
  const find = event.key === "f" && (event.ctrlKey || event.metaKey);
  if (find || (event.key === "/" && event.target !== field)) {
    event.preventDefault();
    field.focus();
  } else if (event.key === "Escape") {
    const target = field.value ? zoomed : home;
    field.value = "";
    zoom(target);
  }
}

graph.addEventListener("click", (event) => zoom(boxAt(event) ?? zoomed));
reset.addEventListener("click", () => zoom(home));
field.addEventListener("input", search);
addEventListener("mousemove", showTooltip);
picture.addEventListener("mouseleave", () => (tooltip.hidden = true));
addEventListener("keydown", pressKey);
addEventListener("resize", () => zoom(zoomed));
addEventListener("scroll", () => heading.setAttribute("transform", `translate(0 ${scrollY})`));
zoom(home);
// A tall graph opens at its root.
if (Number(boxes[0].element.getAttribute("y")) > 0) scrollTo(0, picture.scrollHeight);
