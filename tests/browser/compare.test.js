// Comparing releases and windows, on imported stacks with a known change.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  card,
  clickFrame,
  colourAt,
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
import { distinctStacks, seeded } from "./harness/stacks.js";

const daemon = new Daemon();
const START = Math.floor(Date.now() / 10_000) * 10 - 840;
const BUCKETS = 36;
let browser;

/** Ten functions of equal cost, with a little noise; `parse` costs `factor` times the others. */
async function importRelease(release, from, factor, random) {
  for (let bucket = 0; bucket < BUCKETS; bucket++) {
    const names = ["parse", ..."abcdefghi"];
    const lines = names.map(
      (name) =>
        `main;serve;${name} ${Math.round((name === "parse" ? factor : 1) * (95 + 10 * random()))}\n`,
    );
    await daemon.import(
      lines.join(""),
      { service: "shop", release },
      { time: from + 10 * bucket, duration: "10s" },
    );
  }
}

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  const random = seeded(1);
  await importRelease("1.0", START, 1, random);
  await importRelease("1.1", START + 420, 2, random);
  const old = START - 7200;
  await daemon.import(
    "gone 5000\nx 2500\ny 2500\n",
    { service: "swap", release: "a" },
    { time: old },
  );
  await daemon.import(
    "x 2500\ny 5000\nnew 12500\n",
    { service: "swap", release: "b" },
    { time: old + 600 },
  );
});
after(() => Promise.all([browser.close(), daemon.stop()]));

const graphOf = (page, name = "Differential flame graph") =>
  page.getByRole("application", { name, exact: true });

async function expectParseDoubled(page) {
  await expectText(page.locator(".verdict"), /^Regressed.*parse/);
  const rows = await rowsOf(card(page, "Verdict"));
  assert.equal(rows.length, 1);
  const [name, change, interval] = rows[0];
  const [low, high] = interval.match(/\d+/g).map(Number);
  assert.match(name, /^parse/);
  assert.ok(Math.abs(parseFloat(change) - 100) < 10 && low < 100 && 100 < high, rows[0].join());
}

test("the last two releases are compared with no choosing", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(daemon.url);
    await page.getByRole("link", { name: "Compare" }).click();
    await expectParseDoubled(page);
    await settled(page);
    const [[red, , blue], unchanged] = [
      await colourAt(graphOf(page), 3, 0.05),
      await colourAt(graphOf(page), 3, 0.42),
    ];
    assert.ok(red > blue + 60 && Math.max(...unchanged) - Math.min(...unchanged) < 20);
    await expectAccessible(page);

    await press(page, "Side by side");
    assert.match(await frameAt(graphOf(page, "Flame graph before"), 3, 0.13), /^[a-i] /);
    assert.match(await frameAt(graphOf(page, "Flame graph after"), 3, 0.13), /^parse /);
    await clickFrame(graphOf(page, "Flame graph after"), 3, 0.05);
    assert.match(await frameAt(graphOf(page, "Flame graph before"), 3, 0.4), /^parse /);
    assert.equal(await frameAt(graphOf(page, "Flame graph before"), 3, 0.6), null);

    await page.getByRole("combobox", { name: "Before" }).selectOption("1.1");
    await page.getByRole("combobox", { name: "After" }).selectOption("1.0");
    await expectText(page.locator(".verdict"), /^Improved.*parse/);
  }));

test("two dragged windows are compared", () =>
  withPage(browser, { colorScheme: "dark" }, async (page) => {
    await page.goto(
      `${daemon.url}/${hash({ view: "compare", by: "windows", from: START, to: START + 840 })}`,
    );
    const chart = page.getByRole("application", { name: "Chart over time" });
    await drag(chart, 0.05, 0.4);
    await expectText(card(page, "Verdict"), /Now drag/);
    await drag(chart, 0.55, 0.9);
    await expectParseDoubled(page);
    assert.ok(
      Number(stateOf(page).base_to) < START + 420 &&
        Number(stateOf(page).target_from) >= START + 420,
    );
    await expectAccessible(page);
  }));

test("a release in the legend is a selection, and windows keep its service but not its counts", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(`${daemon.url}/${hash({ view: "compare", service: "shop" })}`);
    await expectParseDoubled(page);
    await card(page, "Over time").getByRole("button", { name: "1.0" }).click();
    await expectText(page.locator(".verdict"), /^Improved.*parse/);
    await page.getByLabel("Requests before").fill("1000");
    await page.keyboard.press("Enter");
    await expectText(page.locator(".work-counts"), /Fill in both/);
    await press(page, "Windows");
    await expectText(card(page, "Verdict"), /Drag on the chart/);
    assert.equal(stateOf(page).match, '{service="shop"}');
    assert.equal(stateOf(page).base_work, undefined);
  }));

test("a release is marked on the chart", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(`${daemon.url}/${hash({ from: START + 400, to: START + 430 })}`);
    await page.getByRole("application", { name: "Chart over time" }).press("ArrowLeft");
    const said = [];
    for (let step = 0; step < 30; step++) {
      said.push(await page.getByRole("tooltip").innerText());
      await page.keyboard.press("ArrowLeft");
    }
    assert.match(said.join(), /Release\s+shop 1.1/);
    assert.match(said.at(-1), /No data/);
  }));

test("a function that vanished and one that is new can both be seen", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(`${daemon.url}/${hash({ view: "compare", service: "swap", scale: "share" })}`);
    assert.match(await frameAt(graphOf(page), 1, 0.1), /^new Before 0 · 0% After 2.08 min · 62.5%/);
    await press(page, "A–Z");
    assert.match(
      await frameAt(graphOf(page), 1, 0.1),
      /^gone Before .* 50.0% After 0 · 0% Change vanished/,
    );
  }));

test("request counts turn the same samples into a verdict for each request", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(`${daemon.url}/${hash({ view: "compare" })}`);
    await page.getByLabel("Requests before").fill("1000");
    await page.getByLabel("Requests after").fill("4000");
    await page.keyboard.press("Enter");
    await expectText(page.locator(".verdict"), /^Improved/);
    await page.getByRole("button", { name: "Each request", pressed: true }).waitFor();
  }));

test("a zoom into a large comparison fetches what was pruned", () =>
  withPage(browser, {}, async (page) => {
    const { text } = distinctStacks(32_768, 8);
    for (const [release, age] of [
      ["a", 9000],
      ["b", 8000],
    ]) {
      await daemon.import(text, { service: "large", release }, { time: START - age });
    }
    const zoom = JSON.stringify(["main", "f0_7", "f1_7", "f2_7", "f3_7"]);
    await page.goto(`${daemon.url}/${hash({ view: "compare", service: "large", zoom })}`);
    await expectText(page.locator("[aria-current=location]"), /^f3_7$/);
    assert.match(await frameAt(graphOf(page), 6, 0.99), /^f4_7 Before 10.0 ms/);
  }));

test("a finding beneath a long chain of calls is in view, folded or not", () =>
  withPage(browser, {}, async (page) => {
    const chain = Array.from({ length: 60 }, (_, i) => `wrapper${i}`).join(";");
    for (const [release, cost, age] of [
      ["a", 1000, 11_000],
      ["b", 5000, 10_000],
    ]) {
      const text = `${chain};parse ${cost}\n${chain};x 1000\n${chain};y 1000\n`;
      await daemon.import(text, { service: "wrapped", release }, { time: START - age });
    }
    const graph = graphOf(page);
    await page.goto(`${daemon.url}/${hash({ view: "compare", service: "wrapped", every: 1 })}`);
    assert.match(await frameAt(graph, 61, 0.1), /^parse .* Change \+400%/);
    await page.keyboard.press("e");
    assert.match(await frameAt(graph, 3, 0.5), /^55 frames that only call the next wrapper2 /);
    assert.match(await frameAt(graph, 7, 0.1), /^parse /);
    await graph.focus();
    for (let depth = 0; depth < 7; depth++) await page.keyboard.press("ArrowDown");
    await expectText(page.getByRole("tooltip"), /^parse /);
    await page.getByRole("searchbox").fill("wrapper30");
    await waitFor("the match to be drawn", async () =>
      /^wrapper30 /.test(await frameAt(graph, 7, 0.5)),
    );
  }));
