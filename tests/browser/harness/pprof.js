// A small writer of pprof's profile.proto, for sample types that folded text cannot name.

function varint(value) {
  return value < 128 ? [value] : [128 + (value % 128), ...varint(Math.floor(value / 128))];
}

/** Fields by number. Each is a number or an array of bytes. */
const message = (...fields) =>
  fields.flatMap(([number, value]) =>
    typeof value === "number"
      ? [...varint(number * 8), ...varint(value)]
      : [...varint(number * 8 + 2), ...varint(value.length), ...value],
  );

/** A sample is its stack from the root, with `name@file` for a frame; its value; and its labels. */
export function pprofOf(type, unit, samples) {
  const strings = [""];
  const text = (value = "") =>
    strings.includes(value) ? strings.indexOf(value) : strings.push(value) - 1;
  const frames = [...new Set(samples.flatMap(([stack]) => stack.split(";")))];
  const fields = [
    [1, message([1, text(type)], [2, text(unit)])],
    ...samples.map(([stack, value, labels = {}]) => [
      2,
      message(
        ...stack
          .split(";")
          .toReversed()
          .map((frame) => [1, frames.indexOf(frame) + 1]),
        [2, value],
        ...Object.entries(labels).map(([key, label]) => [
          3,
          message([1, text(key)], [2, text(label)]),
        ]),
      ),
    ]),
    ...frames.flatMap((frame, i) => [
      [4, message([1, i + 1], [4, message([1, i + 1])])],
      [5, message([1, i + 1], [2, text(frame.split("@")[0])], [4, text(frame.split("@")[1])])],
    ]),
  ];
  return Buffer.from(message(...fields, ...strings.map((value) => [6, [...Buffer.from(value)]])));
}
