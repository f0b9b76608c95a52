// Folded stacks that several suites use. Imported, each count is 10 ms.

/** 1,000 samples: serve has 850, of which parse has 500; audit has 150. */
export const SHOP = `main;serve;parse 400
main;serve;parse;copy_[i] 100
main;serve;render (page.py)_[j] 250
main;serve;tcp_sendmsg_[k] 100
main;audit;walk 50
main;audit;walk;walk 50
main;audit;walk;walk;walk 50
`;

/** One profile for each shape of hot spot. */
export const SHAPES = {
  spread: [..."abcde"].map((name) => `main;${name};lock 120\nmain;${name} 80\n`).join(""),
  recursive: `main${";descend".repeat(30)} 900\nmain;other 100\n`,
  scarce: "main;rare 4\nmain;rarer 1\n",
};

/** The seeds of the random tests. */
export const SEEDS = Array.from(
  { length: Number(process.env.SMOLDER_SEEDS ?? 1) },
  (_, i) => i + 1,
);

/** Numbers from 0 to 1 that are the same on each run. */
export function seeded(seed) {
  let value = seed;
  return () => (value = (Math.imul(value, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

/**
 * `count` distinct stacks: one for each number, spelled in base `fan` from the root down.
 * Callees named by a lower digit are heavier.
 */
export function distinctStacks(count, fan, prefix = "main") {
  const digits = Math.ceil(Math.log(count) / Math.log(fan));
  const lines = [];
  let total = 0;
  for (let number = 0; number < count; number++) {
    const spelled = [...number.toString(fan).padStart(digits, "0")];
    const weight = 1 + spelled.filter((digit) => digit === "0").length;
    lines.push(
      `${prefix};${spelled.map((digit, depth) => `f${depth}_${digit}`).join(";")} ${weight}\n`,
    );
    total += weight;
  }
  return { text: lines.join(""), total };
}

/** One second: `load` for the first 400 ms, then `save`. */
export const timed = (name = "worker") =>
  JSON.stringify({
    $schema: "https://www.speedscope.app/file-format-schema.json",
    shared: { frames: [{ name: "main" }, { name: "load" }, { name: "save" }] },
    profiles: [
      {
        type: "evented",
        name,
        unit: "milliseconds",
        startValue: 0,
        endValue: 1000,
        events: [
          ["O", 0, 0],
          ["O", 1, 0],
          ["C", 1, 400],
          ["O", 2, 400],
          ["C", 2, 1000],
          ["C", 0, 1000],
        ].map(([type, frame, at]) => ({ type, frame, at })),
      },
    ],
  });
