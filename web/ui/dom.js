// Making elements. Strings only ever become text nodes, so no name can become markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {Child[]} children */
const present = (children) =>
  children.filter((child) => child !== null && child !== undefined && child !== false);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {Child[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes || undefined } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (value === undefined || value === false) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * Replaces the children. Those that stay are not moved, so they keep their scroll and the focus.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const wanted = present(children).map((child) =>
    typeof child === "string" ? new Text(child) : child,
  );
  const staying = new Set(wanted);
  for (const child of [...parent.childNodes]) if (!staying.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {string} label
 * @param {(event: MouseEvent) => void} act
 * @param {Attributes | string} attributes
 */
export function button(label, act, attributes = {}) {
  const element = el("button", attributes, label);
  element.type = "button";
  element.dataset.key ??= label;
  element.addEventListener("click", act);
  return element;
}

/**
 * @param {Element} element
 * @param {boolean} pressed
 */
export const setPressed = (element, pressed) =>
  element.setAttribute("aria-pressed", String(pressed));

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => el("label", "field", el("span", {}, label), control);

/**
 * @param {HTMLSelectElement} select
 * @param {[string, string][]} options Values and their labels.
 * @param {string} chosen
 */
export function setOptions(select, options, chosen) {
  // Rebuilding the list would close it under a user who has it open.
  const key = JSON.stringify(options);
  if (select.dataset.options !== key) {
    select.dataset.options = key;
    select.replaceChildren(...options.map(([value, label]) => el("option", { value }, label)));
  }
  select.value = chosen;
}

/**
 * A form that is never sent.
 * @param {string} className
 * @param {() => void} submit
 * @param {Child[]} children
 */
export function form(className, submit, ...children) {
  const element = el("form", className, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  return element;
}

/** @param {([Child, Child] | null | false | undefined)[]} pairs */
export function facts(pairs) {
  const rows = pairs.flatMap((pair) =>
    pair ? [el("dt", {}, pair[0]), el("dd", {}, pair[1])] : [],
  );
  return el("dl", "facts", ...rows);
}

/**
 * What stands in a card that has nothing else to show.
 * @param {string} title
 * @param {string} [text]
 * @param {Child[]} actions
 */
export function message(title, text, ...actions) {
  const row = actions.some(Boolean) && el("div", "row", ...actions);
  return el("div", "message", el("strong", {}, title), !!text && el("p", {}, text), row);
}

/**
 * @param {string} label
 * @param {() => void} remove
 */
export function chip(label, remove) {
  const close = button("×", remove, { "aria-label": `Remove ${label}`, "data-key": label });
  return el("span", "chip", el("span", { title: label }, label), close);
}
