// Importing profiles, dropped on the page or picked.

import { equalities, formatSelector } from "../model/selector.js";
import { formatInstant } from "../model/time.js";
import { formatBytes, formatWeight, plural } from "../model/units.js";
import { errorNote } from "../ui/card.js";
import { button, el, field, fill, form, setOptions } from "../ui/dom.js";
import { openDialog } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { post } from "./api.js";
import { refresh, serverNow } from "./selection.js";

/** @import { ImportReply, Labels } from "../model/types.js" */

export function chooseFiles() {
  const input = el("input", { type: "file", multiple: true });
  input.addEventListener("change", () => offerImport([...(input.files ?? [])]));
  input.click();
}

export function acceptDrops() {
  const cover = el("div", { class: "drop-cover", hidden: true }, "Drop a profile to import it");
  document.body.append(cover);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    cover.hidden = false;
  });
  cover.addEventListener("dragleave", () => (cover.hidden = true));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    cover.hidden = true;
    offerImport([...event.dataTransfer.files]);
  });
}

/** @param {File[]} files */
function offerImport(files) {
  if (!files.length) return;
  const service = el("input", {
    value: files[0].name.replace(/(?<=.)\..*/, ""),
    required: true,
    autofocus: true,
  });
  const release = el("input", { placeholder: "Optional" });
  const kind = el("select");
  setOptions(
    kind,
    [
      ["", "As the file says, else CPU"],
      ["cpu", "CPU"],
      ["offcpu", "Off-CPU"],
    ],
    "",
  );
  const now = el("input", { type: "checkbox" });
  const submit = el("button", "primary", "Import");
  const outcome = el("div", "stack");
  const waiting = [...files];
  /** @type {ImportReply[]} */
  const done = [];

  const run = async () => {
    /** @type {Labels} */
    const labels = { service: service.value, ...(release.value && { release: release.value }) };
    const params = {
      labels: formatSelector(equalities(labels)),
      kind: kind.value,
      time: now.checked && "now",
    };
    submit.disabled = true;
    try {
      // A file leaves the list only once it is stored, so trying again never counts one twice.
      for (; waiting.length; waiting.shift()) {
        fill(outcome, el("p", { role: "status" }, `Importing ${waiting[0].name}…`));
        done.push(await post("import", params, waiting[0]));
      }
      dialog.close();
      showImported(done, params.labels);
    } catch (error) {
      const stored = done.length ? `${plural(done.length, "file")} imported. ` : "";
      fill(
        outcome,
        errorNote(error),
        el("p", "quiet", `${stored}Nothing of ${waiting[0]?.name} was stored.`),
      );
      submit.disabled = false;
    }
  };
  const dialog = openDialog(
    "Import",
    el(
      "ul",
      "files",
      ...files.map((file) => el("li", {}, el("code", {}, file.name), ` ${formatBytes(file.size)}`)),
    ),
    form(
      "stack",
      run,
      el("div", "row", field("Service", service), field("Release", release)),
      field("Kind of time", kind),
      el("label", "check", now, "Store it as of now, whatever time the file gives"),
      outcome,
      el("div", "row", submit),
    ),
  );
}

/**
 * @param {ImportReply[]} replies
 * @param {string} match
 */
function showImported(replies, match) {
  const times = replies.map((reply) => reply.time);
  const [{ kind, capture }] = replies;
  // An older import lands in a longer bucket, whose start the window must include.
  const grain = serverNow() - Math.min(...times) > 86400 ? 86400 : 300;
  const window = {
    from: Math.floor(Math.min(...times) / grain) * grain,
    to: Math.ceil(Math.max(...times)) + 60,
  };
  state.set({ view: "profile", ...window, live: null, match, kind });
  refresh();

  const total = replies.reduce((sum, reply) => sum + reply.total, 0);
  const text = `Imported ${formatWeight(total)} of samples, at ${formatInstant(times[0])}.`;
  const chart =
    !!capture &&
    el("a", { href: state.link({ view: "captures", capture }) }, "Open its flame chart");
  const warnings = replies
    .flatMap((reply) => reply.warnings)
    .map((warning) => el("p", "note", warning));
  const close = button("×", () => toast.remove(), { class: "plain", "aria-label": "Dismiss" });
  const toast = el(
    "aside",
    { class: "toast stack", role: "status" },
    el("div", "row", text, chart, close),
    ...warnings,
  );
  document.querySelector(".toast")?.remove();
  document.body.append(toast);
  if (!warnings.length && !chart) setTimeout(() => toast.remove(), 8000);
}
