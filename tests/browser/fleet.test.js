// The fleet view, on three hosts that ship to a real ClickHouse.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  card,
  expectAccessible,
  expectText,
  hash,
  launch,
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./harness/browser.js";
import { ClickHouse } from "./harness/clickhouse.js";
import { Daemon, waitFor } from "./harness/daemon.js";

const START = Math.floor(Date.now() / 60_000) * 60 - 1800;
const WINDOW = { from: START + 600, to: START + 700 };
const NAMES = ["web-1", "web-2", "<b>db</b>"];
const server = new ClickHouse();
const hosts = NAMES.map(() => new Daemon());
const reader = new Daemon();
let browser;

/** Host n runs `shop` on 5n cores and then, as `parse` doubles, on 6n; and `cron` on one. */
async function fill(daemon, host, n) {
  await daemon.start("--no-collect", "--ship-to", server.url, "--label", `host=${host}`);
  for (const [release, time, parse] of [
    ["1.0", START, 1],
    ["1.1", WINDOW.from, 2],
  ]) {
    const costs = Object.entries({ parse, render: 1, log: 1, route: 1, auth: 1 });
    const text = costs.map(([name, cores]) => `main;${name} ${n * cores * 10_000}\n`).join("");
    await daemon.import(text, { service: "shop", release, host }, { time, duration: "100s" });
  }
  const when = { time: WINDOW.from, duration: "100s" };
  await daemon.import("cron;tick 10000\n", { service: "cron", host }, when);
  await waitFor("shipping", async () => !(await daemon.get("status")).shipping.behind);
}

before(async () => {
  [browser] = await Promise.all([launch(), server.start()]);
  await Promise.all(hosts.map((daemon, i) => fill(daemon, NAMES[i], i + 1)));
  await hosts[0].stop();
  await server.sql(`ALTER TABLE smolder.hosts_2 UPDATE heartbeat = 0 WHERE host = 'web-1'`);
  await hosts[2].stop();
  await server.sql(
    `ALTER TABLE smolder.hosts_2 UPDATE heartbeat = 3600, clock_offset = toInt64(3600e9) WHERE host = '<b>db</b>'`,
  );
  await reader.start("--no-collect", "--fleet", server.url, "--bucket=1s", "--release-warmup=0");
  await waitFor("silence", async () => (await reader.get("hosts")).hosts.some((h) => h.silent));
  await waitFor("a wrong clock", async () =>
    (await reader.get("hosts")).hosts.some((host) => host.clock_wrong),
  );
  await waitFor("a verdict", async () => (await reader.get("releases")).releases.at(-1).verdict);
});

after(async () => {
  await Promise.all([browser?.close(), reader.stop(), ...hosts.map((daemon) => daemon.stop())]);
  await server.stop();
});

test("it ranks services, functions and hosts in cores, and leads to their stacks", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(reader.url + hash(WINDOW));
    await page.getByRole("link", { name: "Fleet", exact: true }).click();
    await expectText(card(page, "Hosts"), /2 reporting 1 silent 1 wrong clock/);
    await expectAccessible(page);
    assert.deepEqual(await rowsOf(card(page, "Services")), [
      ["shop", "36", "92.3%"],
      ["cron", "3", "7.7%"],
    ]);
    assert.deepEqual((await rowsOf(card(page, "Functions")))[0], ["parse", "12", "30.8%", "12"]);
    const listed = async () =>
      (await rowsOf(card(page, "Hosts"))).map(([name, state, , , cores]) => [name, state, cores]);
    assert.deepEqual(await listed(), [
      ["web-1", "Silent", "7"],
      ["<b>db</b>", "Clock 60 min ahead", "19"],
      ["web-2", "Up to date", "13"],
    ]);

    await page.getByLabel("Find a host").fill("WEB-2");
    assert.deepEqual(await listed(), [["web-2", "Up to date", "13"]]);
    await page.getByRole("link", { name: "web-2" }).click();
    await expectText(page.locator("main"), /130,000 samples.* 30\.8% 40,000 parse/);
    await expectText(page.locator("main"), /The clock is wrong on 1 host/);
    assert.equal(stateOf(page).match, '{host="web-2"}');
  }));

test("a release that regressed is listed while it ran, and opens its comparison", () =>
  withPage(browser, { colorScheme: "dark" }, async (page) => {
    await page.goto(reader.url + hash({ view: "fleet", from: START, to: START + 100 }));
    await expectText(card(page, "Regressions"), /No release in this selection has a verdict/);
    await page.goto(reader.url + hash({ view: "fleet", ...WINDOW }));
    await expectText(card(page, "Regressions"), /shop 1\.1 parse \+100% 6 1\.0 /);
    await page.getByRole("link", { name: "shop 1.1" }).click();
    await expectText(page.locator(".verdict"), /Regressed.*parse/);
  }));

test("one host's page has no fleet view, and says where it ships", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(hosts[1].url + hash({ view: "health" }));
    await expectText(card(page, "Shipping"), new RegExp(`${server.url}.*Waiting nothing`));
    await settled(page);
    assert.equal(await page.getByRole("link", { name: "Fleet", exact: true }).count(), 0);
  }));
