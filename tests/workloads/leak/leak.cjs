// Keeps 48 MB over six pushes of Pyroscope's SDK to the address given, and prints what it kept.
const Pyroscope = require("@pyroscope/nodejs");

const kept = [];

function remember() {
  kept.push(new Array(25_000).fill(0.5));
}

function order() {
  remember();
  return JSON.stringify(new Array(2000).fill("line")).length;
}

Pyroscope.init({
  serverAddress: process.argv[2],
  appName: "shop",
  tags: { env: "test" },
  flushIntervalMs: 1000,
  heap: { samplingIntervalBytes: 16_384 },
  wall: { collectCpuTime: true },
});
Pyroscope.start();
const timer = setInterval(() => {
  order();
  if (kept.length < 240) return;
  clearInterval(timer);
  console.log(kept.length * 25_000 * 8);
  process.stdin.resume();
}, 25);
