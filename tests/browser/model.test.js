// The model needs no browser. Its trees are checked against plain lists of stacks.

import assert from "node:assert/strict";
import { test } from "node:test";

import { lanesOf, sliceTree } from "../../web/model/capture.js";
import { layOut } from "../../web/model/layout.js";
import { formatSelector, narrow, parseSelector } from "../../web/model/selector.js";
import { LocalSource } from "../../web/model/source.js";
import { parseTyped } from "../../web/model/time.js";
import { ROOT, TreeBuilder } from "../../web/model/tree.js";
import { seeded } from "./harness/stacks.js";

process.env.TZ = "Asia/Kolkata";

const NAMES = [..."abcde"];
const FRAMES = NAMES.map((name) => ({ name, kind: "user" }));
const PLAIN = { focus: "", ignore: "", hide: "", invert: false, fold: false };

/** Each stack is a string with one letter a frame. */
function randomStacks(seed) {
  const random = seeded(seed);
  const below = (count) => Math.floor(random() * count);
  const stack = () => Array.from({ length: 1 + below(7) }, () => NAMES[below(5)]).join("");
  return Array.from({ length: 60 }, () => [stack(), 1 + below(9)]);
}

function treeOf(stacks) {
  const builder = new TreeBuilder(FRAMES, "ns");
  for (const [stack, weight] of stacks) {
    builder.add(
      [...stack].reduce((node, name) => builder.child(node, NAMES.indexOf(name)), ROOT),
      weight,
      weight,
    );
  }
  return builder.finish();
}

function merged(stacks) {
  const sums = new Map();
  for (const [stack, weight] of stacks)
    if (stack && weight) sums.set(stack, (sums.get(stack) ?? 0) + weight);
  return sums;
}

const stacksOf = (tree) =>
  merged(Array.from(tree.self, (weight, node) => [tree.path(node).join(""), weight]));
const weigh = (stacks, accept) =>
  stacks.reduce((sum, [stack, weight]) => sum + (accept(stack) ? weight : 0), 0);
const reverse = (stack) => [...stack].reverse().join("");
const fold = (stack) => [...stack].reduce((kept, name) => kept.split(name)[0] + name, "");

test("filters, folding and inversion agree with the same done to each stack", async () => {
  for (let seed = 1; seed <= 20; seed++) {
    const stacks = randomStacks(seed);
    const source = new LocalSource(
      "",
      () => treeOf(stacks),
      () => null,
    );
    const shape = { focus: "a|b", ignore: "e", hide: "b", fold: true, invert: seed % 2 === 0 };
    const expected = stacks
      .filter(([stack]) => /a|b/.test(stack) && !stack.includes("e"))
      .map(([stack, weight]) => [
        (shape.invert ? reverse : String)(fold(stack.replaceAll("b", ""))),
        weight,
      ]);
    assert.deepEqual(stacksOf((await source.graph(shape, [])).tree), merged(expected));
  }
});

test("functions, callers and searches count each stack once", async () => {
  for (let seed = 1; seed <= 20; seed++) {
    const stacks = randomStacks(seed);
    const source = new LocalSource(
      "",
      () => treeOf(stacks),
      () => null,
    );
    const { function: row, callers, callees } = await source.function(PLAIN, "a");
    assert.equal(
      row.self,
      weigh(stacks, (stack) => stack.endsWith("a")),
    );
    assert.equal(
      row.total,
      weigh(stacks, (stack) => stack.includes("a")),
    );
    for (const { name, total } of callers)
      assert.equal(
        total,
        weigh(stacks, (stack) => stack.includes(`${name}a`)),
      );
    for (const { name, total } of callees)
      assert.equal(
        total,
        weigh(stacks, (stack) => stack.includes(`a${name}`)),
      );

    for (const [invert, turn] of [
      [false, String],
      [true, reverse],
    ]) {
      assert.deepEqual(await source.search({ ...PLAIN, invert }, ["b"], "c"), {
        total: weigh(stacks, () => true),
        matched: weigh(stacks, (stack) => stack.includes("c")),
        path_total: weigh(stacks, (stack) => /^b/.test(turn(stack))),
        matched_in_path: weigh(stacks, (stack) => /^b.*c/.test(turn(stack))),
      });
    }
  }
});

test("a capture's runs join equal stacks, and a range cuts samples", () => {
  const ms = (...times) => times.map((time) => time * 1e6);
  const capture = {
    frequency: 1000,
    frames: FRAMES,
    nodes: { parent: [-1, 0, 1, 1], frame: [-1, 0, 1, 2] },
    threads: [
      {
        offset: ms(0, 1, 2, 100),
        duration: ms(1, 1, 8, 1),
        node: [2, 2, 3, 2],
        wait: [0, 0, 3, 0],
      },
    ],
  };
  assert.deepEqual(lanesOf(capture)[0].rows, [
    { from: ms(0, 100), to: ms(10, 101), value: [1, 1] },
    { from: ms(0, 2, 100), to: ms(2, 10, 101), value: [2, 3, 2] },
  ]);
  const slice = (kind) => [
    ...stacksOf(sliceTree(capture, { kind, span: { from: 1.5e6, to: 5e6 }, thread: null })),
  ];
  assert.deepEqual(slice("wall"), [
    ["ab", 0.5e6],
    ["ac", 3e6],
  ]);
  assert.deepEqual(slice("offcpu"), [["ac", 3e6]]);
});

test("typed times are read in the local zone, and never in the future", () => {
  const at = (text) => String(Date.parse(text) / 1000);
  const now = Number(at("2026-03-14T09:00+05:30"));
  assert.equal(parseTyped("3:10", now), at("2026-03-14T03:10+05:30"));
  assert.equal(parseTyped("23:10:05", now), at("2026-03-13T23:10:05+05:30"));
  assert.equal(parseTyped("2026-01-02", now), at("2026-01-02T00:00+05:30"));
  assert.equal(parseTyped("2026-01-02T03:04:05Z", now), at("2026-01-02T03:04:05Z"));
  assert.equal(parseTyped(" now-2h ", now), "now-2h");
  for (const bad of ["", "25:00", "2026-02-30", "soon"]) assert.equal(parseTyped(bad, now), null);
});

test("selectors survive awkward values", () => {
  const matchers = [{ name: "thread", operator: "!=", value: 'a "b", \\c}\n' }];
  assert.deepEqual(parseSelector(formatSelector(matchers)), matchers);
  assert.equal(
    narrow("service=a, pid=~1.*", parseSelector("service=b")),
    '{pid=~"1.*",service="b"}',
  );
  assert.equal(parseSelector("service"), null);
});

test("a folded chain still shows the call into the kernel", () => {
  const frames = [..."abcdefghijklm"].map((name) => ({ name, kind: "user" }));
  frames.push(...["read", "vfs_read"].map((name) => ({ name, kind: "kernel" })));
  const builder = new TreeBuilder(frames, "ns");
  builder.add(
    frames.reduce((node, _, frame) => builder.child(node, frame), ROOT),
    1,
    1,
  );
  const tree = builder.finish();
  const rows = layOut({ tree, zoom: ROOT, order: "weight", foldable: () => true }, 100).slice(1);
  assert.equal(
    rows.map(([{ node, folded }]) => folded || tree.frameOf(node).name).join(" "),
    "a b 8 k l m read vfs_read",
  );
});
