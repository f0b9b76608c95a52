// The way from memory that grows to the code that allocates it.

import { equalities, formatSelector } from "../model/selector.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @param {{heap: import("../model/types.js").HeapGrowth | null, advice: string | null}} growth */
export const heapLead = ({ heap, advice }) => [
  !!advice && el("span", "quiet", `${advice} `),
  heap && heapButton(heap),
];

/** @param {import("../model/types.js").HeapGrowth} heap */
function heapButton(heap) {
  const { service } = heap;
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
