// The files of cases that hold twin implementations to the same answers.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { TreeBuilder } from "../../../web/model/tree.js";
import { ROOT } from "./daemon.js";

export const casesOf = (name) =>
  JSON.parse(readFileSync(join(ROOT, `tests/cases/${name}.json`), "utf8"));

const KINDS = { k: "kernel", i: "inlined", j: "jit" };

/** A frame as folded text has it, and then perhaps `@file`, `:line` that was running, and `%module`. */
function frameOf(text) {
  const [, name, mark, file, at, module] =
    /^(.*?)(?:_\[(.)\])?(?:@(.*?)(?::(\d+))?)?(?:%(.*))?$/.exec(text);
  return { name, kind: KINDS[mark] ?? "user", file, at: at && Number(at), module };
}

/** Folded lines with such frames, as a file in Smolder's own JSON. Each count is 10 ms. */
export function profileOf(lines) {
  const stacks = lines
    .map((line) => /^(.*) (\d+)$/.exec(line))
    .map(([, stack, count]) => [stack.split(";"), Number(count)]);
  const texts = [...new Set(stacks.flatMap(([stack]) => stack))];
  const builder = new TreeBuilder(texts.map(frameOf), "ns");
  for (const [stack, count] of stacks) {
    const leaf = stack.reduce((node, text) => builder.child(node, texts.indexOf(text)), 0);
    builder.add(leaf, count * 1e7, count);
  }
  const { frames, unit, parent, frame, self, total, samples, selfSamples } = builder.finish();
  const nodes = {
    parent,
    frame,
    self,
    total: [...total],
    samples: [...samples],
    self_samples: selfSamples,
  };
  return JSON.stringify({ unit, frames, nodes });
}
