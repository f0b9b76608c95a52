// A Node client of stock.py; see client.py.
const net = require("net");
const tls = require("tls");
const { once } = require("events");

const [way, address, calls] = process.argv.slice(2);

async function connect() {
  const [host, port] = address.split(":");
  const socket =
    way === "tls"
      ? tls.connect({ host, port, rejectUnauthorized: false })
      : net.connect(way === "unix" ? { path: address } : { host, port });
  await once(socket, way === "tls" ? "secureConnect" : "connect");
  return socket;
}

async function reserveStock(socket) {
  socket.write("GET /300 HTTP/1.1\r\nHost: stock\r\n\r\n");
  await once(socket, "data");
}

async function checkout() {
  const socket = await connect();
  const began = performance.now();
  for (let i = 0; i < Number(calls); i++) await reserveStock(socket);
  socket.destroy();
  return (performance.now() - began) / 1000;
}

Promise.all([checkout(), checkout(), checkout()]).then(([a, b, c]) => console.log(a + b + c));
