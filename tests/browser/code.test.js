// Own code and lines: from a Python service's first screen to its source.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import {
  card,
  colourAt,
  expectAccessible,
  expectText,
  frameAt,
  launch,
  press,
  rowsOf,
  settled,
  withPage,
} from "./harness/browser.js";
import { profileOf } from "./harness/cases.js";
import { Daemon } from "./harness/daemon.js";

const PACKAGES = "/venv/lib/python3.11/site-packages";
const START = ["run", "serve", "handle", "dispatch"].map(
  (name) => `${name} (app.py)_[j]@${PACKAGES}/flask/app.py:1`,
);
const SOURCE = [
  "import json",
  "",
  "def render(order):",
  "    rows = list(order)",
  '    return json.dumps(rows) + "<b>é</b>"',
];

/** A release of the service, in which `render` has 1 s on one line and 3 s on the next. */
function release(line) {
  const render = (at) =>
    `_start;${START.join(";")};render (orders.py)_[j]@/srv/1.0/shop/orders.py:${at}`;
  const dumps = "dumps (__init__.py)_[j]@/usr/lib/python3.11/json/__init__.py:231";
  const inside = "python3.11+0x1f1960%python3.11";
  return profileOf([`${render(line)};${inside} 100`, `${render(line + 1)};${dumps};${inside} 300`]);
}

const daemon = new Daemon();
let browser;

before(async () => {
  const link = "https://git.example.com/{service}/blob/{release}/{path}#L{line}";
  [browser] = await Promise.all([launch(), daemon.start("--no-collect", "--source-url", link)]);
  await daemon.import(release(14), { service: "orders", release: "1.0" }, { time: "now-9m" });
  await daemon.import(release(4), { service: "orders", release: "1.1" }, { time: "now-3m" });
});
after(() => Promise.all([browser.close(), daemon.stop()]));

test("a Python service opens on its own frames, and each switch is one click", () =>
  withPage(browser, {}, async (page) => {
    const graph = page.locator(".flame-graph");
    const heaviest = async () => {
      await settled(page);
      return (await rowsOf(page.locator(".functions")))[0].at(-1);
    };
    await page.goto(daemon.url);
    assert.equal(await heaviest(), "dumps (__init__.py)");
    assert.match(await frameAt(graph, 2, 0.5), /^4 frames that/);
    assert.match(await frameAt(graph, 3, 0.5), /^render .* Own code/);
    assert.match(await frameAt(graph, 4, 0.3), /^dumps .* Runtime/);
    const [own, runtime] = [await colourAt(graph, 3, 0.3), await colourAt(graph, 4, 0.3)];
    assert.ok(own[0] > own[2] + 60 && runtime[0] < runtime[2]);
    await expectText(
      card(page, "Flame graph").locator(".legend"),
      /^Own code Library Runtime Label$/,
    );
    await press(page, "Interpreter");
    assert.equal(await heaviest(), "python3.11+0x1f1960");
    await press(page, "Own code");
    assert.equal(await heaviest(), "render (orders.py)");
  }));

test("the hot spot leads to the newest release's lines, their links and the user's source", () =>
  withPage(browser, {}, async (page) => {
    const lines = page.locator(".lines");
    await page.goto(daemon.url);
    await press(page, "Find the hot spot");
    await expectText(
      page.locator(".hot-spot"),
      /render \(orders.py:5\) has 100.0% .* in json.dumps/,
    );
    await expectText(
      lines,
      /those of orders, release 1\.1\..*leave out older releases: 1\.0 \(4(\.0+)? s\)/,
    );
    const figures = async () =>
      (await rowsOf(lines)).map(([self, total, , text]) => [
        parseFloat(self) || 0,
        parseFloat(total) || 0,
        text,
      ]);
    assert.deepEqual(await figures(), [
      [1, 1, "shop/orders.py:4"],
      [0, 3, "shop/orders.py:5"],
    ]);
    assert.deepEqual(
      (await rowsOf(lines)).map((row) => parseFloat(row[2])),
      [25, 75],
    );
    assert.equal(
      await lines.getByRole("link").last().getAttribute("href"),
      "https://git.example.com/orders/blob/1.1/shop/orders.py#L5",
    );

    const checkout = join(daemon.folder, "checkout");
    for (const [folder, text] of [
      ["shop", `\ufeff${SOURCE.join("\r\n")}\r\n`],
      ["other", "pass\n"],
    ]) {
      mkdirSync(join(checkout, folder), { recursive: true });
      writeFileSync(join(checkout, folder, "orders.py"), text);
    }
    await settled(page);
    const sent = [];
    page.on("request", (request) => sent.push(request.url()));
    await lines.locator("input[webkitdirectory]").setInputFiles(checkout);
    await expectText(lines, /This is your shop\/orders.py. If it has changed/);
    assert.deepEqual(
      await figures(),
      SOURCE.map((text, i) => [
        Number(i === 3),
        [0, 0, 0, 1, 3][i],
        `${i + 1}${text}`.replace(/\s+/g, " "),
      ]),
    );
    assert.deepEqual(sent, []);
    await expectAccessible(page);
  }));
