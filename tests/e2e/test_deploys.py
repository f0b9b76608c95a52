"""Each deploy is a release, and nothing else is: not a restart, a launcher or a helper."""

import itertools
import os
import shutil
import subprocess
import time
import zipfile

import pytest

from harness.elf import build_id
from harness.programs import wait_for, workload
from harness.scope import Scope

PYTHON = "/usr/bin/python3"
numbers = itertools.count()


class Host:
    def __init__(self, daemon, scope):
        self.daemon, self.scope = daemon, scope

    def releases(self, service):
        listed = self.daemon.get("releases", service=service).json()["releases"]
        return [release["release"] for release in listed]

    def deploy(self, *commands):
        """Runs each (folder, command) as a unit of its own, and returns their releases."""
        names = [f"shop{next(numbers)}" for _ in commands]
        running = [
            self.scope.start(*command, below=f"{name}.service", cwd=folder)
            for name, (folder, command) in zip(names, commands, strict=True)
        ]
        for name in names:
            wait_for(lambda name=name: self.releases(name), "a release")
        for process in running:
            process.kill()
        found = [self.releases(name) for name in names]
        assert all(len(releases) == 1 for releases in found)
        return [releases[0] for releases in found]


@pytest.fixture(scope="module")
def host(new_daemon, tmp_path_factory):
    with Scope() as scope:
        flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", 499)
        with new_daemon(tmp_path_factory.mktemp("deploys"), *flags) as daemon:
            yield Host(daemon, scope)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def python_script(folder, change):
    main = "import time, shop.cart\ntime.sleep(600)\n"
    files = {"app.py": main, "shop/cart.py": f"TAX = {change}\n"}
    return "/", [PYTHON, write(folder, files) / "app.py"]


def python_module(folder, change):
    files = {"shop/__main__.py": f"import time\ntime.sleep(600 + {change})\n"}
    return write(folder, files), [PYTHON, "-m", "shop"]


def python_dependency(folder, change):
    record = {"lib/python3/site-packages/tax-1.dist-info/RECORD": f"tax.py,sha256={change},9\n"}
    write(folder / "env", record | {"pyvenv.cfg": "home = /usr/bin\n", "bin/activate": "#"})
    (folder / "env/bin/python").symlink_to(PYTHON)
    _, (_, script) = python_script(folder, 0)
    return "/", [folder / "env/bin/python", script]


def node_project(folder, change):
    main = "require('../lib/cart.js'); setInterval(() => {}, 100);\n"
    files = {"package.json": "{}", "dist/main.js": main, "lib/cart.js": f"exports.a = {change};\n"}
    return "/", ["node", write(folder, files) / "dist/main.js"]


def ruby_server(folder, change):
    """Only one of the two copies has yet overwritten its command line."""
    title = "$0 = 'puma 5 [shop]' if Dir.pwd.end_with?('green'); sleep 600\n"
    files = {"Gemfile": "#", "bin/rails": title, "app/models/cart.rb": f"TAX = {change}\n"}
    return write(folder, files), ["ruby", "--disable-gems", "bin/rails"]


def perl_script(folder, change):
    files = {"shop": "sleep 600;\n", "lib/Cart.pm": f"our $tax = {change};\n"}
    return "/", ["perl", "-I", folder / "lib", write(folder, files) / "shop"]


def perl_bin_and_lib(folder, change):
    files = {"bin/shop": "sleep 600;\n", "lib/Cart.pm": f"our $tax = {change};\n"}
    return "/", ["perl", write(folder, files) / "bin/shop"]


def java_jar(folder, change):
    classes = folder.parent / "classes"
    if not classes.exists():
        source = "class Shop { public static void main(String[] a) throws Exception { Thread.sleep(600_000); } }"  # noqa: E501
        subprocess.run(["javac", write(classes, {"Shop.java": source}) / "Shop.java"], check=True)
    folder.mkdir()
    with zipfile.ZipFile(folder / "shop.jar", "w") as jar:
        jar.writestr(zipfile.ZipInfo("META-INF/MANIFEST.MF"), "Main-Class: Shop\n")
        jar.writestr(zipfile.ZipInfo("Shop.class"), (classes / "Shop.class").read_bytes())
        jar.writestr(zipfile.ZipInfo("tax.properties"), f"tax={change}\n")
    return "/", ["java", "-XX:TieredStopAtLevel=1", "-jar", folder / "shop.jar"]


@pytest.mark.parametrize(
    "make",
    [
        python_script,
        python_module,
        python_dependency,
        node_project,
        ruby_server,
        perl_script,
        perl_bin_and_lib,
        java_jar,
    ],
)
def test_new_code_is_a_new_release_and_a_copy_of_the_old_is_not(host, tmp_path, make):
    commands = make(tmp_path / "blue", 1), make(tmp_path / "green", 1), make(tmp_path / "red", 2)
    write(tmp_path / "green", {"access.log": "GET /\n", ".git/hooks/check.py": "pass\n"})
    blue, green, red = host.deploy(*commands)
    assert blue == green != red


def test_an_edit_in_place_is_a_new_release_and_undoing_it_is_the_old_one(host, tmp_path):
    first, edited, undone = (host.deploy(python_script(tmp_path, n)) for n in (1, 2, 1))
    assert first == undone != edited


def test_code_that_arrived_after_the_process_started_is_not_taken_for_its_own(host, tmp_path):
    command = python_script(tmp_path, 1)
    (plain,) = host.deploy(command)
    os.utime(tmp_path / "shop/cart.py", (time.time() + 60,) * 2)
    assert host.deploy(command) != [plain]


def test_an_announced_name_wins_over_the_code(host, tmp_path):
    host.daemon.post("releases", service="named", release="v9")
    process = host.scope.start(*python_script(tmp_path, 1)[1], below="named.service")
    wait_for(lambda: host.daemon.folded(kind="wall", idle="show", match='{release="v9"}'), "v9")
    process.kill()
    assert host.releases("named") == ["v9"]


def test_a_launcher_and_what_a_start_up_script_runs_are_no_releases(host, tmp_path):
    program = workload("named.c", name="app")
    launcher = shutil.copy(shutil.which("perl"), tmp_path / "launch")
    script = f"cp -r /usr/include/linux {tmp_path}; sleep 1.5; exec {program} 0.2"
    time.sleep(1.25 - time.time() % 1)  # well clear of both ends of a bucket
    spin = "$i++ while $i < 1e5; exec @ARGV"
    host.scope.run(launcher, "-e", spin, program, 0.2, below="launched.service")
    host.scope.run("sh", "-c", script, below="scripted.service")
    host.daemon.settle()
    assert host.releases("launched") == host.releases("scripted") == [build_id(program)[:12]]
