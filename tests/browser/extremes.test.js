// Very many stacks, very deep ones, and hostile names, on the page and in the HTML export.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import {
  card,
  clickFrame,
  expectText,
  frameAt,
  hash,
  launch,
  press,
  rowsOf,
  settled,
  withPage,
} from "./harness/browser.js";
import { Daemon } from "./harness/daemon.js";
import { distinctStacks } from "./harness/stacks.js";

const daemon = new Daemon();
const many = distinctStacks(500_000, 10);
const DEPTH = 20_000;
const HOSTILE = [
  "<img src=x onerror=alert(1)>",
  "</script><script>alert(2)</script>",
  `a&amp"b'<!--`,
  "\x1b[31mred",
  "__proto__",
];
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  const time = "now-1m";
  await daemon.import(many.text, { service: "many" }, { time });
  const deep = Array.from({ length: DEPTH }, (_, i) => `level${i}`).join(";");
  await daemon.import(`${deep} 300\nlevel0;shallow 100\n`, { service: "deep" }, { time });
  // `small` is 0.1% of this, and three quarters of it lies in the recursion.
  const recursive =
    "main;big 396000\nmain;big;fib;fib 3600\nmain;small 100\nmain;small;fib 100\nmain;small;fib;fib;fib 200\n";
  await daemon.import(recursive, { service: "recursive" }, { time });
  const names = Buffer.from(HOSTILE.map((name) => `main;${name} 10\n`).join(""));
  await daemon.import(
    Buffer.concat([names, Buffer.from("main;bad\xff\xfe 5\n", "latin1")]),
    { service: "<b>hostile</b>" },
    { time },
  );
  const profile = {
    type: "sampled",
    name: "t",
    unit: "milliseconds",
    startValue: 0,
    endValue: 10,
    samples: [[0]],
    weights: [10],
  };
  const speedscope = {
    $schema: "https://www.speedscope.app/file-format-schema.json",
    shared: { frames: [{ name: "two\nlines" }] },
    profiles: [profile],
  };
  await daemon.import(JSON.stringify(speedscope), { service: "<b>hostile</b>" }, { time });
});
after(() => Promise.all([browser.close(), daemon.stop()]));

/** Walks one journey twice: on the page, and in the export of the same selection. */
function inBoth(name, service, walk) {
  const match = `{service="${service}"}`;
  const addresses = {
    page: async () => `${daemon.url}/${hash({ match, group: "-" })}`,
    export: async () => {
      const file = join(daemon.folder, "export.html");
      writeFileSync(
        file,
        await (await daemon.call("profile", { match, format: "html", title: HOSTILE[1] })).text(),
      );
      return pathToFileURL(file).href;
    },
  };
  for (const [where, address] of Object.entries(addresses)) {
    test(`${name}: ${where}`, () =>
      withPage(browser, {}, async (page) => {
        page.on("dialog", (dialog) => assert.fail(`a name ran as a script: ${dialog.message()}`));
        await page.goto(await address());
        await settled(page);
        await walk(page, page.getByRole("application", { name: "Flame graph" }), where);
      }));
  }
}

inBoth("500,000 stacks keep their exact total", "many", async (page, graph, where) => {
  const samples = new RegExp(`Samples ${many.total.toLocaleString("en")}$`);
  assert.match(await frameAt(graph, 0, 0.5), samples);
  if (where === "page") {
    // The lightest corner was pruned from the first reply, so it has to be fetched.
    for (const depth of [2, 3, 4, 5, 6]) await clickFrame(graph, depth, 0.99);
    await expectText(page.getByRole("navigation", { name: "Zoom" }), /f4_9.* 11 samples$/);
    assert.match(await frameAt(graph, 7, 0.05), /^f5_0 Total 20.0 ms/);
  } else {
    await press(page, "Invert");
    assert.match(await frameAt(graph, 0, 0.5), samples);
  }
});

inBoth("a stack 20,000 deep can be read to its end", "deep", async (page, graph) => {
  assert.match(await frameAt(graph, 4, 0.3), /^19,994 frames that only call the next level3 /);
  await clickFrame(graph, 4, 0.3);
  await settled(page);
  await graph.evaluate((element) => (element.scrollTop = element.scrollHeight));
  assert.match(await frameAt(graph, DEPTH, 0.3), /^level19999 Total 3.00 s · 75.0% Self 3.00 s/);
  await clickFrame(graph, DEPTH, 0.3);
  await expectText(page.getByRole("navigation", { name: "Zoom" }), /19996 more.*level19999/);
  await press(page, "Invert");
  assert.match(await frameAt(graph, 2, 0.3), /^level19998 Through it 3.00 s/);
  await press(page, "Top-down");
  await expectText(card(page, "Tables").locator("tbody tr").first(), /^4.00 s 100% 0 0% level0$/);
});

inBoth("a search within 0.1% counts each recursive sample once", "recursive", async (page) => {
  await page.evaluate(
    (zoom) => (location.hash += `&${zoom}`),
    hash({ zoom: '["main","small"]' }).slice(1),
  );
  await page.getByRole("searchbox").fill("fib");
  await expectText(page.locator(".matched"), /^Matched 75.0% of this zoom, 0.97% of all$/);
});

inBoth("hostile names stay text", "<b>hostile</b>", async (page, graph) => {
  const names = (await rowsOf(card(page, "Tables"))).map((cells) => cells[5]);
  assert.deepEqual(names.sort(), [...HOSTILE, "bad\ufffd\ufffd", "two lines", "main"].sort());
  await press(card(page, "Tables"), HOSTILE[0]);
  await expectText(card(page, "Function"), /^<img src=x onerror=alert\(1\)> .*Self 100 ms/);
  await press(card(page, "Function"), "Focus");
  assert.ok((await frameAt(graph, 2, 0.5)).startsWith(HOSTILE[0]));
  assert.equal(await page.locator("main img, main script, main b, .tooltip img").count(), 0);
});
