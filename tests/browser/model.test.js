// The parts of the model that only the page has. They need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";

import { lanesOf, lanesThatFit, sliceTree } from "../../web/model/capture.js";
import { layOut } from "../../web/model/layout.js";
import { formatSelector, narrow, parseSelector } from "../../web/model/selector.js";
import { ROOT, TreeBuilder } from "../../web/model/tree.js";
import { keepsEnd, readWindow } from "../../web/model/typed-window.js";

process.env.TZ = "Asia/Kolkata";

const NAMES = [..."abcde"];
const FRAMES = NAMES.map((name) => ({ name, kind: "user" }));

function merged(stacks) {
  const sums = new Map();
  for (const [stack, weight] of stacks)
    if (stack && weight) sums.set(stack, (sums.get(stack) ?? 0) + weight);
  return sums;
}

const stacksOf = (tree) =>
  merged(Array.from(tree.self, (weight, node) => [tree.path(node).join(""), weight]));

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

test("a typed window is read in the local zone, as its writer meant it", () => {
  const at = (text) => String(Date.parse(`2026-${text}+05:30`) / 1000);
  const now = Number(at("03-14T09:00"));
  for (const [typedFrom, typedTo, from, to] of [
    ["3:10", "", "03-14T03:05", "03-14T03:15"],
    ["23:10:05", "", "03-13T23:05:05", "03-13T23:15:05"],
    ["11:10 PM", "", "03-13T23:05", "03-13T23:15"],
    ["Mar 2, 08:50:00", "", "03-02T08:45", "03-02T08:55"],
    ["yesterday 8am", "9am", "03-13T08:00", "03-13T09:00"],
    ["2026-03-12 08:50", "09:00", "03-12T08:50", "03-12T09:00"],
    ["08:50", "2026-03-12 09:00", "03-12T08:50", "03-12T09:00"],
    ["08:50", "09:10", "03-14T08:50", "03-14T09:10"],
    ["23:50", "00:10", "03-13T23:50", "03-14T00:10"],
    ["22:00", "2026-03-12 06:00", "03-11T22:00", "03-12T06:00"],
    ["2026-01-02", "", "01-02T00:00", "01-03T00:00"],
    ["2026/1/2", "2026-01-02", "01-02T00:00", "01-03T00:00"],
    ["2026-01-02", "2026-01-04", "01-02T00:00", "01-05T00:00"],
    ["10:00", "2026-01-04", "01-04T10:00", "01-05T00:00"],
    ["2026-01-02T03:00:00Z", "9:00", "01-02T08:30", "01-02T09:00"],
  ])
    assert.deepEqual(
      readWindow(typedFrom, typedTo, now),
      { from: at(from), to: at(to) },
      typedFrom,
    );
  assert.deepEqual(readWindow(" now-2h ", "1h ago", now), { from: "now-2h", to: "1h" });
  assert.deepEqual(readWindow("2h", "", now), { from: "2h", to: "now" });
  for (const [from, to] of [
    ["08:00", "07:50"],
    ["2026-03-12 09:00", "08:50"],
    ["8:00", "8:00"],
    ["2026-03-15", "now"],
  ])
    assert.equal(readWindow(from, to, now), "To must be later than From.");
  for (const bad of ["", "25:00", "2026-02-30", "soon", "13 pm", "9", "foo 3"])
    assert.match(readWindow(bad, "", now), /is not a time/);

  const old = [Number(at("03-12T08:50")), Number(at("03-12T09:00"))];
  assert.ok(keepsEnd("2026-03-12 08:10", ...old));
  for (const other of ["2026-03-10 08:50", "2026-03-12 09:30", "2026-03-12", "08:10", "now-1h"])
    assert.ok(!keepsEnd(other, ...old), other);
});

test("a flame chart opens with no thread's stacks pushing the others out of view", () => {
  const lanes = (...depths) => depths.map((depth) => ({ depth, cpu: 1 }));
  const open = (all) => [...lanesThatFit(all, 26)].map(({ depth }) => depth);
  assert.deepEqual(open(lanes(60)), [60]);
  assert.deepEqual(open(lanes(60, 5, 5)), []);
  assert.deepEqual(open(lanes(8, 9, 7)), [8, 9]);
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

test("start-up frames are one box, and all that they call is beneath it", () => {
  const rowsOf = (...stacks) => {
    const names = [...new Set(stacks.flatMap(([stack]) => [...stack]))];
    const frames = names.map((name) => ({
      name,
      kind: "user",
      module: name,
      code: name < "a" ? "own" : "library",
    }));
    const builder = new TreeBuilder(frames, "ns");
    for (const [stack, weight] of stacks)
      builder.add(
        [...stack].reduce((node, name) => builder.child(node, names.indexOf(name)), ROOT),
        weight,
        1,
      );
    const tree = builder.finish();
    return layOut({ tree, zoom: ROOT, order: "weight", foldable: () => true, foldStart: true }, 100)
      .slice(1)
      .map((row) =>
        row
          .map(
            ({ node, folded, left, right }) =>
              `${folded || tree.frameOf(node).name}:${left}-${right}`,
          )
          .join(" "),
      );
  };
  assert.deepEqual(rowsOf(["abcdH", 70], ["abx", 20], ["a", 10]), ["4:0-100", "H:0-70 x:70-90"]);
  assert.deepEqual(rowsOf(["MabcdefH", 100]), ["M:0-100", "6:0-100", "H:0-100"]);
  assert.equal(rowsOf(["Mabcdefg", 100]).length, 8);
});
