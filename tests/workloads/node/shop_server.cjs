// `serve` is a shop's JSON API, until its input ends; it prints its port. `load PORT` keeps it busy.
const { createHash } = require("node:crypto");
const http = require("node:http");

const WORDS = "red green blue small large wooden steel chair table lamp shelf desk".split(" ");

class Catalogue {
  constructor(size) {
    this.items = Array.from({ length: size }, (_, id) => ({
      id,
      name: [id, id >> 2, id >> 5].map((n) => WORDS[n % WORDS.length]).join(" "),
      cents: 100 + ((id * 7919) % 9000),
    }));
  }
  search(word) {
    return this.items.filter((item) => item.name.includes(word)).sort(byPrice);
  }
}

function byPrice(a, b) {
  return a.cents - b.cents;
}

class Cart {
  constructor(items) {
    this.lines = items.map((item, i) => ({ ...item, quantity: 1 + (i % 3) }));
  }
  total() {
    let cents = 0;
    for (const line of this.lines) cents += line.cents * line.quantity;
    return cents;
  }
}

function escape(text) {
  return text.replace(/[<>& ]/g, (c) => `&#${c.charCodeAt(0)};`);
}

function render(cart) {
  const lines = cart.lines.map((line) => ({ ...line, label: escape(line.name) }));
  return JSON.stringify({ lines, total: cart.total() });
}

function serve() {
  const catalogue = new Catalogue(400);
  const server = http.createServer(async function handle(request, response) {
    const word = new URL(request.url, "http://localhost").searchParams.get("word");
    const body = render(new Cart((await catalogue.search(word)).slice(0, 30)));
    response.setHeader("ETag", createHash("sha1").update(body).digest("hex"));
    response.end(body);
  });
  server.listen(0, "127.0.0.1", () => console.log(server.address().port));
  process.stdin.on("end", () => process.exit()).resume();
}

function load(port) {
  const agent = new http.Agent({ keepAlive: true });
  const ask = (word) =>
    http.get({ host: "127.0.0.1", port, agent, path: `/cart?word=${word}` }, (response) =>
      response.on("end", () => ask(word)).resume(),
    );
  WORDS.forEach(ask);
}

({ serve, load })[process.argv[2]](Number(process.argv[3]));
