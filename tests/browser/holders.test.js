// The steps from a wait to its stacks, and to the holder of its lock.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import {
  card,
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
import { Daemon } from "./harness/daemon.js";

const daemon = new Daemon();
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  const time = Math.floor(Date.now() / 60_000) * 60 - 300;
  const shop = { service: "shop", thread: "worker" };
  const goshop = { service: "goshop", wait: "network" };
  const waiter = { waiter: "<b>pay</b>", waiter_service: "shop" };
  for (const [kind, stacks, labels] of [
    ["offcpu", "main;<b>pay</b>;flock 9000", { ...shop, wait: "lock" }],
    ["offcpu", "main;save;fsync 3000", { ...shop, wait: "disk" }],
    ["holder", "main;copy_files;flock 8000", { service: "backup", ...waiter }],
    ["holder", "main;refund;flock 1000", { service: "shop", ...waiter }],
    [
      "remote",
      "net/http.(*persistConn).writeLoop;syscall.Syscall6 5000",
      { ...goshop, peer: "db:1" },
    ],
    ["await", "main.reserveStock;runtime.selectgo;runtime.gopark 5000", goshop],
  ])
    await daemon.import(`${stacks}\n`, labels, { kind, unit: "ms", time, duration: "10s" });
});
after(() => Promise.all([browser.close(), daemon.stop()]));

test("from a lock wait, one click leads to the stacks that held the lock", () =>
  withPage(browser, {}, async (page) => {
    const holders = card(page, "Lock holders");
    const bar = (cause) => card(page, "Threads").getByRole("button", { name: cause });
    await page.goto(daemon.url + hash({ view: "waiting", match: '{service="shop"}' }));
    await expectText(holders, /copy_files/);
    assert.deepEqual(await rowsOf(holders), [
      ["<b>pay</b> shop", "8.00 s", "copy_files backup"],
      ["<b>pay</b> shop", "1.00 s", "refund"],
    ]);
    await expectAccessible(page);

    await bar(/^disk/).click();
    await holders.waitFor({ state: "hidden" });
    await bar(/^lock/).click();
    await press(holders, "copy_files");
    await settled(page);
    assert.equal(stateOf(page).kind, "holder");
    await expectText(page.getByRole("main"), /copy_files/);
    assert.doesNotMatch(await page.getByRole("main").innerText(), /refund/);
  }));

test("the stacks of the answer lead with the function that it names", () =>
  withPage(browser, {}, async (page) => {
    const first = card(page, "Tables").getByRole("row").nth(1);
    await page.goto(daemon.url + hash({ view: "waiting", match: '{service="goshop"}' }));
    await expectText(card(page, "What it waits for"), /on db:1, from main.reserveStock/);
    await expectText(first, /main.reserveStock/);

    await page.getByRole("link", { name: "Its stacks over time" }).click();
    await settled(page);
    assert.equal(stateOf(page).kind, "await");
    await expectText(first, /main.reserveStock/);
    await press(page, "Own code");
    await expectText(first, /runtime.gopark/);
  }));
