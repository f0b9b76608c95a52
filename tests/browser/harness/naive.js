// What the page must show, worked out from a plain list of stacks. A stack is [names, weight].

export const weigh = (stacks, accept = () => true) =>
  stacks.reduce((sum, [names, weight]) => sum + (accept(names) ? weight : 0), 0);

const rewrite = (stacks, change) => stacks.map(([names, weight]) => [change(names), weight]);

export const startsWith = (names, path) => path.every((name, i) => names[i] === name);

/** In the random profiles, the first is the C library's and the second a task of the runtime's. */
const [LIBC, REGEXP, SCRIPT] = ["libc.so.6+0x1f0", "[regexp]", "render (orders.py)"];

function cut(names, { own, interpreter }) {
  const lastOwn = names.findLastIndex((name) => name !== LIBC && name !== REGEXP);
  const end = lastOwn >= 0 ? lastOwn : names.lastIndexOf(REGEXP);
  const kept = own && end >= 0 ? names.slice(0, end + 1) : names;
  const interpreted = names.includes(SCRIPT) || names.includes(REGEXP);
  return interpreter || !interpreted ? kept : kept.filter((name) => name !== LIBC);
}

export const filtered = (stacks, { focus, hide, ...code }) =>
  rewrite(
    stacks.filter(([names]) => !focus || names.includes(focus)),
    (names) =>
      cut(
        names.filter((name) => name !== hide),
        code,
      ),
  ).filter(([names]) => names.length);

/** Cuts a stack back to a function's last call wherever that loses no function. */
function fold(names) {
  return names.reduce((kept, name) => {
    const cut = kept.slice(0, kept.lastIndexOf(name) + 1);
    return cut.length && new Set(cut).size === new Set(kept).size ? cut : [...kept, name];
  }, []);
}

export function shaped(stacks, choices) {
  const folded = rewrite(filtered(stacks, choices), (names) =>
    choices.fold ? fold(names) : names,
  );
  return rewrite(folded, (names) => (choices.invert ? names.toReversed() : names));
}

/** The names that follow this path, in order, each with its total and self weight. */
export function childrenOf(stacks, path) {
  const within = stacks.filter(([names]) => startsWith(names, path));
  const next = new Set(within.map(([names]) => names[path.length]).filter(Boolean));
  return [...next].sort().map((name) => ({
    name,
    total: weigh(within, (names) => names[path.length] === name),
    self: weigh(within, (names) => names[path.length] === name && names.length === path.length + 1),
  }));
}

export function functionsOf(stacks) {
  return [...new Set(stacks.flatMap(([names]) => names))].sort().map((name) => ({
    name,
    self: weigh(stacks, (names) => names.at(-1) === name),
    total: weigh(stacks, (names) => names.includes(name)),
  }));
}

/** `side` is -1 for the callers, and 1 for the callees. */
export function neighboursOf(stacks, name, side) {
  const isBeside = (other) => (names) =>
    names.some((one, i) => one === name && names[i + side] === other);
  return functionsOf(stacks)
    .map((other) => ({ name: other.name, total: weigh(stacks, isBeside(other.name)) }))
    .filter(({ total }) => total);
}
