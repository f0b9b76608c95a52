// A busy HTTP service whose timer blocks the event loop. It prints each block's start and length.
// Usage: node blocked_loop.cjs SECONDS PERIOD_MS

const http = require("node:http");

const [seconds, period] = process.argv.slice(2).map(Number);
const config = JSON.stringify(Array.from({ length: 3000 }, (_, id) => ({ id, name: `rule ${id}` })));

function reloadConfig() {
  const began = Date.now();
  while (Date.now() - began < 200) JSON.parse(config);
  console.log(began / 1000, (Date.now() - began) / 1000);
}

const server = http.createServer((_, response) => response.end("ok"));
server.listen(0, "127.0.0.1", () => {
  const target = { ...server.address(), host: "127.0.0.1", agent: new http.Agent({ keepAlive: true }) };
  setInterval(() => http.get(target, (response) => response.resume()), 8);
  setInterval(reloadConfig, period);
  setTimeout(() => process.exit(0), 1000 * seconds);
});
