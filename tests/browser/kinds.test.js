// Kinds other than time, a sample's own labels, and namesakes, from pprof files written here.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  card,
  colourAt,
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
import { Daemon } from "./harness/daemon.js";
import { pprofOf } from "./harness/pprof.js";

const MIB = 2 ** 20;
const START = Math.floor(Date.now() / 60_000) * 60 - 600;
const daemon = new Daemon();
let browser;

/** Release 1 holds 2 and then 4 MiB in `cache`, and release 2 holds 9. `pool` holds 1 MiB throughout. */
before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  for (const [release, offset, held] of [
    ["1", 0, 2],
    ["1", 10, 4],
    ["2", 120, 9],
  ]) {
    const samples = [
      ["main;cache", held * MIB, { tenant: "big" }],
      ["main;pool", MIB, { tenant: "small" }],
    ];
    for (const type of ["inuse_space", "alloc_space"])
      await daemon.import(
        pprofOf(type, "bytes", samples),
        { service: "heap", release },
        { time: START + offset, duration: "10s" },
      );
  }
  for (const [offset, samples] of [
    [0, [["main;get@orders/views.py", 3e9]]],
    [60, [["main;get@users/views.py", 1e9]]],
  ])
    await daemon.import(
      pprofOf("cpu", "nanoseconds", samples),
      { service: "web" },
      { time: START + offset, duration: "10s" },
    );
});
after(() => Promise.all([browser.close(), daemon.stop()]));

function journey(name, values, walk) {
  test(name, () =>
    withPage(browser, {}, async (page) => {
      await page.goto(`${daemon.url}/${hash(values)}`);
      await settled(page);
      await walk(page, page.getByRole("application", { name: "Flame graph" }));
    }),
  );
}

async function lastStep(page) {
  await settled(page);
  const chart = page.getByRole("application", { name: "Chart over time" });
  for (const key of ["Escape", "ArrowLeft"]) await chart.press(key);
  return page.getByRole("tooltip").locator("dd").first().innerText();
}

journey(
  "a level is a mean, and a flow a sum, each in its own unit",
  { match: '{service="heap"}', from: START, to: START + 20 },
  async (page, graph) => {
    await expectText(
      page.getByRole("group", { name: "Kind" }),
      /^Memory in use Memory allocated CPU$/,
    );
    await press(page, "Memory in use");
    await expectText(page.locator(".zoom-summary"), /^4 MiB on average/);
    assert.match(await frameAt(graph, 3, 0.5), /^cache Total 3 MiB · 75.0%/);
    assert.deepEqual((await rowsOf(card(page, "Tables")))[0].slice(0, 2), ["3 MiB", "75.0%"]);
    assert.equal(await lastStep(page), "5 MiB");
    await expectAccessible(page);

    await press(page, "Memory allocated");
    await expectText(page.locator(".zoom-summary"), /^8 MiB/);
    assert.equal(await lastStep(page), "512 KiB/s");
    await page.getByRole("combobox", { name: "Group by" }).selectOption("tenant");
    assert.match(await frameAt(graph, 1, 0.9), /^small Total 2 MiB/);
  },
);

journey(
  "two releases' heaps are compared in bytes",
  { view: "compare", kind: "inuse_space" },
  async (page) => {
    await expectText(page.locator(".figures"), /^Before .* 4 MiB After .* 10 MiB/);
    await press(page, "Absolute");
    const graph = page.getByRole("application", { name: "Differential flame graph" });
    assert.match(await frameAt(graph, 2, 0.3), /^cache Before 3 MiB · 75.0% After 9 MiB · 90.0%/);
  },
);

journey(
  "namesakes are apart, and a longer name holds where it is not needed",
  { match: '{service="web"}', group: "-" },
  async (page, graph) => {
    const names = (await rowsOf(card(page, "Tables"))).map((cells) => [cells[0], cells[5]]);
    assert.deepEqual(names.slice(0, 2), [
      ["3.00 s", "get (orders/views.py)"],
      ["1.00 s", "get (users/views.py)"],
    ]);
    await page.getByRole("searchbox").fill("^get$");
    await expectText(page.locator(".matched"), /^Matched 100% of all$/);
    await press(card(page, "Tables"), "get (users/views.py)");
    await press(card(page, "Function"), "Highlight");
    await expectText(page.locator(".matched"), /^Matched 25.0% of all$/);

    await page.evaluate(
      (next) => (location.hash = next),
      hash({ ...stateOf(page), held: "", from: START + 60, to: START + 70 }),
    );
    await expectText(page.locator(".matched"), /^Matched 100% of all$/);
    await expectText(card(page, "Function"), /Self 1.00 s/);
    assert.match(await frameAt(graph, 2, 0.5), /^get Total 1.00 s/);
    const [, green, blue] = await colourAt(graph, 2, 0.5);
    assert.ok(blue > green + 40, "the box is highlighted");

    await page.goto(`${daemon.url}/${hash({ function: "get" })}`);
    await expectText(card(page, "Function"), /Self 4.00 s.* get \(orders\/views.py\) 3.00 s 75.0%/);
  },
);
