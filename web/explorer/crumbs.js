// The way from the root to the zoomed frame.

import { ROOT } from "../model/tree.js";
import { button, el } from "../ui/dom.js";
import { state } from "../ui/state.js";

/** @import { Tree } from "../model/tree.js" */

const NEAREST = 3;

/**
 * @param {Tree} tree
 * @param {number} node
 */
export function zoomTo(tree, node) {
  state.set({ zoom: tree.path(node) });
}

/**
 * @param {Tree} tree
 * @param {number} zoom
 */
export function crumbs(tree, zoom) {
  const lineage = tree.lineage(zoom);
  /** @param {number} node */
  const crumb = (node) => {
    const { name } = tree.frameOf(node);
    const attributes = { class: "plain", title: name, "aria-current": node === zoom && "location" };
    return button(name, () => zoomTo(tree, node), attributes);
  };
  const long = lineage.length > NEAREST + 2;
  const steps = long
    ? [
        crumb(lineage[0]),
        el("span", "skipped", `${lineage.length - NEAREST - 1} more`),
        ...lineage.slice(-NEAREST).map(crumb),
      ]
    : lineage.map(crumb);
  return [
    crumb(ROOT),
    ...steps.flatMap((step) => [el("span", { "aria-hidden": "true" }, "›"), step]),
  ];
}
