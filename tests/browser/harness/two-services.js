// A store with two services that share no function but `main`. Each has two releases, waits and a capture.

import { timed } from "./stacks.js";

const SERVICES = {
  orders: {
    work: ["load_order", "save_order", "walk;walk;walk"],
    waits: { lock: "take_row", disk: "flush" },
  },
  pricing: { work: ["quote", "discount", "rates;convert"], waits: { network: "ask_rates" } },
};

export async function importTwoServices(daemon, now) {
  for (const [service, { work, waits }] of Object.entries(SERVICES)) {
    const labels = { service, thread: `${service}-1` };
    for (const [release, age, factor] of [
      ["1.0", 600, 1],
      ["1.1", 300, 3],
    ]) {
      const lines = work.map(
        (stack, i) => `main;serve_${service};${stack} ${i ? 1000 : 1000 * factor}\n`,
      );
      await daemon.import(
        lines.join(""),
        { ...labels, release },
        { time: now - age, duration: "60s" },
      );
    }
    for (const [wait, name] of Object.entries(waits))
      await daemon.import(
        `main;${name} 2000\n`,
        { ...labels, wait },
        { time: now - 200, kind: "offcpu" },
      );
    await daemon.import(timed(service), labels, { time: now - 100 });
  }
}
