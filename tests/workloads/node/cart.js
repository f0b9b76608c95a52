// Scenes whose stacks are known. The first argument names one.
import { execFileSync } from "node:child_process";
import { readSync, writeSync } from "node:fs";
import { runInThisContext } from "node:vm";
import { Worker, isMainThread, workerData } from "node:worker_threads";

const ROUNDS = 4000;
const TURN = 0.05;
export const results = [0];

function spin(rounds = ROUNDS) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0;
  results[0] = sum;
  return sum;
}

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function repeat(work, seconds) {
  for (const end = cpuSeconds() + seconds; cpuSeconds() < end;) {
    for (let i = 0; i < 100; i++) work();
  }
}

// Braces and a class that are none: /[{]/, "class Not {".
export const decoys = [/[{/]class No {/, `${"}"} class Nor {`, { class: 1 }];

class Cart {
  constructor(fresh) {
    if (fresh) spin();
  }
  total() {
    return spin();
  }
  get weight() {
    return spin();
  }
  static empty() {
    return spin();
  }
  #tax() {
    return spin();
  }
  taxed() {
    return this.#tax();
  }
  nested() {
    return {
      inner() {
        return spin();
      },
    }.inner();
  }
}

class GiftCart extends Cart {}

const Shelf = class {
  count() {
    return spin();
  }
};

function Legacy() {}
Legacy.prototype.price = function () {
  return spin();
};

const größe = () => 合計();
const 合計 = () => spin();

function byKey(a, b) {
  spin();
  return a - b;
}

function* lines() {
  yield spin();
}

function recurse(depth) {
  return depth > 1 ? recurse(depth - 1) + 1 : spin(10 * ROUNDS);
}

function reviver(key, value) {
  spin();
  return value;
}

async function handle() {
  await null;
  repeat(spin, TURN);
}

function routes() {
  const cart = new GiftCart();
  repeat(() => cart.total(), TURN);
  repeat(() => cart.weight, TURN);
  repeat(() => Cart.empty(), TURN);
  repeat(() => cart.taxed(), TURN);
  repeat(() => cart.nested(), TURN);
  repeat(() => new Cart(true), TURN);
  repeat(() => new Shelf().count(), TURN);
  repeat(() => new Legacy().price(), TURN);
  repeat(() => größe(), TURN);
  repeat(() => [2, 1].sort(byKey), TURN);
  repeat(() => [...lines()], TURN);
  repeat(() => JSON.parse("1", reviver), TURN);
  repeat(() => recurse(200), TURN);
  handle();
}

function heavy(x) {
  for (let i = 0; i < 3000; i++) x = (x * 31 + i) | 0;
  return x;
}

function light(x) {
  for (let i = 0; i < 1000; i++) x = (x * 31 + i) | 0;
  return x;
}

function middle(x) {
  return light(x);
}

function outer() {
  results[0] = middle(heavy(results[0]));
}

function inlined() {
  repeat(outer, 1.2);
}

// Each turn has a function of its own, and names the thread after it. The last one's is garbage.
function churn() {
  for (const letter of "abcdefghijkl") {
    process.title = `turn_${letter}`;
    const source = `(function made_${letter}() { return new Array(4000).fill(0.5).map(String); })`;
    const made = runInThisContext(source, { filename: "/made/" + letter.repeat(9) + ".js" });
    for (let half = 0; half < 2; half++) {
      for (const end = cpuSeconds() + 0.03; cpuSeconds() < end;) results[0] = made();
      globalThis.gc();
    }
  }
}

// Their scripts and functions get the same numbers, each in its own isolate.
function workers() {
  for (const name of ["north", "south"]) new Worker(new URL(import.meta.url), { workerData: name });
}

function work(name) {
  const source = `(function ${name}(spin) { return spin(); })`;
  const made = runInThisContext(source, { filename: "made.js" });
  for (let i = 0; i < 2000; i++) made(() => spin(10 * ROUNDS));
}

function inPipe() {
  writeSync(1, "ready\n");
  readSync(0, Buffer.alloc(1));
}

function inChild() {
  execFileSync("sleep", ["0.3"]);
}

function inAtomics() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}

function waits() {
  inPipe();
  inChild();
  inAtomics();
  readSync(0, Buffer.alloc(1)); // names are read from the living process
}

function match(text) {
  return /^(a|aa)+$/.test(text);
}

function count(exports) {
  exports.count(10000);
}

function otherCode() {
  // (func (export "count") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) 1)))))
  const sections = ["0061736d01000000", "01050160017f00", "03020100", "07090105636f756e740000"];
  const bytes = Buffer.from(sections.join("") + "0a10010e000340200041016b22000d000b0b", "hex");
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(bytes));
  repeat(() => count(exports), 0.1);
  repeat(() => match("a".repeat(16) + "b"), 0.1);
}

function compiling() {
  const body = "if (x > 1) { x = [x, { y: x * 2 }].length; }\n".repeat(50);
  let serial = 0;
  repeat(() => new Function("x", `${body} return ${serial++};`)(1), 0.2);
}

function tooDeep() {
  repeat(() => recurse(2000), 0.2);
}

function victim() {
  writeSync(1, "ready\n");
  for (;;) spin();
}

// Prints where the function's objects are. It needs --allow-natives-syntax.
function exposed() {
  runInThisContext("(f) => %DebugPrint(f)")(victim);
  victim();
}

const scenes = { routes, inlined, churn, workers, waits, otherCode, compiling, tooDeep, exposed };
if (!isMainThread) work(workerData);
else scenes[process.argv[2]]();
