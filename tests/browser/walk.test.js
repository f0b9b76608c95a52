// All state is in the URL, and in view. A seeded walk works the page's controls at random, and after
// each step the page must be just as a fresh load of its URL shows it.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { drag, framePoint, launch, settled, stateOf, withPage } from "./harness/browser.js";
import { profileOf } from "./harness/cases.js";
import { Daemon, waitFor } from "./harness/daemon.js";
import { SEEDS, seeded } from "./harness/stacks.js";
import { importTwoServices } from "./harness/two-services.js";

const STEPS = 12;
const STARTS = ["#", "#view=waiting", "#view=compare", "#view=captures"];

const daemon = new Daemon();
let browser;

before(async () => {
  [browser] = await Promise.all([launch(), daemon.start("--no-collect")]);
  const now = Math.floor(Date.now() / 1000);
  await importTwoServices(daemon, now);
  const script = "_start;__libc_start_main;Py_RunMain;ship (ship.py)_[j]@/srv/ship.py:4;write 3000";
  await daemon.import(
    profileOf([script]),
    { service: "orders", release: "1.1" },
    { time: now - 300, duration: "60s" },
  );
});
after(() => Promise.all([browser.close(), daemon.stop()]));

/** All that a reader can tell: the text, each control's state, and the top of each flame graph. */
const snapshot = (page) =>
  page.locator("main").evaluate((main) => {
    const visible = (selector) =>
      [...main.querySelectorAll(selector)].filter((one) => one.checkVisibility());
    const picture = (graph) => {
      const canvas = graph.querySelector("canvas");
      const top = location.hash.includes("root=bottom") ? canvas.height - 95 : 0;
      const { data } = canvas.getContext("2d").getImageData(0, top, canvas.width, 95);
      return data.reduce((sum, value) => (Math.imul(sum, 31) + value) | 0, 0);
    };
    return {
      text: main.innerText.split("\n"),
      controls: visible("input, select, [aria-pressed], [aria-expanded], tr.chosen").map((one) =>
        [one.value, one.disabled, one.ariaPressed, one.ariaExpanded, one.dataset.key].join(),
      ),
      graphs: visible(".flame-graph").map(picture),
    };
  });

/** These open a dialog, or change what a URL does not hold. */
const NOT_WALKED =
  /^(Window|Before|After|Live|New capture|Import a file|Open source files|Open a checkout|⋯)$/;

/** Each takes one step and says what it did, or returns nothing if it has nothing to work on. */
function moves(page, pick) {
  const any = async (selector) => pick(await page.locator(selector).locator("visible=true").all());
  const pressOne = (selector) => async () => {
    const control = await any(selector);
    const label = await control?.evaluate((one) => one.dataset.key ?? one.textContent);
    if (!control || NOT_WALKED.test(label)) return null;
    await control.press("Enter");
    await settled(page);
    assert.ok(
      await page.evaluate(() => document.activeElement !== document.body),
      `${label} lost the focus`,
    );
    return `press ${label}`;
  };
  const type = (selector, texts) => async () => {
    const [box, text] = [await any(selector), pick(texts)];
    if (!box) return null;
    await box.fill(text);
    await box.press("Enter");
    await settled(page);
    await box.fill(await box.evaluate((input) => (input.role === "combobox" ? "" : input.value)));
    await box.blur();
    return `type ${text}`;
  };
  const clickFrame = (button) => async () => {
    const graph = await any(".flame-graph, .lanes");
    if (!graph) return null;
    await page.mouse.click(...(await framePoint(graph, pick([1, 2, 3]), pick([0.1, 0.5, 0.9]))), {
      button,
    });
    await page.evaluate(() => new Promise((done) => setTimeout(done)));
    await (await any("[popover] button"))?.click();
    return `${button} click on a frame`;
  };
  return [
    pressOne("main button:enabled"),
    pressOne("main button:enabled"),
    pressOne("main td button, .legend button, .call-tree tbody tr"),
    pressOne(".function button, .chip button, .primary"),
    pressOne('.tabs a:not([href*="health"])'),
    pressOne('button:is([data-key="Own code"], [data-key="Interpreter"])'),
    clickFrame("left"),
    clickFrame("right"),
    type(".search", ["walk", "quote", "^(load|save)", ""]),
    type(".filters input", ["pricing", "service=ord", "release='1.1'"]),
    type(".work", ["100", "400"]),
    async () => {
      const select = await any("main select:enabled");
      const value =
        select && (await pick(await select.locator("option").all())?.getAttribute("value"));
      return typeof value === "string" && `choose ${await select.selectOption(value)}`;
    },
    async () => {
      const chart = await any(".time-chart, .ruler");
      return chart && drag(chart, pick([0.1, 0.3]), pick([0.6, 0.95])).then(() => "drag");
    },
    async () =>
      (await page.evaluate(() => navigation.canGoBack)) && page.goBack().then(() => "back"),
  ];
}

/** What narrows a view has a chip in it. */
async function checkChips(page) {
  const { view, match, ...chosen } = stateOf(page);
  const keys = [
    "focus",
    "ignore",
    "hide",
    "part",
    ...(view === "captures" ? ["range", "thread"] : []),
  ];
  const matchers = view === "captures" ? 0 : (match?.split(",").length ?? 0);
  const counts = chosen.base_work && chosen.target_work ? 1 : 0;
  const expected = keys.reduce(
    (sum, key) => sum + (chosen[key]?.split("$|^").length ?? 0),
    matchers + counts,
  );
  assert.equal(await page.locator(".chip:visible").count(), expected);
}

async function walk(page, fresh, start, pick) {
  const trail = [start];
  await page.goto(`${daemon.url}/${start}`);
  await settled(page);
  while (trail.length <= STEPS) {
    const done = await pick(moves(page, pick))();
    if (!done) continue;
    trail.push(done);
    await settled(page);
    await fresh.goto("about:blank");
    await fresh.goto(page.url());
    await settled(fresh);
    const context = `after ${trail.join("; ")}\nat ${page.url()}\n`;
    // A canvas is painted again a frame after its box changes size.
    const same = async () =>
      JSON.stringify(await snapshot(page)) === JSON.stringify(await snapshot(fresh));
    await waitFor("the same page", same, 5)
      .catch(async () => assert.deepEqual(await snapshot(page), await snapshot(fresh)))
      .then(() => checkChips(page))
      .catch((error) => assert.fail(context + error.message));
  }
}

for (const seed of SEEDS) {
  STARTS.forEach((start, i) => {
    test(`each state of a walk from ${start} is what its URL loads, seed ${seed}`, () => {
      const random = seeded(seed * STARTS.length + i);
      const pick = (items) => items[Math.floor(random() * items.length)];
      const options = { expected: /status of 40[04]/ };
      return withPage(browser, options, (page) =>
        withPage(browser, options, (fresh) => walk(page, fresh, start, pick)),
      );
    });
  });
}
