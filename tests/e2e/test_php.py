"""PHP's own frames, against stacks that are known from the workloads in tests/workloads/php/."""

import json
import re
import shutil
import time
import urllib.request
from collections import Counter
from pathlib import Path

import pytest

from harness import php as builds
from harness.daemon import Daemon
from harness.programs import WORKLOADS, wait_for
from harness.running_lines import Stage, marks, placed_stacks
from harness.scope import Scope, in_container
from harness.stacks import TRUNCATED, user_stacks, whole_share
from harness.waiting import QUICK

CART = WORKLOADS / "php" / "cart.php"
SHOP = WORKLOADS / "php" / "shop"
AT = marks(CART)

# From routes() to spin().
ROUTES = {
    ("Cart::total",),
    ("Cart::weight",),
    ("Cart::__get",),
    ("Cart::__call",),
    ("Receipt::__destruct",),
    ("größe",),
    ("books", "pages", "lines"),
    ("recurse",) * 300,
    ("array_map", "{closure}"),
    ("Cart@anonymous::total",),
}


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("php"), *flags, "--preload-runtimes") as daemon:
            yield Stage(scope, daemon)


def scripts(stack):
    """Without their namespace and their file."""
    names = (name for name in stack if name.endswith("_[j]"))
    return tuple(re.sub(r"^Shop\\| \(.*", "", name) for name in names)


def in_order(stacks, *parts):
    """Whether some stack has frames that start with all of these, and all such have this order."""
    places = (
        [next((i for i, name in enumerate(stack) if name.startswith(part)), -1) for part in parts]
        for stack in stacks
    )
    found = [each for each in places if min(each) >= 0]
    return bool(found) and all(each == sorted(each) for each in found)


def check_routes(stacks):
    spins = Counter()
    for stack, samples in stacks.items():
        if scripts(stack)[-1:] == ("spin",):
            spins[scripts(stack)[:-1]] += samples
    assert set(spins) == {("in_fiber",), *(("{main}", "repeat", "routes", *x) for x in ROUTES)}
    assert {stack[0] for stack in stacks if "in_fiber" in scripts(stack)} - {TRUNCATED} == {
        "[fiber]"
    }
    # It spins three times as long as each of the other twelve.
    weight = spins["{main}", "repeat", "routes", "Cart::weight"] / spins.total()
    assert weight == pytest.approx(3 / 14, abs=0.1)
    closures = {name for stack in stacks for name in stack if name.startswith("{closure}")}
    assert closures == {f"{{closure}} (cart.php:{AT[x]})_[j]" for x in ("first", "second")}


def check_natives(stacks):
    assert in_order(stacks, "Shop\\natives", "usort (built-in)", "zend_sort", "Shop\\by_price")
    assert in_order(stacks, "_start", "Shop\\natives", "php_pcre_match_impl", "[regexp]")
    assert in_order(stacks, "Shop\\natives", "gc_collect_cycles (built-in)", "[GC]")
    assert in_order(stacks, "Shop\\natives", "[compile]", "compile_string")
    assert in_order(stacks, "Shop\\routes", "zend_objects_destroy_object", "Shop\\Receipt::")


@pytest.mark.parametrize("jit", builds.JITS)
@pytest.mark.parametrize("php", builds.PHPS)
def test_a_script_has_its_functions_lines_and_waits(stage, php, jit):
    before, script = (in_container(CART), "/mnt/cart.php") if jit else ((), str(CART))
    told = json.loads(stage.run(*before, php, *builds.settings(php, jit), script, 0.8, 0.6))
    assert told["jit"] == bool(jit)
    everything = user_stacks(stage.daemon, match=stage.match)
    stacks = Counter({s: n for s, n in everything.items() if {"repeat", "spin"} & {*scripts(s)}})
    check_routes(stacks)
    check_natives(stacks)
    assert whole_share(stacks) > 0.9
    assert stacks.total() / 499 > 0.7 * (told["routes"] + told["natives"])
    assert not any("execute_ex" in stack or "[php]_[j]" in stack for stack in stacks)

    lines = {
        tuple(x.line for x in stack if x.file == script)[-3:]
        for stack in stage.stacks()
        if [x.function for x in stack[-2:]]
        == ["Shop\\Cart::total (cart.php)", "Shop\\spin (cart.php)"]
    }
    # Compiled code does not say which line it is on. pprof may then have the function's first.
    assert {each[2] for each in lines} & ({0, AT["function"]} if jit else {AT["spin"]})
    assert {each[:2] for each in lines} == {(AT["routes"], AT["total"])}

    waits = stage.daemon.folded(kind="offcpu", match=stage.match, group_by="wait")
    causes = {(*scripts(stack)[1:], stack[0]) for stack in waits}
    assert ("in_sleep", "usleep", "sleep") in causes
    assert ("in_network", "fread", "network") in causes
    assert ("in_lock", "flock", "lock") in causes
    sleeps = [x for stack in stage.stacks(kind="offcpu") for x in stack if "in_sleep" in x.function]
    assert AT["sleep"] in {x.line for x in sleeps}


def status_of(daemon, program):
    executables = daemon.get("status").json()["executables"]
    return next((x for x in executables if x["path"] == str(Path(program).resolve())), None)


@pytest.mark.parametrize("php", builds.PHPS)
def test_a_process_that_runs_only_compiled_code_is_found(tmp_path, php):
    (tmp_path / "hot.php").write_text('<?php function hot() { echo "\\n"; for (;;); } hot();')
    with Scope() as scope:
        command = php, *builds.settings(php, "function"), tmp_path / "hot.php"
        scope.start(*command, stdout=-1).stdout.readline()
        with Daemon(tmp_path, "--cgroup", scope.path, "--bucket=1s", "--no-offcpu") as daemon:

            def is_whole():
                return any(s[0] == "_start" and "hot" in scripts(s) for s in user_stacks(daemon))

            wait_for(is_whole, "its frames", timeout=120)
            assert status_of(daemon, php)["runtime"]["note"] == f"PHP {builds.version_of(php)}"


def test_an_unknown_version_stays_native_and_says_so(stage, tmp_path):
    future = tmp_path / "php"
    header = b"X-Powered-By: PHP/"
    future.write_bytes(Path(builds.PHPS[0]).read_bytes().replace(header + b"8", header + b"9"))
    future.chmod(0o755)
    (tmp_path / "lib").symlink_to(Path(builds.PHPS[0]).parents[1] / "lib")

    def note():
        loop = "function hot() { for ($i = 0; $i < 20000000; $i++); } hot();"
        stage.scope.run(
            "env", "SCENE=future", f"LD_LIBRARY_PATH={tmp_path}/lib", future, "-nr", loop
        )
        stage.daemon.settle()
        return (status_of(stage.daemon, future) or {}).get("runtime", {}).get("note")

    assert re.match(r"PHP 9\.\S+ has a layout that Smolder does not know", wait_for(note, "a note"))
    assert not any(map(scripts, user_stacks(stage.daemon, match='{scene="future"}')))


class Shop:
    """Deploys to releases/N behind a link, and never restarts. Workers last for 40 requests."""

    match = '{service="shop"}'

    def __init__(self, stage, folder):
        self.daemon, self.folder = stage.daemon, folder
        self.deploy(1)
        flags = builds.settings(builds.PHPS[0])
        socket = builds.fpm(stage.scope, folder, "shop", *flags, pool="pm.max_requests=40")
        self.server = builds.behind_nginx(stage.scope, folder, socket, folder / "current/public")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def deploy(self, number, edit=lambda text: text):
        release = shutil.copytree(SHOP, self.folder / f"releases/{number}")
        (release / "src/Till.php").write_text(edit((SHOP / "src/Till.php").read_text()))
        (self.folder / "next").symlink_to(release)
        (self.folder / "next").rename(self.folder / "current")

    def load(self, requests):
        """Gives what the requests measured of themselves."""
        spent = Counter()
        for _ in range(requests):
            with self.opener.open(self.server.url("/index.php"), timeout=60) as reply:
                spent.update(json.load(reply))
        self.daemon.settle()
        return spent

    def wait_until_known(self):
        def is_known():
            self.load(10)
            return "Rates::sum" in str(self.daemon.folded(match=self.match))

        wait_for(is_known, "PHP's frames", timeout=120)
        return int(self.daemon.get("status").json()["last_bucket_end"])


@pytest.fixture(scope="module")
def shop(stage, tmp_path_factory):
    return Shop(stage, tmp_path_factory.mktemp("shop"))


def test_short_requests_under_fpm(shop):
    window = {"match": shop.match, "from_": shop.wait_until_known()}
    spent = shop.load(400)
    stacks = user_stacks(shop.daemon, **window)
    assert whole_share(stacks) > 0.95
    assert sum(n for s, n in stacks.items() if "[php]_[j]" in s) < 0.02 * stacks.total()
    ours = {x: sum(n for s, n in stacks.items() if f"Till::{x}" in scripts(s)) for x in spent}
    assert ours["tax"] / sum(ours.values()) == pytest.approx(spent["tax"] / spent.total(), abs=0.1)

    own = user_stacks(shop.daemon, code="own", **window)
    leaves = {scripts(stack)[-1] for stack in own if scripts(stack)}
    assert "Till::tax" in leaves and not {"Acme\\Rates::sum", "array_map"} & leaves

    time.sleep(0.5)
    shop.daemon.settle()
    waits = shop.daemon.folded(kind="offcpu", group_by="wait", **window)
    blocked = {stack for stack in waits if stack[0] != "runqueue"}
    assert {s[0] for s in blocked if "stream_select" in scripts(s)} == {"result"}
    between = {stack for stack in blocked if "[next request]" in stack}
    assert {stack[0] for stack in between} == {"idle"}
    assert any("read" in stack[stack.index("[next request]") + 1] for stack in between)
    assert "network" not in {s[0] for s in blocked if "[request]" not in s}


def test_a_deploy_with_no_restart_is_a_release_with_the_same_functions(shop):
    began = shop.wait_until_known()

    def releases_after_load(count):
        def seen():
            shop.load(20)
            stacks = shop.daemon.folded(match=shop.match, group_by="release", from_=began)
            found = {s[0] for s in stacks if "Till::tax" in scripts(s)} - {"[no release]"}
            return len(found) >= count and found

        return wait_for(seen, f"{count} releases", timeout=120)

    assert len(releases_after_load(1)) == 1
    shop.deploy(2, lambda text: text.replace("<?php", "<?php\n// Lines have moved.\n"))
    assert len(releases_after_load(2)) == 2
    in_place = shop.folder / "releases/2/src/Till.php"
    in_place.write_text(in_place.read_text().replace("100000)", "150000)"))
    assert len(releases_after_load(3)) == 3

    stacks = placed_stacks(shop.daemon, match=shop.match, from_=began)
    names = {x.function for stack in stacks for x in stack if x.file.endswith("Till.php")}
    assert "Shop\\Till::tax (Till.php)" in names
    assert len({name for name in names if "{closure}" in name}) <= 2
