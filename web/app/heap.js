// The way from memory that grows to the code that allocates it.

import { equalities, formatSelector } from "../model/selector.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";

/**
 * @param {string} service
 * @param {import("../model/types.js").HeapGrowth | null} heap
 */
export function heapButton(service, heap) {
  if (!heap)
    return el(
      "span",
      "quiet",
      "To see which line allocates it, send Smolder its heap profiles, with a Pyroscope SDK or by scraping.",
    );
  const changes = {
    view: "profile",
    kind: "inuse_space",
    match: formatSelector(equalities({ service })),
    from: Math.floor(heap.before.from),
    to: Math.ceil(heap.after.to),
    live: null,
    function: heap.function,
  };
  return button(
    heap.function ? "Show that function" : "Show its heap profile",
    () => state.set(changes),
    { class: "link", "data-key": `heap ${service}` },
  );
}
