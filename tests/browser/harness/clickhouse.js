// A ClickHouse server, by way of the Python harness.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";

import { ROOT } from "./daemon.js";

export class ClickHouse {
  async start() {
    this.process = spawn("/usr/bin/python3", ["-m", "harness.clickhouse"], {
      cwd: join(ROOT, "tests"),
      stdio: ["pipe", "pipe", "inherit"],
    });
    this.exited = once(this.process, "exit");
    for await (this.url of createInterface(this.process.stdout)) return this;
    throw new Error("ClickHouse did not start");
  }

  async sql(body) {
    const reply = await fetch(this.url, { method: "POST", body });
    if (!reply.ok) throw new Error(await reply.text());
  }

  async stop() {
    this.process?.stdin.end();
    await this.exited;
  }
}
