// A canvas that stays sharp and in the theme's colours, and the text drawn on it.

import { el } from "../ui/dom.js";
import { ink, onThemeChange } from "../ui/theme.js";
import { isDeep } from "./colours.js";

/** The height of one frame. */
export const ROW = 19;

/** The packages before a class and its method, which go first when a name does not fit. */
const QUALIFIERS = /^(?:[\w./-]+(?=\/\D)|(?:[a-z]\w*\.){2,}(?=[A-Z])|(?:\w+::)+(?=\w+::[\w~]))/;

export class Surface {
  canvas = el("canvas");
  context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  width = 0;
  height = 0;

  /**
   * @param {HTMLElement} box The element whose content the canvas fills.
   * @param {() => void} redraw
   */
  constructor(box, redraw) {
    this.box = box;
    onThemeChange(redraw);
    // Drawing may resize the box, which an observer must not do from within its own call.
    new ResizeObserver(() => {
      if (box.clientWidth !== this.width || box.clientHeight !== this.height)
        requestAnimationFrame(redraw);
    }).observe(box);
  }

  /** Fits the canvas to its box, and clears it. False if it is not in view. */
  begin() {
    const { canvas, context } = this;
    this.width = this.box.clientWidth;
    this.height = this.box.clientHeight;
    if (!this.width || !this.height) return false;
    const [width, height] = [this.width, this.height].map((size) =>
      Math.round(size * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      canvas.style.height = `${this.height}px`;
    }
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.fillStyle = ink().card;
    context.fillRect(0, 0, this.width, this.height);
    context.font = `12px ${ink().font}`;
    context.textBaseline = "middle";
    context.textAlign = "left";
    return true;
  }

  /** @param {MouseEvent} event */
  locate(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  /**
   * The reverse of locate().
   * @param {number} x
   * @param {number} y
   */
  inWindow(x, y) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: left + x, y: top + y };
  }

  /**
   * One frame: a box on whole pixels, with as much of its name as fits.
   * @param {number} left
   * @param {number} right
   * @param {number} y
   * @param {string} colour
   * @param {string} name
   * @param {boolean} faded
   */
  frame(left, right, y, colour, name, faded = false) {
    const { context } = this;
    const x = Math.round(left);
    const width = Math.max(1, Math.round(right) - x);
    if (faded) context.globalAlpha = 0.36;
    context.fillStyle = colour;
    context.fillRect(x, y, width > 2 ? width - 1 : width, ROW - 1);
    if (faded) context.globalAlpha = 1;
    if (width < 34) return;
    const light = ink().dark && (faded || isDeep(colour));
    context.fillStyle = light ? "#dedbd6" : faded ? ink().quiet : "#1f160e";
    const cut = this.fit(name, width - 8);
    const label = cut === name ? name : this.fit(name.replace(QUALIFIERS, "…"), width - 8);
    context.fillText(label, x + 4, y + ROW / 2);
  }

  /**
   * Cuts text to a width in the default font. Adding up known letters is much quicker than
   * measuring each name.
   * @param {string} text
   * @param {number} width
   */
  fit(text, width) {
    const room = width - this.#letterWidth("…");
    let [used, length, cut] = [0, 0, 0];
    for (const letter of text) {
      used += this.#letterWidth(letter);
      if (used > width) return `${text.slice(0, cut)}…`;
      length += letter.length;
      if (used <= room) cut = length;
    }
    return text;
  }

  /** @type {Map<string, number>} */
  #letters = new Map();

  /** @param {string} letter */
  #letterWidth(letter) {
    let width = this.#letters.get(letter);
    if (width === undefined)
      this.#letters.set(letter, (width = this.context.measureText(letter).width));
    return width;
  }
}

/**
 * Reports a drag with the main button; a press that hardly moves is a click.
 * @param {Surface} surface
 * @param {object} on
 * @param {(start: {x: number, y: number}, now: {x: number, y: number}) => void} on.move
 * @param {() => void} on.end
 * @param {(at: {x: number, y: number}) => void} [on.click]
 * @param {(at: {x: number, y: number}) => void} [on.hover]
 */
export function onDrag(surface, on) {
  const { canvas } = surface;
  /** @type {{x: number, y: number} | null} */
  let start = null;
  let moved = false;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [start, moved] = [surface.locate(event), false];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    const now = surface.locate(event);
    moved ||= !!start && Math.hypot(now.x - start.x, now.y - start.y) > 4;
    if (start && moved) on.move(start, now);
    else on.hover?.(now);
  });
  canvas.addEventListener("pointerup", () => {
    if (start && moved) on.end();
    else if (start) on.click?.(start);
    start = null;
  });
  canvas.addEventListener("pointercancel", () => (start = null));
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions By key.
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    actions[event.key](event);
  });
}
