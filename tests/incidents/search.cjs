// A service whose timer parses a large file on the event loop.
const http = require("node:http");

const file = JSON.stringify(
  Array.from({ length: 150_000 }, (_, id) => ({ id, word: `word ${id}`, same: [id, id + 1] })),
);
let synonyms = [];

function reloadSynonyms() {
  synonyms = JSON.parse(file);
}

function search(request, response) {
  response.end(JSON.stringify(synonyms.slice(0, 50)));
}

setInterval(reloadSynonyms, 15_000);
http.createServer(search).listen(Number(process.env.PORT), "127.0.0.1");
