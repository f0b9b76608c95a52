"""Functions that share a name are apart in each runtime, and stay themselves through a deploy."""

import re
import subprocess

import pytest

from harness.daemon import Daemon
from harness.jvm import JDKS
from harness.node import NODES
from harness.python import PYTHONS
from harness.scope import Scope
from harness.stacks import user_stacks
from harness.waiting import QUICK

PYTHON = {
    "orders/views.py": "def get(spin): spin(0.3)",
    "users/views.py": "def get(spin): spin(0.1)",
    "app.py": """import time, orders.views, users.views
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(999))
spin(0.2)
time.sleep(1)
heavy = lambda: spin(0.3)
light = lambda: spin(0.1)
orders.views.get(spin), users.views.get(spin), heavy(), light()
time.sleep(0.3)""",
}

NODE = {
    "orders/views.js": "exports.get = function get(spin) { spin(300); };",
    "users/views.js": "exports.get = function get(spin) { spin(100); };",
    "app.js": """function spin(ms) {
  const end = process.cpuUsage().user + ms * 1000;
  while (process.cpuUsage().user < end) for (let i = 0; i < 1e5; i++);
}
function on(event, handler) { handler(); }
function main() {
  require("./orders/views").get(spin), require("./users/views").get(spin);
  on("heavy", () => spin(300));
  on("light", () => spin(100));
  setTimeout(Number, 300);
}
spin(200);
setTimeout(main, 1000);""",
}

JAVA = """package com.shop;
import java.lang.management.ManagementFactory;
public class Till {
    static long now() { return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime(); }
    static double sink;
    static void spin(long ms) {
        for (long end = now() + ms * 1000000; now() < end; )
            for (int i = 0; i < 10000; i++) sink += Math.sqrt(i);
    }
    static void add(int n) { spin(300); }
    static void add(String s) { spin(100); }
    public static void main(String[] arguments) throws Exception {
        spin(200); Thread.sleep(1000); add(1); add(""); Thread.sleep(300);
    }
}"""


@pytest.fixture
def stage(tmp_path):
    flags = *QUICK, "--no-offcpu"
    with Scope() as scope, Daemon(tmp_path, "--cgroup", scope.path, *flags) as daemon:
        yield scope, daemon


def deploy(folder, files, above=""):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{above}{text}\n")
    return folder


def samples_by_name(daemon, pattern):
    found = {}
    for stack, samples in user_stacks(daemon).items():
        for name in stack:
            if re.match(pattern, name):
                name = name.removesuffix("_[j]")
                found[name] = found.get(name, 0) + samples
    return found


def check_split(found, heavy, light):
    """Each program gives the first three times as long as the second."""
    assert len(found) == 2, found
    (first,), (second,) = ([n for k, n in found.items() if re.search(x, k)] for x in (heavy, light))
    assert first / (first + second) == pytest.approx(0.75, abs=0.08)


@pytest.mark.parametrize(
    ("program", "files", "anonymous", "lines"),
    [pytest.param(x, PYTHON, r"<lambda> \(app", (7, 8), id=f"python-{x}") for x in PYTHONS]
    + [pytest.param(x, NODE, r"<anonymous> \(app", (8, 9), id=f"node-{x}") for x in NODES],
)
def test_scripts_namesakes_are_apart_across_a_deploy(
    stage, tmp_path, program, files, anonymous, lines
):
    scope, daemon = stage
    *_, main = files
    scope.run(program, deploy(tmp_path / "blue", files) / main, cwd="/")
    (tmp_path / "current").symlink_to(deploy(tmp_path / "green", files, above="\n" * 10))
    scope.run(program, tmp_path / "current" / main, cwd="/")
    daemon.settle()
    check_split(samples_by_name(daemon, r"get \(.*views"), r"\(orders/views", r"\(users/views")
    check_split(samples_by_name(daemon, anonymous), *(rf":1?{line}\)" for line in lines))


@pytest.mark.parametrize("home", JDKS)
def test_overloads_are_apart_and_have_their_file_and_line(stage, tmp_path, home):
    scope, daemon = stage
    for name, above in ("blue", ""), ("green", "\n" * 100):
        folder = deploy(tmp_path / name, {"Till.java": JAVA}, above)
        subprocess.run([f"{home}/bin/javac", "-d", folder, folder / "Till.java"], check=True)
        scope.run(f"{home}/bin/java", "-cp", folder, "com.shop.Till")
    daemon.settle()
    found = samples_by_name(daemon, r"com\.shop\.Till\.add")
    check_split(found, r"\(Till\.java:1?10\)", r"\(Till\.java:1?11\)")
    assert set(samples_by_name(daemon, r"com\.shop\.Till\.spin")) == {"com.shop.Till.spin"}
    frames = daemon.get("profile", format="json").json()["frames"]
    assert {x["file"] for x in frames if "Till." in x["name"]} == {"com/shop/Till.java"}


def test_two_services_with_one_layout_have_their_own_functions(stage, tmp_path):
    scope, daemon = stage
    main = "def main():\n    while time.process_time() < {}: sum(range(999))\nmain()"
    for service, seconds in ("warm", 0.3), ("orders", 0.9), ("users", 0.3):
        script = deploy(tmp_path / service, {"app.py": "import time\n" + main.format(seconds)})
        scope.run(PYTHONS[0], "app.py", cwd=script, below=f"system.slice/{service}.service")
        daemon.settle()
    found = samples_by_name(daemon, r"main \(app(?!.*warm)")
    check_split(found, r"\(app\.py, orders\)", r"\(app\.py, users\)")
