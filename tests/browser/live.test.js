// The journeys that need a daemon that samples: live mode, waiting, captures and health.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import {
  card,
  drag,
  expectAccessible,
  expectText,
  frameAt,
  hash,
  launch,
  press,
  rowsOf,
  withPage,
} from "./harness/browser.js";
import { Daemon, ROOT, waitFor } from "./harness/daemon.js";

const daemon = new Daemon();
let browser, workload;

before(async () => {
  const program = join(daemon.folder, "shifts");
  execFileSync("gcc", [
    "-O2",
    "-D_GNU_SOURCE",
    "-pthread",
    join(ROOT, "tests/workloads/shifts.c"),
    "-o",
    program,
  ]);
  workload = spawn(program, { stdio: "ignore" });
  [browser] = await Promise.all([
    launch(),
    daemon.start(
      "--pid",
      workload.pid,
      "--bucket",
      "1s",
      "--frequency",
      499,
      "--service-rule",
      "night-shift:exe=.*",
    ),
  ]);
  await waitFor("samples", async () => (await daemon.get("top")).samples >= 100);
});
after(() => {
  workload.kill();
  return Promise.all([browser.close(), daemon.stop()]);
});

function journey(name, values, walk) {
  test(name, () =>
    withPage(browser, {}, async (page) => {
      await page.goto(`${daemon.url}/${hash({ from: "now-5m", ...values })}`);
      await walk(page);
    }),
  );
}

journey(
  "live mode follows new samples, and the hot spot is the busy function",
  {},
  async (page) => {
    const samples = async () =>
      Number(
        /([\d,]+) samples/
          .exec(await page.locator(".zoom-summary").innerText())[1]
          .replace(",", ""),
      );
    await press(page, "Live");
    for (let round = 0; round < 2; round++) {
      const seen = await samples();
      await waitFor("more samples", async () => (await samples()) > seen);
    }
    await press(page, "Live");
    await press(page, "Find the hot spot");
    await expectText(page.locator(".hot-spot"), /One wide plateau grind( \S+)? has/);
  },
);

journey(
  "waiting is split by cause, with idle time one click away",
  { view: "waiting" },
  async (page) => {
    const threads = card(page, "Threads");
    await expectText(threads.getByRole("row", { name: /worker/ }), /sleep \d/);
    await expectText(card(page, "Over time"), /s idle folded away/);
    await expectText(card(page, "What it waits for"), /^night-shift waits .* in all for a /);
    assert.doesNotMatch(await threads.innerText(), /idle/);
    await expectAccessible(page);

    await threads
      .getByRole("row", { name: /worker/ })
      .getByRole("button", { name: /^sleep/ })
      .click();
    await press(page, "Find the hot spot");
    await expectText(page.locator(".hot-spot"), /Mostly waiting rest( \S+)? has/);
    await press(page, "Show idle");
    await expectText(threads.getByRole("row", { name: /standby/ }), /idle (100|99)/);
  },
);

journey(
  "a capture is started from the page, and shown as a flame chart",
  { view: "captures", match: '{service="another"}' },
  async (page) => {
    await expectText(card(page, "Capture"), /No captures yet/);
    await press(page, "New capture");
    await page
      .getByRole("checkbox", { name: new RegExp(`^night-shift ${workload.pid} shifts`) })
      .check();
    await page.getByLabel("Seconds", { exact: true }).fill("1");
    await expectAccessible(page);
    await page.getByRole("button", { name: "Record" }).dblclick();

    const chart = page.getByRole("application", { name: "Flame chart" });
    await expectText(card(page, "Flame chart").locator(".legend"), /on CPU.*sleep/);
    assert.equal((await daemon.get("captures")).captures.length, 1);
    // The strip under a lane's title may have gaps between samples.
    const strip = [];
    for (const across of [0.3, 0.4, 0.5, 0.6, 0.7]) strip.push(await frameAt(chart, 0.9, across));
    assert.match(strip.join(), /shifts › worker \(\d+\) Lasts .* State (sleep|on CPU|runqueue)/);
    assert.equal((await rowsOf(card(page, "Tables")))[0][5], "grind shifts");
    await press(page, "Off-CPU");
    await page.getByRole("combobox", { name: "Thread" }).selectOption({ index: 1 });
    await page.getByRole("searchbox").fill("^(rest|grind|work)$");
    await expectText(page.locator(".matched"), /^Matched (100|9\d)/);

    const { id } = await (
      await daemon.call("captures", { pid: workload.pid, seconds: 30 }, { method: "POST" })
    ).json();
    await page.evaluate((next) => (location.hash = next), hash({ view: "captures", capture: id }));
    await expectText(card(page, "Capture"), /^Recording/);
    await press(page, "Download");
    await page.getByRole("dialog", { name: "Nothing to download" }).waitFor();
  },
);

journey(
  "health shows the overhead and each program's stack quality",
  { view: "health" },
  async (page) => {
    await expectText(
      page.locator(".tiles"),
      /^Daemon Sampling .* CPU \S+% of one core Memory \S+ MiB/,
    );
    await expectText(card(page, "Stack quality"), /shifts [\d,]+ \S+% \S+%/);
    await expectText(card(page, "Sampling"), /Rate 499 Hz/);
    const seen = await card(page, "Store").innerText();
    await waitFor("a refresh", async () => (await card(page, "Store").innerText()) !== seen);
    await expectAccessible(page);
  },
);

test("health says when an interpreter's own frames cannot be read", async () => {
  const lua = spawn("lua5.4", ["-e", "while true do end"], { stdio: "ignore" });
  const own = new Daemon();
  try {
    await own.start("--pid", lua.pid, "--bucket", "1s");
    await waitFor("samples", async () => (await own.get("top")).samples >= 10);
    await withPage(browser, {}, async (page) => {
      await page.goto(`${own.url}/${hash({ view: "health" })}`);
      await expectText(
        card(page, "Stack quality"),
        /lua5.4 .* Native only .* Lua's frames.*within Lua/,
      );
    });
  } finally {
    lua.kill();
    await own.stop();
  }
});

journey(
  "a real loss appears in Health by itself, and beside the figures",
  { view: "health" },
  async (page) => {
    const { pid } = daemon.process;
    const collector = Number(readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8"));
    await card(page, "Losses").waitFor();
    process.kill(collector, "SIGSTOP");
    await sleep(5000).finally(() => process.kill(collector, "SIGCONT"));
    await expectText(
      card(page, "Losses"),
      /\d s · paused The collector was held up.* What to do: Give smolderd more CPU/,
    );
    await expectText(page.locator(".tiles"), /Lost \d/);
    await page.getByRole("link", { name: "Profile" }).click();
    await expectText(card(page, "Flame graph"), /The collector was paused for \d/);
  },
);

journey(
  "a stall's mark leads to its moment, as a flame graph, a difference and a flame chart",
  { from: "now-20s" },
  async (page) => {
    workload.kill("SIGSTOP");
    await sleep(700);
    workload.kill("SIGCONT");
    await waitFor("the stall", async () =>
      (await daemon.get("stalls")).stalls.some(
        ({ cause, ongoing }) => cause === "other" && !ongoing,
      ),
    );
    await page.goto(`${daemon.url}/${hash({ from: "now-21s" })}`);
    await page.getByRole("button", { name: /Stalls, up to/ }).click();
    const stopped = card(page, "Stalls").locator("tr", { hasText: "was stopped" }).first();
    await stopped.getByRole("button").click();
    await expectText(
      page.locator(".chip", { hasText: "–" }),
      /\d\.\d{3} – .*\((\d+ ms|[\d.]+ s)\)/,
    );
    assert.equal(await stopped.getAttribute("aria-current"), "true");
    await expectAccessible(page);

    await press(page, "Flame chart");
    await expectText(card(page, "Flame chart"), /sampled every 2(\.\d+)? ms/);
    await page.getByRole("button", { name: "CPU", exact: true }).first().click();
    await press(page, "Flame graph");
    await drag(page.getByRole("application", { name: "Heatmap" }), 0.1, 0.99);
    await expectText(card(page, "Tables"), /grind/);
    await press(page, "Difference");
    await expectText(card(page, "Time around"), /on each side of it/);
  },
);
