// A real smolderd on a loopback port of its own.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
const SMOLDERD = process.env.SMOLDERD ?? join(ROOT, "build/smolderd");

export async function waitFor(what, condition, seconds = 60) {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const value = await condition();
    if (value) return value;
    assert.ok(performance.now() < deadline, `gave up waiting for ${what}`);
    await sleep(25);
  }
}

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "smolder-browser-"));
  headers = {};
  log = "";

  async start(...flags) {
    assert.ok(
      ["--no-collect", "--pid", "--cgroup"].some((flag) => flags.includes(flag)),
      "a test may profile only what it started",
    );
    const own = ["--config", "/dev/null", "--db", join(this.folder, "smolder.db")];
    this.process = spawn(SMOLDERD, [...own, "--listen", "127.0.0.1:0", ...flags.map(String)], {
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.exited = once(this.process, "exit");
    this.process.stderr.on("data", (text) => (this.log += text));
    this.url = await waitFor("smolderd to start", () => {
      assert.equal(this.process.exitCode, null, this.log);
      return /serving (http:\/\/[\d.:]+)\s/.exec(this.log)?.[1];
    });
    return this;
  }

  async stop() {
    this.process?.kill();
    await this.exited;
    rmSync(this.folder, { recursive: true, force: true });
  }

  async call(path, params = {}, options = {}) {
    const url = `${this.url}/api/v1/${path}?${new URLSearchParams(params)}`;
    const reply = await fetch(url, { ...options, headers: this.headers });
    if (!reply.ok) assert.fail(`${path}: ${reply.status} ${await reply.text()}`);
    return reply;
  }

  async get(path, params) {
    return (await this.call(path, params)).json();
  }

  /** Folded text, in which each count is 10 ms. */
  async import(body, labels, params = {}) {
    const pairs = Object.entries(labels).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
    const all = { labels: `{${pairs}}`, frequency: 100, ...params };
    return (await this.call("import", all, { method: "POST", body })).json();
  }
}
