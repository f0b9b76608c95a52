// A few rules are written twice: in C for the server, and in JavaScript for captures and exports,
// which have no server to ask. Each case in tests/cases is put to both.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, test } from "node:test";

import { sourceOfExport } from "../../web/model/export.js";
import { compile, searchReadings } from "../../web/model/pattern.js";
import { formatSelector, parseSelector } from "../../web/model/selector.js";
import { closestPaths } from "../../web/model/source-files.js";
import { Tree } from "../../web/model/tree.js";
import { casesOf, profileOf } from "./harness/cases.js";
import { Daemon, ROOT } from "./harness/daemon.js";

/** The nanoseconds of one count. */
const COUNT = 1e7;
const SMOLDER = join(ROOT, "build/smolder");
const NO_FILTERS = { focus: "", ignore: "", hide: "" };

const daemon = new Daemon();
let loaded = 0;

before(() => daemon.start("--no-collect"));
after(() => daemon.stop());

/** Folded text has no files, lines or modules. */
const fileOf = (stacks) => (/[@%]/.test(stacks.join()) ? profileOf(stacks) : stacks.join("\n"));

/** Stores a case. Gives the query for it, and the source that its HTML export would make. */
async function load({ stacks, waits, kind = "cpu", wait = "", grouped }) {
  const labels = { service: "case", number: String(++loaded), wait };
  await daemon.import(fileOf(stacks), labels, { time: "now-1m", kind: waits ? "cpu" : kind });
  if (waits) await daemon.import(fileOf(waits), labels, { time: "now-1m", kind: "offcpu" });
  const query = { match: `{number="${loaded}"}`, kind, group_by: grouped ? "service" : "" };
  const html = await (await daemon.call("profile", { ...query, format: "html" })).text();
  const data = JSON.parse(/id="smolder-data">(.*?)<\/script>/s.exec(html)[1]);
  return { query, local: sourceOfExport(data) };
}

for (const one of casesOf("hot-spots")) {
  test(`hot spot: ${one.case}`, async () => {
    const { query, local } = await load(one);
    const cut = { interpreter: one.interpreter ?? "" };
    const served = (await daemon.get("top", { ...query, ...cut, lines: true })).hot_spot;
    for (const key of ["function", "shape", "path", "summary"])
      assert.deepEqual(served[key], one[key]);
    const twin = await local.hotSpot({ ...NO_FILTERS, ...cut });
    assert.ok(Math.abs(twin.share - served.share) < 1e-9);
    assert.deepEqual({ ...served, ...twin, share: served.share }, served);
  });
}

for (const one of casesOf("shapes")) {
  test(`shape: ${one.case}`, async () => {
    const { query, local } = await load(one);
    const { focus = "", ignore = "", hide = "", invert = false, fold = false } = one;
    const cut = { code: one.code ?? "", interpreter: one.interpreter ?? "" };
    const reply = await daemon.get("profile", {
      ...query,
      ...cut,
      focus,
      ignore,
      hide,
      invert,
      fold_recursion: fold,
    });
    const twin = await local.graph({ ...cut, focus, ignore, hide, invert, fold }, []);
    for (const tree of [new Tree(reply.frames, reply.nodes, reply.unit), twin.tree]) {
      const lines = Array.from(
        tree.self,
        (weight, node) => weight && `${tree.path(node).join(";")} ${weight / COUNT}`,
      );
      assert.deepEqual(lines.filter(Boolean).sort(), one.gives);
    }
  });
}

for (const one of casesOf("functions")) {
  test(`functions: ${one.case}`, async () => {
    const { query, local } = await load(one);
    const costs = ({ name, self, total }) => `${name} ${self / COUNT} ${total / COUNT}`;
    const totals = (rows) => rows.map(({ name, total }) => `${name} ${total / COUNT}`);
    for (const [top, detail] of [
      [await daemon.get("top", query), await daemon.get("function", { ...query, name: one.name })],
      [await local.top(NO_FILTERS, "self", 50), await local.function(NO_FILTERS, one.name)],
    ]) {
      assert.deepEqual(top.functions.map(costs), one.functions);
      assert.deepEqual(
        [costs(detail.function), totals(detail.callers), totals(detail.callees)],
        [one.costs, one.callers, one.callees],
      );
      assert.deepEqual(
        detail.lines.map((row) => costs({ ...row, name: `${row.path}:${row.line}` })),
        one.lines ?? [],
      );
    }
  });
}

for (const one of casesOf("source-files")) {
  test(`source files: ${one.case}`, () => {
    const root = mkdtempSync(join(daemon.folder, "checkout-"));
    for (const path of one.checkout) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), `<${path}>\n`);
    }
    const profile = `${root}.json`;
    writeFileSync(profile, profileOf([`f@${one.file}:1 1`]));
    const run = (...flags) =>
      spawnSync(SMOLDER, ["source", "f", profile, "--root", root, ...flags], { encoding: "utf8" });
    const { stdout, stderr } = run();
    assert.deepEqual(
      closestPaths(one.checkout, JSON.parse(run("--json").stdout).lines[0]),
      one.finds,
    );
    if (one.finds.length === 1) assert.ok(stdout.includes(`<${one.finds[0]}>`), stdout + stderr);
    else assert.match(stderr, one.finds.length ? /could be/ : /is not under/);
  });
}

test("selectors are read alike", async () => {
  /** A diff's reply spells out the selector as the server understood it. */
  const understood = async (match) => (await daemon.get("diff", { match })).target.selector;
  for (const { text, matchers } of casesOf("selectors")) {
    const expected =
      matchers?.map(([name, operator, value]) => ({ name, operator, value })) ?? null;
    assert.deepEqual(parseSelector(text), expected, text);
    if (expected) assert.equal(await understood(text), await understood(formatSelector(expected)));
    else await assert.rejects(understood(text), /400/);
  }
});

test("a search counts on the server just the names that the page highlights", async () => {
  const { names, searches } = casesOf("searches");
  const { query } = await load({ stacks: names.map((name, i) => `${name} ${2 ** i}`) });
  for (const { typed, finds } of searches) {
    let found = [];
    for (const { pattern } of searchReadings(typed)) {
      const { matched } = await daemon.get("profile", { ...query, search: pattern });
      const counted = names.filter((_, i) => (matched / COUNT) & (2 ** i));
      assert.deepEqual(
        names.filter((name) => compile(pattern).test(name)),
        counted,
        pattern,
      );
      found = found.length ? found : counted;
    }
    assert.deepEqual(found, finds, typed);
  }
});
