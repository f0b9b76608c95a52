// The steps from memory that grows to the function that allocates it, and from a crash to its last
// seconds.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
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
  rowsOf,
  settled,
  stateOf,
  withPage,
} from "./harness/browser.js";
import { Daemon, ROOT, waitFor } from "./harness/daemon.js";

const MIB = 2 ** 20;
const start = Math.floor(Date.now() / 60_000) * 60 - 7200;
const daemon = new Daemon();
let browser, python;

before(async () => {
  const script = join(ROOT, "tests/workloads/dying/dying.py");
  python = spawn("prlimit", ["--core=0", "/usr/bin/python3", script], { cwd: daemon.folder });
  await once(python.stdout, "data");
  [browser] = await Promise.all([launch(), daemon.start("--pid", python.pid, "--bucket=1s")]);
  for (let minute = 0; minute < 10; minute++) {
    const params = { unit: "bytes", time: start + 60 * minute, duration: "1m" };
    const kept = 10 * minute * MIB;
    await daemon.import(
      `[anonymous] ${100 * MIB + kept}\n`,
      { service: "<b>shop</b>", pid: "41", memory_limit: `${256 * MIB}` },
      { ...params, kind: "rss" },
    );
    await daemon.import(
      `main;serve;remember ${MIB + kept}\nmain;load ${90 * MIB}\n`,
      { service: "<b>shop</b>" },
      { ...params, kind: "inuse_space" },
    );
  }
  await waitFor("a bucket", async () => (await daemon.get("status")).last_bucket_end);
  python.stdin.end();
  await waitFor("the crash", async () => (await daemon.get("events")).events.length);
});
after(() => Promise.all([python.kill(), browser.close(), daemon.stop()]));

test("from memory that grows, one click leads to the function that allocates it", () =>
  withPage(browser, {}, async (page) => {
    const memory = card(page, "Memory");
    await page.goto(daemon.url + hash({ from: start, to: start + 600 }));
    await card(page, "Needs attention").getByRole("link", { name: "Memory" }).click();
    await expectText(memory, /<b>shop<\/b> keeps growing, by 10.0 MiB a minute.* 256 MiB in 7 min/);
    assert.deepEqual(await rowsOf(memory), [["41", "190 MiB", "190 MiB", "256 MiB", "Growing"]]);
    await expectAccessible(page);

    await press(memory, "Show that function");
    await settled(page);
    assert.deepEqual([stateOf(page).kind, stateOf(page).function], ["inuse_space", "remember"]);
    await expectText(card(page, "Function"), /remember/);
  }));

test("the first screen leads to a crash's last seconds", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(daemon.url);
    const attention = card(page, "Needs attention");
    await expectText(attention, /process \d+ crashed with SIGSEGV/);
    await attention.getByRole("link", { name: "Death" }).click();
    await expectText(card(page, "Tables"), /<module> \(dying.py\)/);
  }));

test("a death's cross stands clear of a release's name, says what happened, and opens it", () =>
  withPage(browser, {}, async (page) => {
    const [death] = (await daemon.get("events")).events;
    const at = Math.floor(death.time);
    for (const [release, time] of Object.entries({ old: at - 200, "with-a-long-name": at - 5 }))
      await daemon.import("main;work 1\n", { service: "api", release }, { time, duration: "1s" });
    await page.addInitScript(() => {
      const { prototype } = CanvasRenderingContext2D;
      const { fillText } = prototype;
      prototype.fillText = function (text, x, y, ...rest) {
        const { actualBoundingBoxDescent: below } = this.measureText(text);
        if (text.startsWith("api with-a-long-name")) window.label = { bottom: y + below };
        fillText.call(this, text, x, y, ...rest);
      };
    });
    await page.goto(daemon.url + hash({ view: "memory", from: at - 300, to: at + 300 }));
    const timeline = card(page, "Over time");
    await expectText(timeline, /1 crash/);
    const label = await (await page.waitForFunction(() => window.label)).jsonValue();

    const canvas = timeline.locator("canvas");
    const cross = await canvas.evaluate((element) => {
      const { data, width } = element.getContext("2d").getImageData(0, 0, element.width, 40);
      const isRed = (i) => data[i + 3] > 200 && data[i] > data[i + 1] + 100;
      for (let i = 0; i < data.length; i += 4)
        if (isRed(i)) return { x: ((i / 4) % width) + 4, y: Math.floor(i / 4 / width) };
    });
    assert.ok(label.bottom <= cross.y, `${label.bottom} reaches below ${cross.y}`);

    const position = { x: cross.x, y: cross.y + 4 };
    await canvas.hover({ position });
    await expectText(
      page.getByRole("tooltip"),
      /Crash: .*SIGSEGV.* read_header \(dying.py:\d+\)\./s,
    );
    await canvas.click({ position });
    await settled(page);
    const { view, match } = stateOf(page);
    assert.ok(view === "moments" && match.includes(`pid="${python.pid}"`), match);
  }));
