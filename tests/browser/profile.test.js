// The first screen, on imported stacks whose figures can be worked out by hand.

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
import { SHAPES, SHOP } from "./harness/stacks.js";

const daemon = new Daemon();
const NOW = Math.floor(Date.now() / 1000);
/** An instant of some hours ago, at ten past. */
const EARLIER = Math.floor(NOW / 3600) * 3600 - 5 * 3600 + 600;
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  await daemon.import(SHOP, { service: "shop", release: "1" }, { time: NOW - 20 });
  await daemon.import("main;compact 250\n", { service: "batch" }, { time: NOW - 200 });
  await daemon.import("main;old_work 100\n", { service: "batch" }, { time: EARLIER });
  for (const [service, stacks] of Object.entries(SHAPES))
    await daemon.import(stacks, { service }, { time: NOW - 7200 });
});
after(() => Promise.all([browser.close(), daemon.stop()]));

function journey(name, values, walk, options = {}) {
  test(name, () =>
    withPage(browser, options, async (page) => {
      await page.goto(`${daemon.url}/${values ? hash({ from: "now-1h", ...values }) : ""}`);
      await settled(page);
      await walk(page, page.getByRole("application", { name: "Flame graph" }));
    }),
  );
}

const SHOP_ONLY = { match: '{service="shop"}', group: "-" };

journey(
  "the first screen shows every service, and a click zooms until Back",
  null,
  async (page, graph) => {
    await expectText(card(page, "Over time"), /CPU time, in cores.*shop batch/);
    assert.match(await frameAt(graph, 1, 0.4), /^shop Total 10.0 s · 80.0% Samples 1,000/);
    assert.match(await frameAt(graph, 1, 0.9), /^batch Total 2.50 s · 20.0%/);
    const [first] = await rowsOf(card(page, "Tables"));
    assert.deepEqual(first, ["4.00 s", "32.0%", "5.00 s", "40.0%", "400", "parse"]);
    await expectAccessible(page);

    await clickFrame(graph, 4, 0.1);
    await expectText(
      page.getByRole("navigation", { name: "Zoom" }),
      /shop › main › serve › parse.*40.0% of all/,
    );
    assert.match(await frameAt(graph, 5, 0.1), /^copy Total 1.00 s/);
    await page.reload();
    assert.match(await frameAt(graph, 4, 0.95), /^parse Total 5.00 s · 40.0% Self 4.00 s · 32.0%/);
    await page.goBack();
    assert.match(await frameAt(graph, 1, 0.9), /^batch/);
  },
);

journey(
  "order, direction, inversion and folding rearrange the graph",
  SHOP_ONLY,
  async (page, graph) => {
    assert.match(await frameAt(graph, 2, 0.05), /^serve/);
    await press(page, "A–Z");
    assert.match(await frameAt(graph, 2, 0.05), /^audit/);
    assert.match(await frameAt(graph, 4, 0.02), /^walk Total 1.00 s/);
    await press(page, "Fold recursion");
    assert.match(await frameAt(graph, 3, 0.02), /^walk Total 1.50 s · 15.0% Self 1.50 s/);
    assert.equal(await frameAt(graph, 4, 0.02), null);
    await press(page, "A–Z");
    await press(page, "Invert");
    assert.match(await frameAt(graph, 1, 0.05), /^parse Self 4.00 s · 40.0%/);
    assert.match(await frameAt(graph, 2, 0.05), /^serve Through it 4.00 s · 40.0% Self of parse/);

    await press(page, "Flip");
    const { x, y, height } = await graph.boundingBox();
    await page.mouse.move(x + 50, y + height - 5);
    await expectText(page.getByRole("tooltip"), /^all Total 10.0 s/);
  },
);

journey(
  "own code and the kernel have their colours, and the legend names them",
  SHOP_ONLY,
  async (page, graph) => {
    await expectText(card(page, "Flame graph").locator(".legend"), /^Own code Kernel$/);
    const strongest = async (depth, across) => {
      const colour = await colourAt(graph, depth, across);
      return ["red", "green", "blue"][colour.indexOf(Math.max(...colour))];
    };
    assert.deepEqual(
      [await strongest(3, 0.2), await strongest(3, 0.55), await strongest(3, 0.8)],
      ["red", "red", "blue"],
    );
  },
);

journey("a frame can be focused on or hidden from its menu", SHOP_ONLY, async (page, graph) => {
  await clickFrame(graph, 2, 0.3, { button: "right" });
  await page.getByRole("button", { name: /^Hide/ }).click();
  assert.match(await frameAt(graph, 2, 0.3), /^parse/);
  await clickFrame(graph, 2, 0.3, { button: "right" });
  await page.getByRole("button", { name: /^Focus/ }).click();
  assert.match(await frameAt(graph, 0, 0.5), /^all Total 5.00 s/);
  await press(page, "Remove focus: parse");
  assert.match(await frameAt(graph, 0, 0.5), /^all Total 10.0 s/);
});

journey("search takes a name or a regex", SHOP_ONLY, async (page) => {
  await page.getByRole("searchbox").fill("^(parse|copy)$");
  await expectText(page.locator(".matched"), /^Matched 50.0% of all$/);
  await page.getByRole("searchbox").fill("render (");
  await expectText(page.locator(".matched"), /^Matched 25.0% of all$/);
  await page.getByRole("searchbox").fill("absent");
  await expectText(page.locator(".matched"), /^No match$/);
});

journey("the tables sort, open as trees, and describe one function", SHOP_ONLY, async (page) => {
  const tables = card(page, "Tables");
  await press(tables, "Total");
  await expectText(tables.locator("tbody tr").first(), /^0 0% 10.0 s 100% 0 main$/);
  await press(tables, "parse");
  await expectText(
    card(page, "Function"),
    /Self 4.00 s.*History.*serve 5.00 s 100%.*copy 1.00 s 20.0%/,
  );

  await press(tables, "Top-down");
  await expectText(tables, /main.*serve.*parse.*audit/);
  await tables.getByRole("row", { name: /audit/ }).click();
  await expectText(tables.getByRole("row", { name: /walk/ }), /^1.50 s 15.0% 500 ms 5.0% walk$/);
  await expectAccessible(page);

  await press(tables, "Bottom-up");
  await expectText(tables.locator("tbody tr").first(), /^4.00 s 40.0% parse$/);
  await tables.locator("tbody tr").first().press("ArrowRight");
  await page.keyboard.press("ArrowDown");
  await expectText(page.locator(":focus"), /^4.00 s 40.0% serve$/);
});

journey("the hot spot is found and its shape named", { from: "now-3h" }, async (page, graph) => {
  const find = async (service, pattern) => {
    await page.goto(`${daemon.url}/${hash({ from: "now-3h", match: `{service="${service}"}` })}`);
    await press(page, "Find the hot spot");
    await expectText(page.locator(".hot-spot"), pattern);
  };
  await find("shop", /One wide plateau parse has 40.0%/);
  await expectText(page.locator("[aria-current=location]"), /^serve$/);
  await expectText(card(page, "Function"), /^parse/);
  await find("spread", /spread over many callers lock has 60.0%/);
  assert.match(await frameAt(graph, 1, 0.9), /^lock Self 6.00 s/);
  await find("recursive", /Deep recursion descend has/);
  await expectText(page.locator("[aria-current=location]"), /^main$/);
  assert.equal(stateOf(page).fold, undefined);
  await find("scarce", /Only 4 samples/);
});

journey("label filters suggest names, then values", {}, async (page, graph) => {
  await page.keyboard.press("f");
  await page.keyboard.type("serv");
  await page.getByRole("option", { name: "service", exact: true }).click();
  await expectText(page.getByRole("listbox"), /^shop 10.0 s batch 2.50 s$/);
  await expectAccessible(page);
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.equal(stateOf(page).match, '{service="batch"}');
  assert.match(await frameAt(graph, 0, 0.5), /^all Total 2.50 s/);

  await press(page, 'Remove service="batch"');
  await page.getByRole("combobox", { name: "Filter by label" }).fill("service!~ba.*");
  await page.keyboard.press("Enter");
  assert.match(await frameAt(graph, 0, 0.5), /^all Total 10.0 s/);
});

journey(
  "a window comes from a drag, a typed time or a preset",
  { from: NOW - 300, to: NOW },
  async (page, graph) => {
    await drag(page.getByRole("application", { name: "Chart over time" }), 0.1, 0.6);
    assert.match(await frameAt(graph, 1, 0.5), /^batch Total 2.50 s · 100%/);

    await page.keyboard.press("t");
    await page.getByLabel("From", { exact: true }).fill("teatime");
    await page.keyboard.press("Enter");
    await expectText(page.getByRole("alert"), /“teatime” is not a time/);
    await expectAccessible(page);
    await page
      .getByLabel("From", { exact: true })
      .fill(new Date(EARLIER * 1000).toISOString().slice(11, 16));
    await page.keyboard.press("Enter");
    assert.deepEqual(stateOf(page), { from: `${EARLIER - 300}`, to: `${EARLIER + 300}` });
    assert.match(await frameAt(graph, 3, 0.5), /^old_work/);

    await page.keyboard.press("t");
    await press(page, "Last hour");
    assert.match(await frameAt(graph, 1, 0.5), /^shop Total 10.0 s · 80.0%/);
  },
);

journey("the keyboard reaches the frames, and the help lists the keys", SHOP_ONLY, async (page) => {
  for (const key of ["g", "ArrowDown", "ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  await expectText(page.getByRole("tooltip"), /^audit/);
  await page.keyboard.press("Enter");
  assert.equal(stateOf(page).zoom, '["main","audit"]');
  await page.keyboard.press("Escape");
  assert.equal(stateOf(page).zoom, '["main"]');
  await page.keyboard.press("?");
  await expectText(page.getByRole("dialog", { name: "Help" }), /h Find the hot spot/);
  await expectAccessible(page);
});

journey(
  "a narrow, dark screen holds everything, and the theme can be changed",
  { function: "parse", hot: 1 },
  async (page, graph) => {
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    await expectAccessible(page);
    const brightness = async () => Math.max(...(await colourAt(graph, 6, 0.99)));
    assert.ok((await brightness()) < 60);
    await page.keyboard.press("c");
    await page.reload();
    await settled(page);
    assert.equal(await brightness(), 255);
    await page.evaluate(() => localStorage.clear());
  },
  { colorScheme: "dark", viewport: { width: 720, height: 640 } },
);

journey("a stale reply never overwrites a newer one", {}, async (page, graph) => {
  // The old replies arrive late whether or not the page gave up on them.
  await page.evaluate(() => {
    const real = window.fetch;
    window.held = [];
    window.fetch = async (url, { headers }) => {
      const body = await (await real(url, { headers })).json();
      if (url.includes("batch")) await new Promise((release) => window.held.push(release));
      return { ok: true, json: async () => body };
    };
  });
  await press(card(page, "Over time"), "batch");
  await waitFor("the slow replies", () => page.evaluate(() => window.held.length === 8));
  await page.evaluate(
    (newer) => (location.hash = newer),
    hash({ from: "now-1h", match: '{service="shop"}' }),
  );
  await expectText(page.locator(".zoom-summary"), /^10.0 s/);
  await page.evaluate(() => window.held.forEach((release) => release()));
  assert.match(await frameAt(graph, 1, 0.5), /^shop/);
  assert.equal((await rowsOf(card(page, "Tables")))[0][5], "parse");
});

journey(
  "an error gives the server's words, and can be tried again",
  { focus: "(" },
  async (page, graph) => {
    await expectText(card(page, "Flame graph").getByRole("alert"), /^Cannot use Focus: /);
    await page.route("**/api/v1/profile?*", (route) => route.abort(), { times: 1 });
    await press(page, "Remove focus: (");
    await expectText(card(page, "Flame graph").getByRole("alert"), /Cannot reach the daemon/);
    await press(card(page, "Flame graph"), "Try again");
    assert.match(await frameAt(graph, 0, 0.5), /^all Total 12.5 s/);
  },
  { expected: /Failed to load resource/ },
);

journey("with the browser's clock an hour off, the server's counts", {}, async (page, graph) => {
  await page.addInitScript(() => {
    const { now } = Date;
    Date.now = () => now() + 3600_000;
  });
  await page.reload();
  assert.match(await frameAt(graph, 0, 0.5), /^all Total 12.5 s/);
  await press(page, "Later");
  assert.ok(Number(stateOf(page).to) < Date.now() / 1000 + 60);
});

journey(
  "an empty window says where there is data",
  { from: "now-9d", to: "now-8d" },
  async (page, graph) => {
    await expectText(card(page, "Flame graph"), /No data for .* There is data from /);
    await press(page, "Show the newest data");
    assert.match(await frameAt(graph, 0, 0.5), /^all Total 12.5 s/);
  },
);
