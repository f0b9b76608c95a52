// An event loop whose timer waits for a child. It prints each block's start and length.

const { execFileSync } = require("node:child_process");

function runHook() {
  const began = Date.now();
  execFileSync("/bin/sleep", ["0.2"]);
  console.log(began / 1000, (Date.now() - began) / 1000);
}

setInterval(() => {}, 10);
setInterval(runHook, 1000);
setTimeout(() => process.exit(0), 3600);
