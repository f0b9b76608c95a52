// The page of a daemon that wants a token, or that does not let this user in.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";

import {
  card,
  download,
  expectAccessible,
  expectText,
  frameAt,
  launch,
  press,
  withPage,
} from "./harness/browser.js";
import { Daemon } from "./harness/daemon.js";

let browser;

before(async () => (browser = await launch()));
after(() => browser.close());

const graphOf = (page) => page.getByRole("application", { name: "Flame graph" });

test("behind a proxy's prefix and a token, the page signs in and downloads", async (t) => {
  const guarded = new Daemon();
  const token = "a-token-for-this-test-only";
  writeFileSync(join(guarded.folder, "token"), token, { mode: 0o600 });
  t.after(() => guarded.stop());
  await guarded.start("--no-collect", "--token-file", join(guarded.folder, "token"));
  guarded.headers = { Authorization: `Bearer ${token}` };
  await guarded.import("main;secret 100\n", { service: "guarded" }, { time: "now-1m" });

  const proxy = createServer((asked, answer) => {
    const { url, method, headers } = asked;
    if (!url.startsWith("/tools/smolder/")) return answer.writeHead(404).end();
    const onward = request(guarded.url + url.slice("/tools/smolder".length), { method, headers });
    return asked
      .pipe(onward)
      .on("response", (reply) => reply.pipe(answer.writeHead(reply.statusCode, reply.headers)));
  });
  t.after(() => proxy.close());
  await once(proxy.listen(0, "127.0.0.1"), "listening");

  await withPage(browser, { expected: /status of 401/ }, async (page) => {
    await page.goto(`http://127.0.0.1:${proxy.address().port}/tools/smolder/`);
    await page.getByLabel("Token").fill("wrong");
    await page.keyboard.press("Enter");
    await expectText(page.getByRole("dialog").getByRole("alert"), /token/);
    await page.keyboard.press("Escape");
    await press(card(page, "Access"), "Sign in");
    await page.getByLabel("Token").fill(token);
    await page.keyboard.press("Enter");
    assert.match(await frameAt(graphOf(page), 3, 0.5), /^secret/);
    assert.equal(await page.getByRole("alert").count(), 0);
    assert.equal((await download(page, /^Folded/)).text, "guarded;main;secret 1000000\n");
    assert.ok(!page.url().includes(token));
    await press(page, "Sign out");
    await page.getByRole("dialog", { name: "Sign in" }).waitFor();
  });
});

/** Passes a port on to the daemon's as the user `nobody`, as that user's SSH tunnel would. */
const TUNNEL = `
const net = require("node:net");
const server = net.createServer((near) => {
  const far = net.connect(process.argv[1], "127.0.0.1");
  for (const end of [near, far]) end.on("error", () => {});
  near.pipe(far).pipe(near);
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));`;

test("a user who is not let in is told the command that would do it, and sees no profile", async (t) => {
  const daemon = new Daemon();
  t.after(() => daemon.stop());
  await daemon.start("--no-collect");
  await daemon.import("main;secret 100\n", { service: "guarded" }, { time: "now-1m" });
  const tunnel = spawn(process.execPath, ["-e", TUNNEL, new URL(daemon.url).port], {
    uid: 65534,
    gid: 65534,
    cwd: "/",
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => tunnel.kill());
  const port = Number(await once(tunnel.stdout, "data"));

  await withPage(browser, { expected: /status of 403/ }, async (page) => {
    await page.goto(`http://127.0.0.1:${port}/`);
    await expectText(
      page.locator("main"),
      /^The user 'nobody' may not see this host's profiles On the daemon's host, run .* Try again$/,
    );
    await expectText(
      page.locator(".command"),
      /^(sudo groupadd --system smolder && )?sudo usermod -aG smolder nobody$/,
    );
    await expectAccessible(page);
  });
});
