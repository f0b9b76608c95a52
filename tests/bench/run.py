"""Runs the named benchmarks, or all of them, and prints each one's table as Markdown."""

import argparse
import importlib
import sys
import time
import traceback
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
    failed = [name for name in arguments.names or names if not report(name, arguments.quick)]
    return f"these benchmarks failed: {', '.join(failed)}" if failed else 0


def title(name):
    return {
        "cpus": "CPUs",
        "dotnet": ".NET",
        "jvm": "JVM",
        "runtimes": "Ten of each runtime",
        "php": "PHP",
        "pgo": "PGO",
        "own_code": "Own code",
        "offcpu": "Off-CPU",
        "runtime_lines": "Runtimes' lines",
        "parked": "Await",
    }.get(name, name.replace("_", ", ").capitalize())


def report(name, quick):
    """One that fails does not cost the others' results."""
    start = time.monotonic()
    try:
        module = importlib.import_module(f"bench.{name}")
        print(f"## {title(name)}\n\n{module.run(quick)}\n", flush=True)
    except Exception:
        traceback.print_exc()
        return False
    print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return True


if __name__ == "__main__":
    sys.exit(main())
