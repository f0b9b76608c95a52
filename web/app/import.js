// Importing profiles, dropped on the page or picked. Each file succeeds or fails by itself.

import { equalities, formatSelector } from "../model/selector.js";
import { formatInstant } from "../model/time.js";
import { formatBytes, formatWeight, plural } from "../model/units.js";
import { errorNote } from "../ui/card.js";
import { button, el, field, fill, form } from "../ui/dom.js";
import { openDialog, showToast } from "../ui/floating.js";
import { state } from "../ui/state.js";
import { ApiError, post } from "./api.js";
import { offerDeletion, viewOfImports } from "./stored-imports.js";
import { reload } from "./selection.js";
import { rewordAdvice } from "./wording.js";

/** @import { ImportReply } from "../model/types.js" */
/** @typedef {{file: File, sending?: boolean, reply?: ImportReply, error?: unknown}} Upload */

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
  if (files.length) new ImportDialog(files).open();
}

const AS_THE_FILE_SAYS = "As the file says";

/** @param {string[]} values */
const optionalChoice = (values) =>
  el(
    "select",
    {},
    ...["", ...values].map((value) => el("option", { value }, value || AS_THE_FILE_SAYS)),
  );

class ImportDialog {
  #service = el("input", { required: true, autofocus: true });
  #release = el("input", { placeholder: "Optional" });
  #kind = el("input", { list: "usual-kinds", placeholder: AS_THE_FILE_SAYS });
  #unit = optionalChoice(["samples", "ns", "us", "ms", "s", "bytes", "count"]);
  #inverted = optionalChoice(["yes", "no"]);
  #frequency = el("input", {
    type: "number",
    min: 0.001,
    step: "any",
    placeholder: AS_THE_FILE_SAYS,
  });
  #now = el("input", { type: "checkbox" });
  #submit = el("button", "primary", "Import");
  #list = el("ul", { class: "files stack", "aria-live": "polite" });
  #form = form(
    "stack",
    () => this.#run(),
    this.#list,
    el("div", "row", field("Service", this.#service), field("Release", this.#release)),
    el("div", "row", field("Kind", this.#kind), field("Unit", this.#unit)),
    el(
      "datalist",
      { id: "usual-kinds" },
      ...["cpu", "offcpu", "wall"].map((value) => el("option", { value })),
    ),
    el("div", "row", field("Samples a second", this.#frequency), field("Inverted", this.#inverted)),
    el("label", "check", this.#now, "Store it as of now, whatever time the file gives"),
    el("div", "row", this.#submit),
  );
  /** @type {HTMLDialogElement | undefined} */
  #dialog;
  /** @type {Upload[]} */
  #uploads;

  /** @param {File[]} files */
  constructor(files) {
    this.#uploads = files.map((file) => ({ file }));
    this.#service.value = files[0].name.replace(/(?<=.)\..*/, "");
  }

  open() {
    this.#showFiles();
    this.#dialog = openDialog("Import", this.#form);
    this.#dialog.addEventListener("close", () => {
      if (this.#submit.disabled) showToast([el("span", {}, "Still importing…")]);
    });
  }

  #showFiles() {
    fill(this.#list, ...this.#uploads.map((upload) => el("li", {}, ...describeUpload(upload))));
  }

  async #run() {
    const [service, release] = [this.#service.value.trim(), this.#release.value.trim()];
    const params = {
      labels: formatSelector(equalities({ service, ...(release && { release }) })),
      kind: this.#kind.value.trim(),
      unit: this.#unit.value,
      inverted: this.#inverted.value,
      frequency: this.#frequency.value,
      time: this.#now.checked && "now",
    };
    const pending = this.#uploads.filter(({ reply }) => !reply);
    const leaving = new AbortController();
    addEventListener("beforeunload", (event) => event.preventDefault(), leaving);
    this.#submit.disabled = true;
    for (const upload of pending) {
      Object.assign(upload, { sending: true, error: undefined });
      this.#showFiles();
      // The same file, labels and key are stored only once, however often they are sent.
      const { name, lastModified: key } = upload.file;
      await post("import", { ...params, name, key }, upload.file).then(
        (reply) => (upload.reply = reply),
        (error) => (upload.error = error),
      );
      upload.sending = false;
    }
    leaving.abort();
    this.#submit.disabled = false;
    this.#showFiles();
    this.#report(pending.flatMap(({ reply }) => reply ?? []));
  }

  /**
   * Someone who closed the dialog has moved on, so the view is changed only if it is still open.
   * @param {ImportReply[]} stored
   */
  #report(stored) {
    const failed = this.#uploads.filter(({ error }) => error);
    const watching = !!this.#dialog?.open;
    if (!failed.length) this.#dialog?.close();
    if (stored.length && watching) state.set(viewOfImports(stored, stored[0].kind));
    if (stored.length) reload();
    else if (watching) return;
    const warnings = stored
      .flatMap((reply) => reply.warnings)
      .map((text) => el("p", "note", rewordAdvice(text)));
    const assumed = stored.find((reply) => reply.assumed_frequency)?.assumed_frequency;
    if (assumed)
      warnings.push(el("p", "note", `Bare numbers were taken for samples at ${assumed} Hz.`));
    const others = new Set(stored.flatMap((reply) => reply.other_kinds ?? []));
    if (others.size) warnings.push(el("p", "note", `Also stored: ${[...others].join(", ")}.`));
    const capture = stored[0]?.capture;
    const links = [
      !watching &&
        stored.length > 0 &&
        el("a", { href: state.link(viewOfImports(stored, stored[0].kind)) }, "Show it"),
      !!capture &&
        el("a", { href: state.link({ view: "captures", capture }) }, "Open its flame chart"),
      stored.length > 0 &&
        button("Undo", () => offerDeletion(stored, "what was just imported"), "link"),
      !watching && failed.length > 0 && button("Try again", () => this.open(), "link"),
    ];
    const failures = watching
      ? []
      : failed.map((upload) => el("div", "files", ...describeUpload(upload)));
    showToast(
      [el("span", {}, summarise(stored, failed.length)), ...links],
      [...warnings, ...failures],
    );
  }
}

/** @param {Upload} upload */
function describeUpload({ file, sending, reply, error }) {
  const unanswered = error instanceof ApiError && !error.status;
  const outcome = sending
    ? "importing…"
    : reply
      ? "imported"
      : !error
        ? ""
        : unanswered
          ? "no reply came; it is safe to try again"
          : "not stored";
  return [
    el("code", {}, file.name),
    ` ${[formatBytes(file.size), outcome].filter(Boolean).join(" · ")}`,
    !!error && errorNote(error),
  ];
}

/**
 * @param {ImportReply[]} stored
 * @param {number} failed
 */
function summarise(stored, failed) {
  const failures = failed ? `${plural(failed, "file")} failed.` : "";
  if (!stored.length) return failures;
  const [{ total, unit, time }] = stored;
  const what =
    stored.length > 1
      ? plural(stored.length, "file")
      : `${formatWeight(total, unit)}, at ${formatInstant(time)}`;
  const verb = stored.every(({ repeated }) => repeated) ? "Already stored:" : "Imported";
  return `${verb} ${what}. ${failures}`;
}
