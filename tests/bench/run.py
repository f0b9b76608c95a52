"""Runs the named benchmarks, or all of them, and prints each one's table as Markdown."""

import argparse
import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main():
    names = sorted(path.stem for path in HERE.glob("*.py") if path.stem != "run")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller inputs, rougher figures")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(names))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"no benchmark is called {', '.join(sorted(unknown))}")

    sys.path[0] = str(HERE.parent)
    for name in arguments.names or names:
        report = importlib.import_module(f"bench.{name}").run(arguments.quick)
        print(f"## {name}\n\n{report}\n", flush=True)


if __name__ == "__main__":
    main()
