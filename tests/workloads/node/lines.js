// Spends known times on its marked lines, after a line of input. It then waits in a call whose lines
// V8 itself gives, and prints those and the CPU time of each phase. The argument is the rounds.
import { readSync, writeSync } from "node:fs";

const spent = [0, 0, 0];
export const results = [0];
let last = 0;

function awaitStart() {
  readSync(0, Buffer.alloc(1));
}

function spin(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) | 0; // @spin
  return sum;
}

function light(rounds) {
  const sum = spin(rounds); // @light
  return sum + 100000;
}

function end(phase) {
  const { user, system } = process.cpuUsage();
  spent[phase] += user + system - last;
  last = user + system;
}

function phases(rounds) {
  let sum = results[0];
  for (let i = 0; i < 3 * rounds; i++) sum = (sum * 31 + i) | 0; // @heavy
  end(0);
  sum ^= light(rounds); // @first_call
  end(1);
  sum ^= light(2 * rounds); // @second_call
  end(2);
  results[0] = sum;
}

function rest(really) {
  if (really) return [new Error().stack, Atomics.wait(new Int32Array(really), 0, 0, 200)][0];
  return "";
}

function waiter(really) {
  results[0]++;
  return rest(really);
}

function main() {
  awaitStart();
  end(0);
  spent[0] = 0;
  while (spent[0] + spent[1] + spent[2] < 1.2e6) phases(Number(process.argv[2])); // @phases
  const trace = waiter(new SharedArrayBuffer(4));
  const wait = [...trace.matchAll(/lines\.js:(\d+)/g)].map((found) => Number(found[1]));
  writeSync(1, `${JSON.stringify({ spent, wait })}\n`);
  awaitStart();
}

main();
