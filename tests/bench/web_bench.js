// Driven by web.py. Takes the number of rounds, and prints a Markdown table.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";

import { ROW, launch, settled, withPage } from "../browser/harness/browser.js";
import { Daemon, ROOT } from "../browser/harness/daemon.js";
import { seeded } from "../browser/harness/stacks.js";

const STACKS = 100_000;
const ZOOMS = 20;
const VIEWPORT = { width: 1920, height: 1080 };

/** Each new stack leaves an earlier one near its leaf, as a real program's do. */
function realisticStacks() {
  const random = seeded(7);
  const pick = (count) => Math.floor(random() * count);
  const frame = () => `module${pick(40)}::function_${pick(500)}`;
  const stacks = [["main"]];
  const lines = new Map();
  while (lines.size < STACKS) {
    const earlier = stacks[pick(stacks.length)];
    const kept = earlier.slice(0, Math.max(1, earlier.length - pick(3)));
    const stack = [...kept, ...Array.from({ length: 1 + pick(4) }, frame)];
    stacks.push(stack);
    lines.set(stack.join(";"), Math.ceil(1 / (random() + 0.002)));
  }
  return [...lines].map(([stack, count]) => `${stack} ${count}\n`).join("");
}

/** In the page: notes the end of the first frame in which a canvas shows the graph's root. */
function watchForRoot() {
  const { fillText } = CanvasRenderingContext2D.prototype;
  let seen = false;
  CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
    if (text === "main" && !seen) {
      seen = true;
      requestAnimationFrame(() => setTimeout(() => (window.drawnAt = performance.now())));
    }
    return fillText.call(this, text, ...rest);
  };
}

/** Milliseconds to the drawing, from the end of the reply and from the start of its request. */
async function timeDrawing(page, url, dataPath) {
  await page.addInitScript(watchForRoot);
  await page.goto(url);
  await page.waitForFunction(() => window.drawnAt, null, { polling: 200 });
  return page.evaluate((path) => {
    const data = performance
      .getEntries()
      .find(({ name }) => new URL(name, location.href).pathname === path);
    return {
      fromReply: window.drawnAt - data.responseEnd,
      fromRequest: window.drawnAt - data.startTime,
    };
  }, dataPath);
}

/**
 * Milliseconds from a click to the painted pixels; reading one back makes the canvas finish. They
 * are the main thread's CPU time, from Chromium's trace, so other work on the machine adds no waits.
 */
async function timeZooms(browser, page) {
  await browser.startTracing(page, { categories: ["blink.user_timing"] });
  for (let zoom = 0; zoom < ZOOMS; zoom++) {
    await settled(page);
    // Into the widest frame of a row, then out to the root again.
    const depth = zoom % 2 ? 0 : 3 + ((zoom / 2) % 4);
    const before = page.url();
    await page.evaluate(
      (y) => {
        const canvas = document.querySelector(".flame-graph canvas");
        const { left, top } = canvas.getBoundingClientRect();
        performance.mark("zoom");
        canvas.dispatchEvent(new MouseEvent("click", { clientX: left + 2, clientY: top + y }));
        canvas.getContext("2d").getImageData(0, 0, 1, 1);
        performance.mark("zoomed");
      },
      (depth + 0.5) * ROW,
    );
    await page.waitForURL((url) => url.href !== before);
  }
  const { traceEvents } = JSON.parse((await browser.stopTracing()).toString());
  const marks = (wanted) => traceEvents.filter(({ name }) => name === wanted).map(({ tts }) => tts);
  const ends = marks("zoomed");
  assert.equal(ends.length, ZOOMS);
  return marks("zoom").map((start, i) => (ends[i] - start) / 1000);
}

async function serveFiles(files) {
  const types = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".wasm": "application/wasm",
  };
  const server = createServer(({ url }, reply) => {
    const body =
      files[url] ?? readFileSync(join(ROOT, "node_modules/speedscope/dist/release", url));
    reply.writeHead(200, { "Content-Type": types[extname(url)] ?? "text/plain" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

const quantile = (values, part) =>
  [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) * part)];

async function measure(browser, daemon, rounds) {
  const folded = realisticStacks();
  assert.equal(
    (await daemon.import(folded, { service: "bench" }, { time: "now-1m" })).stacks,
    STACKS,
  );
  const exported = await (await daemon.call("profile", { format: "html" })).text();
  const server = await serveFiles({ "/stacks.folded": folded, "/export.html": exported });
  const files = `http://127.0.0.1:${server.address().port}`;
  const subjects = [
    {
      name: "speedscope",
      url: `${files}/index.html#profileURL=/stacks.folded&view=left-heavy`,
      data: "/stacks.folded",
    },
    { name: "Smolder's page", url: daemon.url, data: "/api/v1/profile", zooms: [] },
    { name: "Smolder's HTML export", url: `${files}/export.html`, data: "/export.html", zooms: [] },
  ].map((subject) => ({ ...subject, loads: [] }));
  try {
    for (let round = 0; round < rounds; round++) {
      for (const { url, data, loads, zooms } of subjects) {
        await withPage(browser, { viewport: VIEWPORT }, async (page) => {
          loads.push(await timeDrawing(page, url, data));
          zooms?.push(...(await timeZooms(browser, page)));
        });
      }
    }
  } finally {
    server.close();
  }
  return subjects;
}

function report(subjects, rounds, version) {
  const median = ({ loads }, key) =>
    quantile(
      loads.map((load) => load[key]),
      0.5,
    );
  const rows = subjects.map((subject) => {
    const { name, zooms } = subject;
    const [fromReply, fromRequest] = [median(subject, "fromReply"), median(subject, "fromRequest")];
    const ratio = (fromRequest / median(subjects[0], "fromRequest")).toFixed(2);
    const zoom = zooms
      ? `${quantile(zooms, 0.5).toFixed(1)} ms, ${quantile(zooms, 0.95).toFixed(1)} ms`
      : "not measured";
    return `| ${name} | ${fromReply.toFixed(0)} ms | ${fromRequest.toFixed(0)} ms | ${ratio} | ${zoom} |`;
  });
  return [
    "| Viewer | Reply to drawn | Request to drawn | Against speedscope | Zoom: median, 95th percentile |",
    "|---|---|---|---|---|",
    ...rows,
    "",
    `${STACKS.toLocaleString("en")} distinct generated stacks in Chromium ${version}, at ${VIEWPORT.width}×${VIEWPORT.height} with no GPU ` +
      `(speedscope's WebGL then runs in software); the median of ${rounds}. The page's request includes the server's query, whose ` +
      "reply is pruned; speedscope is given the folded text. A zoom is the main thread's CPU time from the click to the painted canvas. " +
      "The targets are 300 ms from the page's reply, and a zoom within one frame (16.7 ms).",
  ].join("\n");
}

const rounds = Number(process.argv[2]);
const daemon = new Daemon();
const browser = await launch();
try {
  await daemon.start("--no-collect");
  console.log(report(await measure(browser, daemon, rounds), rounds, browser.version()));
} finally {
  await Promise.all([browser.close(), daemon.stop()]);
}
