// What people type, what a choice belongs to, and what a page keeps while they work.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  card,
  download,
  expectAccessible,
  expectText,
  hash,
  launch,
  press,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./harness/browser.js";
import { Daemon, waitFor } from "./harness/daemon.js";
import { importTwoServices } from "./harness/two-services.js";

const daemon = new Daemon();
const NOW = Math.floor(Date.now() / 1000);
const ORDERS = '{service="orders"}';
const PRICING = '{service="pricing"}';
const MANY = { match: '{service="many"}', from: "now-3h" };
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  await importTwoServices(daemon, NOW);
  const lines = Array.from({ length: 300 }, (_, i) => `main;group${i % 3};f${i} ${400 - i}\n`);
  await daemon.import(lines.join(""), { service: "many" }, { time: NOW - 7200 });
});
after(() => Promise.all([browser.close(), daemon.stop()]));

function journey(name, values, walk, options = {}) {
  test(name, () =>
    withPage(browser, options, async (page) => {
      await page.goto(`${daemon.url}/${hash(values)}`);
      await settled(page);
      await walk(page);
    }),
  );
}

async function filterBy(page, text) {
  await page.getByRole("combobox", { name: "Filter by label" }).fill(text);
  await page.keyboard.press("Enter");
  await settled(page);
}

const summaryOf = (page) => page.locator(".zoom-summary");

journey("a service is chosen however it is typed", {}, async (page) => {
  for (const typed of [
    "pricing",
    "service=pri",
    "service='pricing'",
    "service=“pricing”",
    "PRIC",
  ]) {
    await filterBy(page, typed);
    assert.equal(stateOf(page).match, PRICING, typed);
    await press(page, 'Remove service="pricing"');
  }
  await filterBy(page, "service=r");
  await expectText(page.locator(".suggestions"), /Several match/);
  await filterBy(page, "billing");
  await expectText(
    page.locator(".suggestions"),
    /No service or label in this window has “billing”/,
  );
  assert.equal(stateOf(page).match, undefined);
});

journey(
  "a new From does not keep the To of another day",
  { from: NOW - 900, to: NOW - 600 },
  async (page) => {
    await page.keyboard.press("t");
    await page.getByLabel("From", { exact: true }).fill("2020-02-03 04:05");
    await page.keyboard.press("Enter");
    const time = Date.parse("2020-02-03T04:05Z") / 1000;
    assert.deepEqual(stateOf(page), { from: `${time - 300}`, to: `${time + 300}` });
  },
);

journey(
  "a choice ends with the selection that it was made in",
  { view: "waiting" },
  async (page) => {
    await card(page, "Threads").getByRole("button", { name: /^lock/ }).click();
    await press(card(page, "Tables"), "take_row");
    await press(card(page, "Function"), "Focus");
    await press(card(page, "Function"), "Highlight");
    await settled(page);
    assert.deepEqual(await page.locator(".chip > span").allTextContents(), [
      "focus: take_row",
      '{service="orders",thread="orders-1",wait="lock"}',
    ]);
    await filterBy(page, "pricing");
    assert.deepEqual(Object.keys(stateOf(page)).sort(), ["held", "match", "view"]);
    assert.equal((await rowsOf(card(page, "Tables")))[0][5], "ask_rates");

    await page.goto(`${daemon.url}/${hash({ view: "compare", base_work: 100, target_work: 900 })}`);
    await expectText(page.locator(".verdict"), /^Improved/);
    await filterBy(page, "orders");
    await expectText(page.locator(".verdict"), /^Regressed.*load_order/);
    assert.equal(await page.getByLabel("Requests before").inputValue(), "");
    await page.getByLabel("Requests before").fill("5");
    await page.keyboard.press("Enter");
    await expectText(page.locator(".work-counts"), /Fill in both/);

    await page.goto(
      `${daemon.url}/${hash({ view: "captures", capture: 2, range: "0-100000000" })}`,
    );
    await expectText(summaryOf(page), /^100 ms/);
    await page.getByRole("combobox", { name: "Capture" }).selectOption("1");
    await expectText(summaryOf(page), /^1.00 s/);
  },
);

journey(
  "cards, downloads and links keep to the samples that are shown",
  { match: ORDERS, from: "now-15m", to: NOW + 3600 },
  async (page) => {
    await expectText(summaryOf(page), /^81.0 s/);
    const link = page.url();
    const later = Number(stateOf(page).held.split("-")[1]) + 20;
    await daemon.import(
      "main;serve_orders;load_order 100\n",
      { service: "orders" },
      { time: later },
    );
    await press(card(page, "Tables"), "load_order");
    await expectText(card(page, "Function"), /Self 40.0 s/);
    assert.match((await download(page, /^Folded/)).text, /load_order 40000000\n/);
    await page.goto("about:blank");
    await page.goto(link);
    await expectText(summaryOf(page), /^81.0 s/);
    await press(page, "Refresh");
    await expectText(summaryOf(page), /^82.0 s/);

    // Samples that come late, within the window, reach every card together.
    await daemon.import(
      "main;serve_orders;load_order 200\n",
      { service: "orders" },
      { time: NOW - 50 },
    );
    await press(card(page, "Tables"), "load_order");
    await expectText(card(page, "Function"), /Self 43.0 s/);
    await expectText(summaryOf(page), /^84.0 s/);
    await expectText(card(page, "Tables").locator("tbody tr").first(), /^43.0 s/);
  },
);

journey(
  "a comparison's link and download keep its releases and their samples",
  { view: "compare" },
  async (page) => {
    await expectText(page.locator(".figures"), /After .* 5,000 samples/);
    const link = page.url();
    const labels = { service: stateOf(page).service, release: "1.1" };
    await daemon.import("main;extra 700\n", labels, { time: NOW - 150 });
    await daemon.import("main;extra 700\n", { ...labels, release: "1.2" }, { time: NOW - 130 });
    assert.equal(JSON.parse((await download(page, /^JSON/)).text).target.samples, 5000);
    await page.goto("about:blank");
    await page.goto(link);
    await expectText(page.locator(".figures"), /After .* 5,000 samples/);
  },
);

journey("a table keeps its scroll, and a tree its open rows", MANY, async (page) => {
  const box = page.getByRole("group", { name: "Functions", exact: true });
  const isKept = async () => {
    await settled(page);
    assert.equal(await box.evaluate((element) => element.scrollTop), 300);
  };
  await box.evaluate(
    (element) =>
      new Promise((done) => {
        element.addEventListener("scroll", done);
        element.scrollTop = 300;
      }),
  );
  await press(page, "Show more");
  await expectText(card(page, "Tables"), /250 of 304 functions/);
  await isKept();
  await press(page, "Refresh");
  await isKept();
  await page.getByRole("link", { name: "Health" }).click();
  await page.goBack();
  await isKept();

  await press(page, "Top-down");
  await page.getByRole("row", { name: /group1/ }).click();
  for (const leave of [
    () => press(page, "Refresh"),
    () => press(page, "Bottom-up").then(() => page.goBack()),
  ]) {
    await leave();
    await settled(page);
    assert.equal(
      await page.getByRole("row", { name: /group1/ }).getAttribute("aria-expanded"),
      "true",
    );
  }
});

journey("the keyboard goes from a row to its function, and back", MANY, async (page) => {
  for (const key of ["u", "ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expectText(page.locator(":focus"), /^f2 × Self 3.98 s/);
  await page.keyboard.press("Escape");
  await expectText(page.locator(":focus"), /^f2$/);
  await page.keyboard.press("Tab");
  await expectText(page.locator(":focus"), /^Show more$/);
});

journey("the first stop of the Tab key skips to the functions", MANY, async (page) => {
  for (const key of ["Tab", "Enter", "Enter"]) await page.keyboard.press(key);
  await expectText(page.locator(":focus"), /^f0 × Self/);
});

/** An API parameter in quotes, with a value or with an underscore, a flag, or a route. */
const NOT_THE_PAGES =
  /'(match|from|to|focus|ignore|hide|kind|group_by|pid|time)'|\b(base|target)_\w+|\b(time|from|to|pid|frequency)=|--[a-z]|api\/v1/;

journey(
  "errors name the page's controls",
  {},
  async (page) => {
    for (const [values, words] of [
      [{ match: "{service=~'('}" }, /^Cannot use the label filter: /],
      [{ hide: "(" }, /^Cannot use Hide: /],
      [{ from: "now-1h", to: "now-2h" }, /^From .* is not before To .* Choose a To/],
      [{ from: "soon" }, /^Cannot use From: /],
      [{ group: "a b" }, /^Cannot use Group by: /],
      [{ view: "compare", base_work: 0, target_work: 5 }, /^Requests before is not/],
    ]) {
      await page.goto(`${daemon.url}/${hash(values)}`);
      await expectText(page.getByRole("alert").first(), words);
      await settled(page);
      assert.doesNotMatch(await page.locator("main").innerText(), NOT_THE_PAGES);
    }
    await page.goto(`${daemon.url}/${hash({ view: "captures" })}`);
    await press(page, "New capture");
    await page.getByLabel("Process ids").fill("1");
    await press(page, "Record");
    await expectText(page.getByRole("alert"), /daemon/);
    assert.doesNotMatch(await page.getByRole("alert").innerText(), NOT_THE_PAGES);
  },
  { expected: /status of 4/ },
);

journey(
  "on a phone, every view fits and every table shows its names",
  {},
  async (page) => {
    for (const values of [
      { function: "load_order", focus: "^serve_orders$", match: ORDERS, hot: 1 },
      { table: "down" },
      ...["waiting", "compare", "captures", "health", "imports"].map((view) => ({ view })),
      {
        view: "compare",
        by: "windows",
        base_from: NOW - 700,
        base_to: NOW - 400,
        target_from: NOW - 400,
        target_to: NOW,
      },
    ]) {
      await page.goto(`${daemon.url}/${hash(values)}`);
      await settled(page);
      const misfits = () =>
        page.evaluate(() => {
          const { clientWidth, scrollWidth } = document.documentElement;
          const names = [...document.querySelectorAll("td .name")].filter((name) =>
            name.checkVisibility(),
          );
          const hidden = names.filter(
            (name) => name.getBoundingClientRect().left > clientWidth - 130,
          );
          return [
            ...(scrollWidth > clientWidth ? ["the page"] : []),
            ...hidden.map((name) => name.textContent),
          ];
        });
      await waitFor("the layout", async () => !(await misfits()).length, 5).catch(async () =>
        assert.deepEqual(await misfits(), [], JSON.stringify(values)),
      );
    }
    await expectAccessible(page);
  },
  { viewport: { width: 390, height: 760 } },
);
