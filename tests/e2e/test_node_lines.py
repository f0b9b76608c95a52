"""JavaScript's running lines, against a workload's own clock, V8's stack traces and its profiler;
and TypeScript's, through the source maps that real compilers write."""

import json
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from harness.node import NODES, Node
from harness.programs import ROOT, WORKLOADS
from harness.running_lines import lines_in, marks

SOURCE = WORKLOADS / "node" / "lines.js"
AT = marks(SOURCE)
PHASES = [("heavy",), ("first_call", "light", "spin"), ("second_call", "light", "spin")]
BUILDS = [Node(path) for path in NODES]

# The flags of each, and rounds that take about as long.
TIERS = {
    "default": ((), 100_000),
    "interpreted": (("--no-opt", "--no-sparkplug"), 10_000),
    "baseline": (("--no-opt", "--always-sparkplug"), 10_000),
    "maglev": (("--maglev", "--no-turbofan"), 100_000),
}


@pytest.mark.parametrize(
    ("node", "tier"),
    [
        pytest.param(node, tier, id=f"{node.version}-{tier}")
        for node in BUILDS
        for tier in TIERS
        if tier != "maglev" or node.has_maglev
    ],
)
def test_time_is_on_the_lines_that_spent_it(lines_stage, node, tier):
    flags, rounds = TIERS[tier]
    flags += node.without_maglev if tier in ("interpreted", "baseline") else ()
    check_lines(lines_stage, json.loads(lines_stage.run(node.path, *flags, SOURCE, rounds)))


def check_lines(lines_stage, told):
    lines = lines_in(SOURCE, lines_stage.stacks())
    working = Counter({s[2:]: n for s, n in lines.items() if s[1:2] == (AT["phases"],)})
    ours = [working[tuple(AT[name] for name in phase)] for phase in PHASES]
    assert sum(ours) > 0.75 * working.total(), working
    spent = [time / sum(told["spent"]) for time in told["spent"]]
    assert [time / sum(ours) for time in ours] == pytest.approx(spent, abs=0.12), lines
    assert tuple(reversed(told["wait"])) in lines_in(SOURCE, lines_stage.stacks(kind="offcpu"))


@pytest.mark.parametrize("node", BUILDS, ids=lambda node: node.version)
def test_lines_are_those_of_v8s_own_profiler(lines_stage, node, tmp_path):
    flags = "--cpu-prof", f"--cpu-prof-dir={tmp_path}", *node.without_maglev
    lines_stage.run(node.path, *flags, SOURCE, 100_000)
    (file,) = tmp_path.glob("*.cpuprofile")
    theirs, ours = Counter(), Counter()
    for found in json.loads(file.read_text())["nodes"]:
        if found["callFrame"]["url"].endswith(SOURCE.name):
            theirs += {tick["line"]: tick["ticks"] for tick in found.get("positionTicks", [])}
    for stack, weight in lines_in(SOURCE, lines_stage.stacks()).items():
        ours[stack[-1]] += weight
    hottest = AT["heavy"], AT["spin"]
    assert {line for line, _ in ours.most_common(2)} == set(hottest)
    shares = [side[hottest[0]] / sum(side[line] for line in hottest) for side in (ours, theirs)]
    assert shares[0] == pytest.approx(shares[1], abs=0.15)


TYPED = WORKLOADS / "node" / "typed"
SHOP, CART = marks(TYPED / "shop.ts"), marks(TYPED / "cart.ts")
ROUTE = (
    ("serve (shop.ts)", "src/shop.ts", SHOP["serve"]),
    ("checkOut (shop.ts)", "src/shop.ts", SHOP["checkOut"]),
    ("Cart.total (cart.ts)", "src/cart.ts", CART["total"]),
    ("weigh (cart.ts)", "src/cart.ts", CART["weigh"]),
)
TSC = ROOT / "node_modules/.bin/tsc", "--outDir", "dist", "--lib", "es2022"
TSC += "--target", "es2022", "--module", "commonjs", "--noCheck", "src/shop.ts"
ESBUILD = "esbuild", "--bundle", "--platform=node", "--outdir=dist", "src/shop.ts"
COMPILERS = {
    "tsc": (*TSC, "--sourceMap"),
    "minified_inline": (*ESBUILD, "--minify", "--sourcemap=inline"),
}


def build(folder, compiler):
    shutil.copytree(TYPED, folder / "src")
    subprocess.run(compiler, cwd=folder, check=True)


def hottest_route(stage, folder, *before):
    stage.run(*before, BUILDS[0].path, "dist/shop.js", cwd=folder)
    routes = Counter()
    for stack, weight in stage.stacks().items():
        own = (x for x in stack if x.file.startswith(str(folder)))
        routes[tuple((x[0], str(Path(x[1]).relative_to(folder)), x[2]) for x in own)] += weight
    del routes[()]
    return routes.most_common(1)[0][0]


@pytest.mark.parametrize("compiler", COMPILERS)
def test_typescript_has_its_own_files_names_and_lines(lines_stage, tmp_path, compiler):
    build(tmp_path, COMPILERS[compiler])
    route = hottest_route(lines_stage, tmp_path)
    assert route[1:] == ROUTE
    if compiler == "tsc":
        assert route[0] == ("<module> (shop.ts)", "src/shop.ts", SHOP["module"])


@pytest.fixture
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        yield Path(folder)


def test_a_source_map_is_read_with_the_processes_own_rights(lines_stage, open_folder):
    build(open_folder, (*ESBUILD, "--sourcemap"))
    (open_folder / "dist/shop.js.map").chmod(0o600)
    nobody = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
    assert hottest_route(lines_stage, open_folder, *nobody)[-1][0] == "weigh (shop.js)"
    (open_folder / "dist/shop.js.map").chmod(0o644)
    assert hottest_route(lines_stage, open_folder, *nobody)[1:] == ROUTE
