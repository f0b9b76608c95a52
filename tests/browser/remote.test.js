// The Waiting view of a client whose time goes to a peer.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { after, before, test } from "node:test";

import {
  card,
  expectAccessible,
  expectText,
  hash,
  launch,
  press,
  stateOf,
  withPage,
} from "./harness/browser.js";
import { Daemon, ROOT, waitFor } from "./harness/daemon.js";

const daemon = new Daemon();
let browser, peer;

/** `checkout` makes 5 calls of 300 ms to `stock`. */
before(async () => {
  const program = join(daemon.folder, "checkout");
  execFileSync("gcc", ["-O2", "-g", join(ROOT, "tests/workloads/calls.c"), "-o", program]);
  const workload = spawn("sh", ["-c", `read go; exec ${program} tcp 5 300`]);
  const flags = ["--bucket=1s", "--service-rule=stock:comm=answerer"];
  [browser] = await Promise.all([launch(), daemon.start("--pid", workload.pid, ...flags)]);
  workload.stdin.end("\n");
  [peer] = String(await once(workload.stdout, "data")).split(" ");
  const { now } = await daemon.get("status");
  await waitFor("a bucket", async () => (await daemon.get("status")).last_bucket_end >= now);
});
after(() => Promise.all([browser.close(), daemon.stop()]));

test("the Waiting view leads with the peer, and links to its service", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(`${daemon.url}/${hash({ view: "waiting", match: '{service="checkout"}' })}`);
    const answer = card(page, "What it waits for");
    const sentence = `^checkout waits 3\\d\\d ms a call on ${peer} \\(stock\\), from reserve_stock \\(calls.c:\\d+\\)\\.`;
    await expectText(answer, new RegExp(sentence));
    await expectText(answer.getByRole("row", { name: peer }), /^checkout 1\.\d+ s 5 3\d\d ms/);
    await expectText(
      card(page, "Tables").getByRole("row", { name: "reserve_stock" }),
      / 5 3\d\d ms/,
    );
    await expectAccessible(page);

    await press(answer, peer);
    assert.equal(stateOf(page).part, `{service="checkout",peer="${peer}"}`);
    await answer.getByRole("link", { name: "The profile of stock" }).click();
    assert.equal(stateOf(page).match, '{service="stock"}');
    await expectText(card(page, "Tables"), /serve|main/);
  }));
