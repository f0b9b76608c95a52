// A shop on node:http. Each request calls price(), which goes round ROUNDS times.
const http = require("node:http");

const ROUNDS = Number(process.env.ROUNDS);
const ITEMS = Array.from({ length: 300 }, (_, id) => ({
  id,
  name: `item ${id} of kind ${id % 7}`,
  cents: (id * 7919) % 1000,
}));

function price() {
  let total = 0;
  for (let i = 0; i < ROUNDS; i++) total = (total * 31 + i) % 1000003;
  return total;
}

function search() {
  const found = ITEMS.filter(({ name }) => /[1-4]\d? of kind [0-3]/.test(name));
  return JSON.stringify(found.sort((a, b) => a.cents - b.cents));
}

function page() {
  return ITEMS.map(({ name, cents }) => `<li>${name.replaceAll(" ", "&nbsp;")}: ${cents}`).join("");
}

function serve(request, response) {
  response.setHeader("Price", price());
  if (request.url === "/list") response.end(JSON.stringify(ITEMS));
  else response.end(request.url === "/search" ? search() : page());
}

http.createServer(serve).listen(Number(process.env.PORT), "127.0.0.1");
