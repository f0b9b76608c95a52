// Waits for its input to end, and then dies, or does not, in the way that its argument names.
const kept = [];

function hoard() {
  for (;;) kept.push(new Array(10000).fill(1.5));
}

function giveUp() {
  process.abort();
}

function validate() {
  throw new Error("no such order");
}

const ways = { hoard, abort: giveUp, throw: validate, exit: () => process.exit(1) };
console.log("ready");
process.stdin.resume().on("end", () => ways[process.argv[2]]());
