// Draws the manual's pictures from a daemon that stage.py has set up: pictures.js URL FOLDER

import { join } from "node:path";

import { card, hash, launch, settled, withPage } from "../browser/harness/browser.js";

const [url, folder] = process.argv.slice(2);
const WIDTH = 1200;
const RECENT = { from: "now-5m" };

/** Each picture is where a row of the first screen leads, but for those with a state of their own. */
const PICTURES = [
  { name: "first-screen", height: 620 },
  { name: "own-code", height: 1000, state: { match: '{service="orders"}' } },
  { name: "slow-query", height: 620, topic: "Long waits", service: "checkout" },
  { name: "lock-convoy", height: 760, topic: "Long waits", service: "pricing" },
  { name: "stall", height: 900, topic: "Stall", service: "search" },
  { name: "leak", height: 700, topic: "Memory", service: "thumbnails" },
  { name: "bad-deploy", height: 760, topic: "Regression", service: "orders" },
];

const browser = await launch();
try {
  for (const { name, height, state, topic, service } of PICTURES)
    await withPage(browser, { viewport: { width: WIDTH, height } }, async (page) => {
      await page.goto(url + hash({ ...RECENT, ...state }));
      await settled(page);
      if (topic) {
        await card(page, "Needs attention")
          .getByRole("listitem")
          .filter({ hasText: service })
          .getByRole("link", { name: topic })
          .click();
        await page.mouse.move(0, 0);
        await card(page, "Needs attention").waitFor({ state: "hidden" });
        await settled(page);
      }
      await page.screenshot({ path: join(folder, `${name}.png`) });
    });
} finally {
  await browser.close();
}
