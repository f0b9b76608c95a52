// Saving what is shown as a file. It is fetched, not linked to, so that it can carry the token.

import { errorNote } from "../ui/card.js";
import { openDialog, openMenu, pointBelow } from "../ui/floating.js";
import { request } from "./api.js";

/** @typedef {{format: string, label: string, ending: string}} Format */
/** @typedef {{path: string, params: import("./api.js").Params, formats: Format[], name: string}} Download */

/** @type {Format[]} */
export const PROFILE_FORMATS = [
  { format: "html", label: "Interactive page", ending: ".html" },
  { format: "svg", label: "Picture", ending: ".svg" },
  { format: "pprof", label: "pprof", ending: ".pb.gz" },
  { format: "folded", label: "Folded stacks", ending: ".folded" },
  { format: "speedscope", label: "speedscope", ending: ".speedscope.json" },
  { format: "cpuprofile", label: "Chrome DevTools", ending: ".cpuprofile" },
  { format: "grafana", label: "Grafana", ending: ".grafana.json" },
  { format: "json", label: "JSON", ending: ".json" },
];

/**
 * @param {Download} download
 * @param {Format} format
 */
async function save({ path, params, name }, { format, ending }) {
  // An interactive page has its own switch for the interpreter's frames.
  const whole = format === "html" ? { interpreter: "" } : {};
  const response = await request(path, { ...params, ...whole, format });
  const link = document.createElement("a");
  // Without a type, the file cannot be opened as a page of this origin.
  link.href = URL.createObjectURL(
    new Blob([await response.blob()], { type: "application/octet-stream" }),
  );
  link.download = name + ending;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * @param {HTMLButtonElement} opener
 * @param {Download} download
 */
export function offerDownload(opener, download) {
  const actions = download.formats.map((format) => ({
    label: format.label,
    note: format.ending,
    act: () => {
      opener.textContent = "Downloading…";
      save(download, format)
        .catch((error) => openDialog("Cannot download", errorNote(error)))
        .finally(() => (opener.textContent = "Download"));
    },
  }));
  openMenu(pointBelow(opener), "Download this view", actions);
}
