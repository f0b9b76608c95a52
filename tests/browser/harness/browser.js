// Real Chromium, and pages that fail their test on any error in the console.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";

import axe from "axe-core";
import { chromium } from "playwright-core";

import { waitFor } from "./daemon.js";

/** The height of a frame on the screen. */
export const ROW = 19;

export function launch() {
  const folders = process.env.PATH.split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const executablePath =
    process.env.CHROMIUM ??
    names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  assert.ok(executablePath, "put chromium on PATH, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A window costs Chromium far more than a tab, so each browser keeps one open. */
const windows = new WeakMap();

async function newTab(browser) {
  if (!windows.has(browser)) {
    windows.set(browser, await browser.newContext({ timezoneId: "UTC" }));
    await windows.get(browser).newPage();
  }
  return windows.get(browser).newPage();
}

/** Runs a journey in a tab of its own. `expected` matches the errors that it provokes. */
export async function withPage(browser, options, journey) {
  const { expected, colorScheme = "light", viewport = { width: 1366, height: 900 } } = options;
  const page = await newTab(browser);
  await page.setViewportSize(viewport);
  await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
  const errors = [];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("console", (line) => line.type() === "error" && errors.push(line.text()));
  const unexpected = () => errors.filter((error) => !expected?.test(error));
  try {
    await journey(page);
  } catch (error) {
    throw new Error([error.message, ...unexpected()].join("\nconsole: "), { cause: error });
  } finally {
    await page.close();
  }
  assert.deepEqual(unexpected(), []);
}

export const hash = (values) => `#${new URLSearchParams(values)}`;
export const stateOf = (page) =>
  Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
export const card = (page, name) => page.getByRole("region", { name, exact: true });
export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

/** Waits until no card is loading. */
export const settled = (page) =>
  waitFor("the page to load", () =>
    page.evaluate(
      () => !!document.querySelector(".card") && !document.querySelector('[aria-busy="true"]'),
    ),
  );

/** Waits until an element's text, with its white space collapsed, matches. */
export async function expectText(locator, pattern) {
  let text;
  const matches = async () =>
    pattern.test((text = (await locator.innerText()).replace(/\s+/g, " ").trim()));
  await waitFor(pattern, matches, 30).catch(() => assert.match(text ?? "", pattern));
}

/** The cells of a table's body, as text. */
export function rowsOf(scope) {
  return scope
    .locator("tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ").trim())),
    );
}

/** A place in a flame graph: a row from the root, and a part of the width. */
export async function framePoint(graph, depth, across) {
  await graph.scrollIntoViewIfNeeded();
  const { x, y, width } = await graph.locator("canvas").boundingBox();
  const scrolled = await graph.evaluate((element) => element.scrollTop);
  return [x + width * across, y + (depth + 0.5) * ROW - scrolled];
}

/** What the tooltip says of the frame there, or null if there is none. */
export async function frameAt(graph, depth, across) {
  await settled(graph.page());
  await graph.page().mouse.move(...(await framePoint(graph, depth, across)));
  const tooltip = graph.page().getByRole("tooltip");
  return (await tooltip.isVisible()) ? (await tooltip.innerText()).replace(/\s+/g, " ") : null;
}

export async function clickFrame(graph, depth, across, options) {
  await settled(graph.page());
  await graph.page().mouse.click(...(await framePoint(graph, depth, across)), options);
}

/** The red, green and blue that were painted there. */
export function colourAt(graph, depth, across) {
  return graph
    .locator("canvas")
    .evaluate(
      (canvas, [part, y]) =>
        [...canvas.getContext("2d").getImageData(canvas.width * part, y, 1, 1).data].slice(0, 3),
      [across, depth * ROW + 1],
    );
}

export async function drag(locator, from, to) {
  await locator.scrollIntoViewIfNeeded();
  const { x, y, width, height } = await locator.boundingBox();
  const { mouse } = locator.page();
  await mouse.move(x + width * from, y + height / 2);
  await mouse.down();
  await mouse.move(x + width * to, y + height / 2, { steps: 3 });
  await mouse.up();
}

/** Saves the view in the format with this label. The file lasts as long as the page. */
export async function download(page, label) {
  await press(page, "Download");
  const [file] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: label }).click(),
  ]);
  const bytes = readFileSync(await file.path());
  return { bytes, text: bytes.toString() };
}

export async function expectAccessible(page) {
  await settled(page);
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() =>
    window.axe.run({ resultTypes: ["violations"], preload: false }),
  );
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    ),
    [],
  );
}
