// The SVG picture, and the files that speedscope must take, in real Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import Ajv from "ajv";

import { expectText, launch, withPage } from "./harness/browser.js";
import { casesOf } from "./harness/cases.js";
import { Daemon, ROOT, waitFor } from "./harness/daemon.js";

const SMOLDER = process.env.SMOLDER ?? join(ROOT, "build/smolder");
const SPEEDSCOPE = join(ROOT, "node_modules/speedscope/dist/release");
const HOSTILE = `</title><script>throw 1</script>]]>&"'`;

const STACKS = `main;big 99000
main;small;walk;walk;speck_[k] 10
main;small;walk 490
main;small;${HOSTILE} 500
`;

const PERF = `one 7/8 1.000: 20000000 cpu-clock:\n\t1 parse (/m)\n
one 7/8 1.500: 30000000 cpu-clock:\n\t1 parse (/m)\n
two 7/9 1.020: 10000000 cpu-clock:\n\t1 send (/m)\n`;

const folder = mkdtempSync(join(tmpdir(), "smolder-exports-"));
let browser;

before(async () => (browser = await launch()));
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

function convert(input, name, command = ["convert"]) {
  const path = join(folder, name);
  execFileSync(SMOLDER, [...command, "-", "-o", path], { input });
  return path;
}

const onPicture = (input, journey) =>
  withPage(browser, {}, async (page) => {
    await page.goto(pathToFileURL(convert(input, "picture.svg")).href);
    await journey(page);
  });

const box = (page, weight) => page.locator(`#boxes > [data-w="${weight}"]`).first();
const widthOf = async (page, weight) =>
  (await box(page, weight).locator("rect").boundingBox()).width;
const click = (page, weight) => box(page, weight).locator("rect").click();

test("a click zooms in, and shows what was too narrow to draw", () =>
  onPicture(STACKS, async (page) => {
    const whole = await widthOf(page, 100000);
    assert.equal(await box(page, 10).isVisible(), false);
    await click(page, 1000);
    assert.ok(Math.abs((await widthOf(page, 1000)) - whole) < 2);
    assert.ok(Math.abs((await widthOf(page, 10)) - whole / 100) < 3);
    assert.equal(await box(page, 99000).isVisible(), false);
    await page.locator("#reset").click();
    assert.ok(Math.abs((await widthOf(page, 99000)) - whole * 0.99) < 3);
  }));

test("search counts a recursive function once, of the whole and of the view", () =>
  onPicture(STACKS, async (page) => {
    await click(page, 1000);
    await page.keyboard.press("/");
    await page.keyboard.type("^wal");
    await expectText(page.locator("#matched"), /^0\.5% matched, 50% of the view$/);
    assert.equal(await page.locator(".match").count(), 2);
    await page.keyboard.press("Escape");
    assert.equal(await page.locator(".match").count(), 0);
  }));

test("the picture reads a search as the page does", () => {
  const { names, searches } = casesOf("searches");
  return onPicture(names.map((name) => `${name} 1\n`).join(""), async (page) => {
    for (const { typed, finds } of searches) {
      await page.locator("#search").fill(typed);
      assert.deepEqual(
        (await page.locator(".match text").allTextContents()).sort(),
        finds.toSorted(),
        typed,
      );
    }
  });
});

test("a tooltip shows a hostile name as text", () =>
  onPicture(STACKS, async (page) => {
    await click(page, 1000);
    await box(page, 500).locator("rect").hover();
    const text = await page.locator("#tooltip").innerText();
    assert.deepEqual(text.split("\n"), [HOSTILE, "500 samples, 0.50%", "self 500 samples, 0.50%"]);
  }));

test("an inverted picture gives self time to the function that ran, not to its callers", () =>
  withPage(browser, {}, async (page) => {
    await page.goto(
      pathToFileURL(
        convert("main;a;leaf 30\nmain;leaf 40\nother 5\n", "up.svg", ["flame", "--invert"]),
      ).href,
    );
    const tooltipOf = async (weight) => {
      await box(page, weight).locator("rect").hover();
      return (await page.locator("#tooltip").innerText()).split("\n");
    };
    assert.deepEqual(await tooltipOf(70), [
      "leaf",
      "70 samples, 93.33%",
      "self 70 samples, 93.33%",
    ]);
    assert.deepEqual(await tooltipOf(40), ["main", "40 samples, 53.33%"]);
  }));

test("a tall picture opens at its root, with the search box in view", () =>
  onPicture(`${"f;".repeat(2000)}g 7\n`, async (page) => {
    const inView = async (locator) => {
      const { y } = await locator.boundingBox();
      return y >= 0 && y < page.viewportSize().height;
    };
    await waitFor("the heading to follow", () => inView(page.locator("#search")));
    assert.ok(await inView(box(page, 7).locator("rect")));
  }));

test("the picture's script runs under the server's policy", async () => {
  const daemon = await new Daemon().start("--no-collect");
  try {
    await daemon.import(STACKS, { service: "shop" });
    await withPage(browser, { expected: /favicon|404/ }, async (page) => {
      const reply = await page.goto(`${daemon.url}/api/v1/profile?format=svg&to=now%2B1m`);
      assert.match(reply.headers()["content-security-policy"], /script-src 'sha256-/);
      await page.locator("#search").fill("big");
      await expectText(page.locator("#matched"), /^99% matched$/);
    });
  } finally {
    await daemon.stop();
  }
});

test("speedscope's schema accepts merged stacks and captures", () => {
  const read = (path) => JSON.parse(readFileSync(path, "utf8"));
  const ajv = new Ajv({ strict: false });
  const valid = ajv.compile(read(join(SPEEDSCOPE, "file-format-schema.json")));
  for (const input of [STACKS, PERF])
    assert.ok(valid(read(convert(input, "a.speedscope.json"))), ajv.errorsText(valid.errors));
});

for (const [name, input, row] of [
  ["merged.speedscope.json", STACKS, /99,000 \(99%\) 99,000 \(99%\) big/],
  ["merged.cpuprofile", STACKS, /99\.00ms \(99%\) 99\.00ms \(99%\) big/],
  ["capture.speedscope.json", PERF, /one 7: one 8 \(1\/2\).* 50\.00ms \(100%\) parse/],
  ["capture.cpuprofile", PERF, /50\.00ms \(\d+%\) 50\.00ms \(\d+%\) parse/],
])
  test(`speedscope itself opens ${name} with the right weights`, () =>
    withPage(browser, { expected: /WebGL/ }, async (page) => {
      await page.goto(pathToFileURL(join(SPEEDSCOPE, "index.html")).href);
      await page.locator("input[type=file]").setInputFiles(convert(input, name));
      await page.getByText("Sandwich").click();
      await expectText(page.locator("body"), row);
    }));
