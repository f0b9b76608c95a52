// Import by drop, downloads, and the HTML export.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import {
  card,
  clickFrame,
  download,
  drag,
  expectAccessible,
  expectText,
  frameAt,
  hash,
  launch,
  press,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./harness/browser.js";
import { Daemon, waitFor } from "./harness/daemon.js";
import { SHAPES, SHOP, timed } from "./harness/stacks.js";

const daemon = new Daemon();
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
});
after(() => Promise.all([browser.close(), daemon.stop()]));

const graphOf = (page) => page.getByRole("application", { name: "Flame graph" });

async function drop(page, files) {
  const dataTransfer = await page.evaluateHandle((all) => {
    const transfer = new DataTransfer();
    for (const [name, text] of Object.entries(all)) transfer.items.add(new File([text], name));
    return transfer;
  }, files);
  await page.dispatchEvent("main", "drop", { dataTransfer });
  await press(page.getByRole("dialog"), "Import");
}

const samplesOf = async (service) =>
  (await daemon.get("top", { match: `{service="${service}"}`, to: "now+1m" })).samples;

test("an empty store says so, and takes a dropped file", () =>
  withPage(browser, { expected: /status of 422/ }, async (page) => {
    await page.goto(daemon.url);
    await expectText(card(page, "Flame graph"), /Nothing is stored yet/);
    await drop(page, { "notes.txt": "these are not stacks\n" });
    await expectText(page.getByRole("dialog"), /notes.txt 21 B · not stored/);
    await expectAccessible(page);
    await page.keyboard.press("Escape");

    await drop(page, { "dropped.folded": SHOP });
    await expectText(page.locator(".toast"), /^Imported/);
    assert.match(await frameAt(graphOf(page), 1, 0.5), /^dropped .*Samples 1,000$/);
  }));

test("a bad file stops no other, and a failure is shown after the dialog was closed", () =>
  withPage(browser, { expected: /status of 422/ }, async (page) => {
    await page.goto(daemon.url);
    await drop(page, {
      "batch.folded": "a;b 3\n",
      "bad.txt": "no stacks\n",
      "last.folded": "a;c 4\n",
    });
    await expectText(
      page.getByRole("dialog"),
      /batch.folded .* imported bad.txt .* not stored .* last.folded .* imported/,
    );
    await press(page.getByRole("dialog"), "Import");
    await expectText(page.getByRole("dialog"), /bad.txt .* not stored/);
    assert.equal(await samplesOf("batch"), 7);
    await page.keyboard.press("Escape");

    let held;
    await page.route("**/api/v1/import?*", (route) => (held = route), { times: 1 });
    await drop(page, { "slow.txt": "no stacks\n", "next.folded": "a;d 5\n" });
    await waitFor("the upload", () => held);
    await page.keyboard.press("Escape");
    await held.continue();
    await expectText(
      page.locator(".toast"),
      /^Imported .* 1 file failed\. .* slow.txt .* not stored \S/,
    );
    assert.equal(await samplesOf("slow"), 5);
  }));

test("a file of microseconds is refused, with the control that settles it", () =>
  withPage(browser, { expected: /status of 422/ }, async (page) => {
    await page.goto(daemon.url);
    const lines = [3, 5, 8, 13, 21, 34, 55, 89].map((count, i) => `main;f${i} ${count * 10_000}\n`);
    await drop(page, { "micro.folded": lines.join("") });
    await expectText(page.getByRole("dialog").getByRole("alert"), /In Unit, choose us /);
    await page.getByLabel("Unit").selectOption("us");
    await press(page.getByRole("dialog"), "Import");
    await expectText(page.locator(".toast"), /^Imported 2.28 s/);
  }));

test("an import whose reply was lost is stored once, and can be deleted", () =>
  withPage(browser, { expected: /ERR_FAILED/ }, async (page) => {
    await page.goto(daemon.url);
    const loseReply = async (route) => {
      await fetch(route.request().url(), { method: "POST", body: SHOP });
      await route.abort();
    };
    await page.route("**/api/v1/import?*", loseReply, { times: 1 });
    await drop(page, { "twice.folded": SHOP });
    await expectText(page.getByRole("dialog"), /no reply came; it is safe to try again/);
    await press(page.getByRole("dialog"), "Import");
    await expectText(page.locator(".toast"), /^Already stored/);
    assert.equal(await samplesOf("twice"), 1000);
    await press(page, "Undo");
    await press(page.getByRole("dialog"), "Delete");
    await expectText(
      card(page, "Flame graph"),
      /none in this selection|No data for|Nothing is stored/,
    );
    assert.equal(await samplesOf("twice"), 0);

    await daemon.import("a;b 3\n", { service: "listed" }, { name: "<b>kept</b>.txt" });
    await daemon.import("a;c 4\n", { service: "listed" }, { name: "wrong.txt" });
    await page.goto(`${daemon.url}/${hash({ view: "imports", match: '{service="listed"}' })}`);
    await expectAccessible(page);
    await press(page, "Delete wrong.txt");
    await press(page.getByRole("dialog"), "Delete");
    await waitFor("the list", async () => (await rowsOf(card(page, "Imports"))).length === 1);
    await page.getByRole("link", { name: "<b>kept</b>.txt" }).click();
    assert.match(await frameAt(graphOf(page), 0, 0.5), /^all Total 30.0 ms/);
  }));

test("each format downloads the view, with its filters", () =>
  withPage(browser, {}, async (page) => {
    await daemon.import(SHOP, { service: "saved" }, { time: "now-1m" });
    await page.goto(
      `${daemon.url}/${hash({ match: '{service="saved"}', group: "-", focus: "parse" })}`,
    );
    await settled(page);
    const folded = (await download(page, /^Folded/)).text;
    assert.equal(folded, "main;serve;parse 4000000\nmain;serve;parse;copy_[i] 1000000\n");
    assert.match((await download(page, /^Picture/)).text, /<svg.*parse/s);
    assert.match((await download(page, /^Grafana/)).text, /"parse"/);
    for (const label of [/^Interactive/, /^pprof/, /^speedscope/, /^Chrome/, /^JSON/]) {
      const back = await daemon.import(
        (await download(page, label)).bytes,
        { service: "back" },
        { time: "now" },
      );
      assert.equal(back.total, 5e9, `${label} read back`);
    }
  }));

async function openExport(page, params) {
  const path = join(daemon.folder, `${params.match.replace(/\W/g, "")}${params.invert ?? ""}.html`);
  writeFileSync(path, await (await daemon.call("profile", { format: "html", ...params })).text());
  await page.goto(pathToFileURL(path).href);
  await settled(page);
}

test("the export works offline, and agrees with the server", () =>
  withPage(browser, {}, async (page) => {
    page.on("request", (sent) => assert.match(sent.url(), /^(file|data):/));
    for (const [service, stacks] of Object.entries({ ...SHAPES, plateau: SHOP })) {
      const match = `{service="${service}"}`;
      await daemon.import(stacks, { service }, { time: "now-1m" });
      await openExport(page, { match });
      const top = await daemon.get("top", { match });
      const rows = await rowsOf(card(page, "Tables"));
      const share = (text) => Math.round(parseFloat(text) * 10);
      assert.deepEqual(
        rows.map((cells) => [cells[5], share(cells[1]), share(cells[3])]).sort(),
        top.functions
          .map(({ name, self, total }) => [
            name,
            Math.round((1000 * self) / top.total),
            Math.round((1000 * total) / top.total),
          ])
          .sort(),
      );
      await page.keyboard.press("h");
      await expectText(
        page.locator(".hot-spot"),
        new RegExp(`${top.hot_spot.shape}.* ${top.hot_spot.function} has`),
      );
    }
    await expectText(card(page, "Function"), /serve 5.00 s 100%.*copy 1.00 s 20.0%/);
    await expectAccessible(page);
    await press(card(page, "Function"), "Hide");
    await press(page, "Fold recursion");
    assert.match(await frameAt(graphOf(page), 2, 0.5), /^serve Total 8.50 s · 85.0% Self 4.00 s/);
    assert.match(await frameAt(graphOf(page), 3, 0.9), /^walk Total 1.50 s · 15.0% Self 1.50 s/);

    await openExport(page, { match: '{service="plateau"}', invert: "true" });
    assert.match(await frameAt(graphOf(page), 1, 0.1), /^parse Self 4.00 s/);
    await press(page, "Invert");
    assert.match(await frameAt(graphOf(page), 1, 0.1), /^main Total 10.0 s/);
  }));

async function walkFlameChart(page) {
  const chart = page.getByRole("application", { name: "Flame chart" });
  // A lane's title takes the place of nearly two rows.
  const [main, callee] = [1.7, 2.7];
  assert.match(await frameAt(chart, main, 0.9), /^main Lasts 1.00 s/);
  assert.match(await frameAt(chart, callee, 0.3), /^load Lasts 400 ms Starts at 0/);
  await drag(page.getByRole("img", { name: /^Busy CPUs/ }).locator("canvas"), 0.3, 0.5);
  assert.match(
    await frameAt(graphOf(page), 2, 0.25),
    /^(load|save) Total (99|10\d)\S* ms · (49|50)/,
  );
  await clickFrame(chart, callee, 0.7);
  assert.match(await frameAt(graphOf(page), 2, 0.9), /^save Total 600 ms · 100%/);

  await chart.press("+");
  await waitFor("the zoom", () => stateOf(page).span === "250000000-750000000");
  await drag(chart, 0.8, 0.2);
  await waitFor("the pan", () => stateOf(page).span === "500000000-1000000000");
  assert.match(await frameAt(chart, callee, 0.05), /^save/);
  await expectAccessible(page);
}

test("a file with times has a flame chart, on the page and in its export", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(daemon.url);
    await drop(page, { "timed.speedscope.json": timed() });
    await page.getByRole("link", { name: "Open its flame chart" }).click();
    await walkFlameChart(page);
    const path = join(daemon.folder, "capture.html");
    writeFileSync(path, (await download(page, /^Interactive/)).bytes);
    await page.goto(pathToFileURL(path).href);
    await walkFlameChart(page);
  }));
