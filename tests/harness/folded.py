"""Folded text as a dictionary from stacks, which are tuples of names, to weights."""

from collections import Counter


def parse(text):
    stacks = Counter()
    for line in text.split("\n"):
        if line:
            stack, weight = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += float(weight) if "." in weight else int(weight)
    return stacks


def total(stacks):
    return sum(stacks.values())


def under(stacks, name):
    """The weight of the stacks that hold this frame."""
    return sum(weight for stack, weight in stacks.items() if name in stack)
