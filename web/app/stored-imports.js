// Imports that are in the store: where to see them, and deleting them.

import { equalities, formatSelector } from "../model/selector.js";
import { errorNote } from "../ui/card.js";
import { button, el, fill } from "../ui/dom.js";
import { openDialog, showToast } from "../ui/floating.js";
import { ApiError, request } from "./api.js";
import { refresh } from "./selection.js";

/** @import { StoredImport } from "../model/types.js" */

/**
 * The state that shows these imports, which have the same service and release.
 * @param {StoredImport[]} imports
 * @param {string} kind
 */
export function viewOfImports(imports, kind) {
  const start = Math.min(...imports.map(({ time }) => time));
  const end = Math.max(...imports.map(({ time, duration }) => time + duration));
  const match = formatSelector(equalities(imports[0].labels));
  return {
    view: "profile",
    from: Math.floor(start),
    to: Math.ceil(end),
    live: null,
    held: null,
    match,
    kind,
  };
}

/** @param {StoredImport} stored */
async function remove({ id }) {
  try {
    await request(`imports/${id}`, {}, { method: "DELETE" });
  } catch (error) {
    // An earlier try may have deleted it.
    if (!(error instanceof ApiError) || error.status !== 404) throw error;
  }
}

/**
 * @param {StoredImport[]} imports
 * @param {string} what
 */
export function offerDeletion(imports, what) {
  const problem = el("div");
  const confirm = button(
    "Delete",
    async () => {
      confirm.disabled = true;
      try {
        for (const stored of imports) await remove(stored);
        dialog.close();
        showToast([`Deleted ${what}.`]);
      } catch (error) {
        fill(problem, errorNote(error));
        confirm.disabled = false;
      }
      refresh();
    },
    "primary",
  );
  const dialog = openDialog(
    "Delete an import",
    el(
      "p",
      "files",
      `Delete ${what}? Its samples and its flame chart go for good. Nothing else changes.`,
    ),
    problem,
    el(
      "div",
      "row",
      confirm,
      button("Keep it", () => dialog.close()),
    ),
  );
}
