// One screen shows one set of samples. Random profiles go through every mix of invert, fold, focus,
// hide, zoom and search, with own code and the interpreter switched at random, on the page and in its
// export. Each figure is held against a naive model.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { ROW, download, hash, launch, settled, withPage } from "./harness/browser.js";
import { profileOf } from "./harness/cases.js";
import { Daemon } from "./harness/daemon.js";
import * as naive from "./harness/naive.js";
import { SEEDS, seeded } from "./harness/stacks.js";

/** None is part of another, and most would mean something else as a regular expression. */
const NAMES = [
  "render (orders.py)",
  "libc.so.6+0x1f0",
  "[regexp]",
  "operator()",
  "Walk",
  "operator||",
];
/** The service's own functions have files, and each call is on one of two lines. */
const PLACES = {
  "render (orders.py)": "_[j]@/srv/orders.py",
  "operator()": "@/src/shop.cc",
  Walk: "@/src/shop.cc",
  "operator||": "@/src/shop.cc",
};
const SWITCHES = ["invert", "fold", "focus", "hide", "zoom", "search"];
const NOW = Math.floor(Date.now() / 10_000) * 10;

const daemon = new Daemon();
let browser;

before(async () => ([browser] = await Promise.all([launch(), daemon.start("--no-collect")])));
after(() => Promise.all([browser.close(), daemon.stop()]));

/** Under 1,000 samples of 10 ms, so that the page's three figures show each weight exactly. */
function randomStacks(pick) {
  const stack = () => Array.from({ length: pick([1, 2, 3, 4, 5, 6, 7]) }, () => pick(NAMES));
  return Array.from({ length: 30 }, () => [stack(), pick([4, 7, 12, 30])]);
}

function chooseMix(mix, stacks, pick) {
  const on = Object.fromEntries(SWITCHES.map((name, bit) => [name, !!(mix & (1 << bit))]));
  const choices = { invert: on.invert, fold: on.fold, function: pick(NAMES) };
  for (const key of ["own", "interpreter"]) choices[key] = pick([false, true]);
  for (const key of ["focus", "hide", "search"]) choices[key] = on[key] ? pick(NAMES) : "";
  const [deep] = pick(naive.shaped(stacks, choices));
  return { ...choices, zoom: on.zoom ? deep.slice(0, pick([1, 2])) : [] };
}

function stateFor({ invert, fold, own, interpreter, focus, hide, zoom, search, function: name }) {
  const exactly = (text) => text && `^${text.replace(/\W/g, "\\$&")}$`;
  const flags = { invert: Number(invert), fold: Number(fold), every: 1, order: "name" };
  return {
    ...flags,
    code: own ? "own" : "",
    interpreter: interpreter ? "show" : "",
    focus: exactly(focus),
    hide: exactly(hide),
    zoom: JSON.stringify(zoom),
    search,
    function: name,
  };
}

/** The samples of 10 ms in a time as the page writes it. */
function samplesIn(text) {
  const [, figure, unit] = /^([\d.]+)(?: (m?s))?/.exec(text);
  return Math.round(figure * (unit === "s" ? 100 : 0.1));
}

const assertShare = (text, part, whole) =>
  assert.ok(Math.abs(parseFloat(text) - (100 * part) / whole) < 0.051, `${text}: ${part}/${whole}`);
const byName = (rows) => rows.toSorted((a, b) => (a.name < b.name ? -1 : 1));

/** Every box beneath the zoom, with the middle of its width. */
function boxesOf(stacks, path, left, scale) {
  return naive.childrenOf(stacks, path).flatMap((child) => {
    const box = { ...child, path, across: left + (child.total * scale) / 2 };
    const beneath = boxesOf(stacks, [...path, child.name], left, scale);
    left += child.total * scale;
    return [box, ...beneath];
  });
}

/** Points at each place in the graph. Done within the page, since a real mouse is too slow for this. */
const probeGraph = (page, places) =>
  page.locator(".flame-graph").evaluate((graph, all) => {
    const canvas = graph.querySelector("canvas");
    const { left, top, width } = canvas.getBoundingClientRect();
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return all.map(([across, down]) => {
      const y = down - graph.scrollTop;
      canvas.dispatchEvent(
        new PointerEvent("pointermove", { clientX: left + across * width, clientY: top + y }),
      );
      const [title, list] = document.querySelector(".tooltip").children;
      const terms = [...list.querySelectorAll("dt")].map((term) => [
        term.textContent,
        term.nextSibling.textContent,
      ]);
      const pixel = 4 * (y * canvas.width + Math.floor(across * canvas.width));
      return {
        name: title.textContent,
        purple: data[pixel + 2] > data[pixel + 1] + 40,
        ...Object.fromEntries(terms),
      };
    });
  }, places);

async function checkGraph(page, stacks, { zoom, invert, search }) {
  const boxes = boxesOf(
    stacks,
    zoom,
    0,
    1 / naive.weigh(stacks, (names) => naive.startsWith(names, zoom)),
  );
  const shown = await probeGraph(
    page,
    boxes.map(({ across, path }) => [across, (path.length + 1) * ROW + 1]),
  );
  boxes.forEach(({ name, total, self, path }, i) => {
    const width = !invert ? "Total" : path.length ? "Through it" : "Self";
    assert.deepEqual(
      [shown[i].name, samplesIn(shown[i][width]), shown[i].purple],
      [name, total, name === search],
    );
    assertShare(shown[i][width].split(" · ")[1], total, naive.weigh(stacks));
    if (!invert) assert.equal(samplesIn(shown[i].Self), self);
    else if (path.length) assert.equal(shown[i].Self, undefined);
  });
}

/** The search must agree with the table, so its share of all comes from the stacks before reshaping. */
async function checkSearch(page, plain, stacks, { search, zoom }) {
  const said = await page.locator(".matched").textContent();
  const matched = naive.weigh(plain, (names) => names.includes(search));
  if (!matched) return assert.equal(said, search ? "No match" : "");
  assertShare(/([\d.]+)% of all$/.exec(said)[1], matched, naive.weigh(plain));
  if (!zoom.length) return assert.doesNotMatch(said, /zoom/);
  const within = stacks.filter(([names]) => naive.startsWith(names, zoom));
  const inZoom = naive.weigh(within, (names) => names.includes(search, zoom.length - 1));
  return assertShare(/([\d.]+)% of this zoom/.exec(said)[1], inZoom, naive.weigh(within));
}

const cellsOf = (page, selector) =>
  page
    .locator(`${selector} tbody tr`)
    .evaluateAll((rows) =>
      rows.map((row) => [row.ariaLevel, ...[...row.cells].map((cell) => cell.textContent)]),
    );

async function checkFunctions(page, plain) {
  const rows = (await cellsOf(page, ".functions")).map((cells) => ({
    name: cells[6],
    self: samplesIn(cells[1]),
    total: samplesIn(cells[3]),
  }));
  assert.deepEqual(byName(rows), naive.functionsOf(plain));
}

async function checkTree(page, stacks, inverted) {
  const path = [];
  const rows = await cellsOf(page, ".call-tree");
  assert.equal(rows.filter(([level]) => level === "1").length, naive.childrenOf(stacks, []).length);
  for (const [level, ...cells] of rows) {
    path.length = level - 1;
    const child = naive.childrenOf(stacks, path).find(({ name }) => name === cells.at(-1));
    assert.equal(samplesIn(cells[0]), child.total);
    if (!inverted) assert.equal(samplesIn(cells[2]), child.self);
    path.push(child.name);
  }
}

async function checkCard(page, plain, name) {
  const row = naive.functionsOf(plain).find((one) => one.name === name);
  if (!row)
    return assert.match(await page.locator(".function").textContent(), /has no samples here/);
  const figures = await page.locator(".function .facts dd").allTextContents();
  assert.deepEqual(figures.slice(0, 2).map(samplesIn), [row.self, row.total]);
  for (const [title, side] of Object.entries({ Callers: -1, Callees: 1 })) {
    const rows = (await cellsOf(page, `[aria-label=${title}]`)).map((cells) => ({
      name: cells[1],
      total: samplesIn(cells[2]),
    }));
    assert.deepEqual(byName(rows), naive.neighboursOf(plain, name, side));
  }
  return undefined;
}

/** All the samples are in one step of 10 s, so a chart's cores there are its samples over 1,000. */
async function checkChart(page, label, samples) {
  const said = await page.locator(`[aria-label="${label}"]`).evaluate((chart) => {
    for (const key of ["Escape", "ArrowLeft"])
      chart.dispatchEvent(new KeyboardEvent("keydown", { key }));
    return document.querySelector(".tooltip dd").textContent;
  });
  const lastDigit = 10 ** -/\.(\d+) cores$/.exec(said)[1].length;
  assert.ok(Math.abs(parseFloat(said) - samples / 1000) < 0.51 * lastDigit, `${said}: ${samples}`);
}

async function checkDownload(page, stacks) {
  const expected = new Map();
  for (const [names, weight] of stacks)
    expected.set(names.join(";"), (expected.get(names.join(";")) ?? 0) + weight * 10_000);
  const lines = (await download(page, /^Folded/)).text
    .replaceAll("_[j]", "")
    .split("\n")
    .filter((line) => /^[^#]/.test(line));
  assert.deepEqual(lines.sort(), [...expected].map((pair) => pair.join(" ")).sort());
}

async function checkMix(page, base, all, choices, served) {
  const show = async (table) => {
    await page.evaluate(
      (next) => {
        history.replaceState(null, "", next);
        dispatchEvent(new PopStateEvent("popstate"));
      },
      hash({ ...base, ...stateFor(choices), table }),
    );
    await settled(page);
  };
  const [plain, stacks] = [naive.filtered(all, choices), naive.shaped(all, choices)];
  await show("functions");
  await checkGraph(page, stacks, choices);
  await checkSearch(page, plain, stacks, choices);
  await checkFunctions(page, plain);
  await checkCard(page, plain, choices.function);
  const history = naive.weigh(plain, (names) => names.includes(choices.function));
  if (served) await checkChart(page, "Chart over time", naive.weigh(plain));
  if (served && history) await checkChart(page, "This function over time", history);
  // Neither changes the trees or the download.
  if (choices.zoom.length || choices.search) return;
  for (const invert of [false, true]) {
    await show(invert ? "up" : "down");
    await checkTree(page, naive.shaped(all, { ...choices, invert }), invert);
  }
  if (served) await checkDownload(page, stacks);
}

for (const seed of SEEDS) {
  for (const served of [true, false]) {
    test(`every figure agrees with the model, ${served ? "on the page" : "in the export"}, seed ${seed}`, async () => {
      const random = seeded(seed * 2 + Number(served));
      const pick = (items) => items[Math.floor(random() * items.length)];
      const stacks = randomStacks(pick);
      const service = `random-${seed}-${served}`;
      const base = { match: `{service="${service}"}`, from: NOW - 60, to: NOW - 50 };
      const placed = (name) => (PLACES[name] ? `${name}${PLACES[name]}:${pick([3, 4])}` : name);
      const text = profileOf(
        stacks.map(([names, weight]) => `${names.map(placed).join(";")} ${weight}`),
      );
      await daemon.import(text, { service }, { time: base.from, duration: "10s" });
      const file = join(daemon.folder, "export.html");
      writeFileSync(file, await (await daemon.call("profile", { ...base, format: "html" })).text());

      await withPage(browser, { expected: /status of 404/ }, async (page) => {
        await page.goto(served ? daemon.url : pathToFileURL(file).href);
        for (let mix = 0; mix < 2 ** SWITCHES.length; mix++) {
          const choices = chooseMix(mix, stacks, pick);
          await checkMix(page, { ...base, group: "-" }, stacks, choices, served).catch((error) => {
            throw new Error(`${JSON.stringify(choices)}: ${error.stack}`);
          });
        }
      });
    });
  }
}
