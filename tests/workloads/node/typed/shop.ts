// Works for a moment after a line of input, on the marked lines here and in cart.ts.
import { Cart } from "./cart";

declare const require: (name: string) => any;
const { readSync, writeSync } = require("node:fs");

const waits = {
  awaitStart(): void {
    readSync(0, new Uint8Array(1));
  },
};

const checkOut = (cart: Cart): number => {
  const rounds: number = 100_000;

  return cart.total(rounds) + 1; // @checkOut
};

function serve(): void {
  let sum = 0;

  for (const end = Date.now() + 700; Date.now() < end; ) sum += checkOut(new Cart()); // @serve
  writeSync(1, `${sum}\n`);
}

waits.awaitStart();
serve(); // @module
waits.awaitStart();
