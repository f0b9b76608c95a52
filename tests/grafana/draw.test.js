// Grafana's own flame graph draws the daemon's replies, and its tooltips are read back.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { build } from "esbuild";

import { expectText, launch } from "../browser/harness/browser.js";
import { Daemon, ROOT } from "../browser/harness/daemon.js";

const CPU = "process_cpu:cpu:nanoseconds:cpu:nanoseconds";
const OUT = join(ROOT, "build/grafana");
const ROW = 22;
const daemon = new Daemon();
let browser;

before(async () => {
  await build({
    entryPoints: [join(ROOT, "tests/grafana/panel.js")],
    bundle: true,
    outfile: join(OUT, "panel.js"),
    define: { "process.env.NODE_ENV": '"production"', global: "globalThis" },
    loader: { ".ttf": "empty" },
    logLevel: "error",
  });
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  const same = "main;serve;parse 200\nmain;serve;render 300\nmain;serve;render;escape 100\n";
  const now = { time: "now-1m" };
  await daemon.import(`${same}main;gc 400\n`, { service: "shop", release: "1" }, now);
  await daemon.import(
    `${same}main;serve;render;compress 1400\n`,
    { service: "shop", release: "2" },
    now,
  );
});

after(() => Promise.all([browser?.close(), daemon.stop()]));

const selection = (release) => ({
  profileTypeID: CPU,
  labelSelector: `{service_name="shop",release="${release}"}`,
});

async function call(method, request) {
  const reply = await fetch(`${daemon.url}/querier.v1.QuerierService/${method}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(request),
  });
  assert.equal(reply.status, 200);
  return (await reply.json()).flamegraph;
}

/** The component takes bars depth first. Grafana's server, or Drilldown, puts them in that order. */
function fieldsOf({ names, levels }, sides) {
  const bars = levels.flatMap(({ values }, level) => {
    const rest = values.map(Number);
    const row = [];
    for (let end = 0; rest.length;) {
      const [[gap, value, self], [gapRight = 0, valueRight = 0, selfRight] = []] = Array.from(
        { length: sides },
        () => rest.splice(0, 3),
      );
      const start = end + gap + gapRight;
      end = start + value + valueRight;
      row.push({ level, start, label: names[rest.shift()], value, self, valueRight, selfRight });
    }
    return row;
  });
  bars.sort((a, b) => a.start - b.start || a.level - b.level);
  const weights = ["value", "self", "valueRight", "selfRight"].slice(0, 2 * sides);
  return ["level", "label", ...weights].map((name) => ({
    name,
    values: bars.map((bar) => bar[name]),
    config: weights.includes(name) ? { unit: "ns" } : {},
  }));
}

/** Draws the fields, and checks the tooltip at each row and part of the width. */
async function expectDrawn(name, fields, tooltips) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 420 } });
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.stack));
  page.setDefaultTimeout(120_000);
  // Grafana reads localStorage, which a page has only if it has an address.
  const body = "<meta charset=utf-8><main style='height: 400px; font: 14px sans-serif'></main>";
  await page.route("**", (route) => route.fulfill({ body, contentType: "text/html" }));
  await page.goto(daemon.url);
  await page.addScriptTag({ path: join(OUT, "panel.js") });
  assert.deepEqual(errors, []);
  await page.evaluate((given) => globalThis.draw(given), fields);
  await page.locator("canvas").waitFor();
  for (const [row, across, pattern] of tooltips) {
    const { width } = await page.locator("canvas").boundingBox();
    await page.locator("canvas").hover({ position: { x: width * across, y: (row + 0.5) * ROW } });
    await expectText(page.locator("body > :last-child"), pattern);
  }
  await page.screenshot({ path: join(OUT, `${name}.png`) });
  await page.close();
}

test("a flame graph has each function's time and share", async () => {
  await expectDrawn(
    "flame-graph",
    fieldsOf(await call("SelectMergeStacktraces", selection(1)), 1),
    [
      [2, 0.2, /^gc .*Total: 4 s \(40%\)/],
      [3, 0.8, /^render .*Total: 4 s \(40%\) Self: 3 s \(30%\)/],
    ],
  );
});

test("a diff has both sides, and what only one of them has", async () => {
  const graph = await call("Diff", { left: selection(1), right: selection(2) });
  await expectDrawn("diff", fieldsOf(graph, 2), [
    [2, 0.05, /^gc .*% of total 40% 0%/],
    [4, 0.7, /^compress .*% of total 0% 70%/],
    [3, 0.7, /^render .*% of total 40% 90%/],
  ]);
});
