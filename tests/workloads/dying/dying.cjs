// Waits for its input to end, and then dies, or does not, in the way that its argument names.
const kept = [];

function hoard() {
  for (;;) kept.push(new Array(10000).fill(1.5));
}

// A function's name is read from the living process, so this one runs for a while first.
function giveUp() {
  for (const end = Date.now() + 1500; Date.now() < end; );
  process.abort();
}

function validate() {
  throw new Error("no such order");
}

const ways = { hoard, abort: giveUp, throw: validate, exit: () => process.exit(1) };
console.log("ready");
process.stdin.resume().on("end", () => ways[process.argv[2]]());
