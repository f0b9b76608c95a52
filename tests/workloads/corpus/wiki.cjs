// A wiki on node:http. Each request calls price(), which goes round ROUNDS times.
const crypto = require("node:crypto");
const http = require("node:http");

const ROUNDS = Number(process.env.ROUNDS);
const WORDS = "ember smoke *flame* ash <coal> spark [[kindling]] soot tinder".split(" ");
const TEXTS = new Map(
  Array.from({ length: 60 }, (_, i) => [
    `page${i}`,
    Array.from({ length: 120 }, (_, j) => WORDS[(i + j * j) % 9]).join(" "),
  ]),
);
const RATES = Array.from({ length: 256 }, (_, i) => (i * 7919) % 251);

function price() {
  let total = 0;
  for (let i = 0; i < ROUNDS; i++) total = (total * 33 + RATES[(total + i) & 255]) % 65521;
  return total;
}

function distance(a, b) {
  const row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    let diagonal = row[0]++;
    for (let j = 0; j < b.length; j++) {
      const cost = Math.min(row[j] + 1, row[j + 1] + 1, diagonal + (a[i] === b[j] ? 0 : 1));
      diagonal = row[j + 1];
      row[j + 1] = cost;
    }
  }
  return row[b.length];
}

function index() {
  const counts = new Map();
  for (const text of [...TEXTS.values()].slice(0, 20))
    for (const word of text.split(" ")) counts.set(word, (counts.get(word) ?? 0) + 1);
  return JSON.stringify({ at: new Date(), words: [...counts].sort((a, b) => b[1] - a[1]) });
}

function search() {
  const scored = [...TEXTS.keys()].map((name) => ({ name, far: distance(name, "pgae12") }));
  return JSON.stringify(scored.sort((a, b) => a.far - b.far).slice(0, 5));
}

function render(text) {
  return text
    .replace(/[<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)
    .replace(/\*(\w+)\*/g, "<b>$1</b>")
    .replace(/\[\[(\w+)]]/g, (_, name) => `<a href="/${encodeURIComponent(name)}">${name}</a>`);
}

const ROUTES = {
  "/list": index,
  "/search": search,
  "/page": () => [...TEXTS.values()].slice(0, 10).map(render).join("<p>"),
};

async function serve(request, response) {
  const body = await ROUTES[request.url]();
  response.setHeader("Price", price());
  response.setHeader("ETag", crypto.createHash("sha1").update(body).digest("hex"));
  response.end(body);
}

http.createServer(serve).listen(Number(process.env.PORT), "127.0.0.1");
