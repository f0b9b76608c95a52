"""Perl's own frames, against stacks that are known from tests/workloads/perl/cart.pl."""

import os
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from harness.daemon import Daemon
from harness.programs import ROOT, WORKLOADS, smolder, workload
from harness.running_lines import Stage, lines_in, marks
from harness.scope import Scope
from harness.stacks import in_order, user_stacks, whole_share
from harness.waiting import QUICK

CART = WORKLOADS / "perl" / "cart.pl"
DEBIAN_PERL = "/usr/bin/perl"

# From routes() to spin(), as caller() spells them.
ROUTES = {
    ("Cart::total",),
    ("Cart::größe",),
    ("Cart::合計",),
    ("Cart::add",),
    ("Cart::DESTROY",),
    ("main::lexical",),
    ("main::__ANON__",),
    ("main::recurse",) * 300,
    ("main::by_sort",),
    ("main::by_order",),
    ("main::by_match",),
    ("main::by_first", "main::__ANON__"),
    ("main::by_eval",),
}
CALLBACKS = (
    ("main::by_sort", "Perl_sortsv_flags"),
    ("main::by_order", "Perl_sortsv_flags"),
    ("main::by_match", "Perl_regexec_flags"),
    ("main::routes", "Perl_amagic_call", "Cart::add"),
    ("main::routes", "Perl_sv_clear", "Cart::DESTROY"),
)

CAUSES = {"in_sleep": "sleep", "in_child": "child", "in_pipe": "pipe"}
THREADS_CAUSES = {"in_join": "child", "in_queue": "idle", "in_lock": "lock"}


class Perl:
    def __init__(self, path):
        show = 'printf "%vd %d $^X %s", $^V, !!$Config{useithreads}, grep -d, map "$_/CORE", @INC'
        shown = subprocess.check_output([path, "-MConfig", "-e", show], text=True)
        self.version, threaded, self.executable, self.headers = shown.split(" ")
        self.path, self.is_threaded = path, threaded == "1"

    def __str__(self):
        return self.version + ("" if self.is_threaded else "-unthreaded")


# `make test-perl` names the others.
PERLS = [Perl(path) for path in os.environ.get("PERLS", DEBIAN_PERL).split()]


@pytest.fixture(params=PERLS, ids=str)
def perl(request):
    return request.param


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *QUICK, "--label-from-env", "scene=SCENE"
        with Daemon(tmp_path_factory.mktemp("perl"), *flags) as daemon:
            yield Stage(scope, daemon)


def own(stack):
    found = (re.fullmatch(r"(.*) \(cart\.pl(:\d+)?\)_\[j\]", name) for name in stack)
    return tuple(x[1] for x in found if x)


def test_each_route_is_named_among_the_native_frames_in_a_container(stage, perl):
    inside = f'mount -t tmpfs none /mnt; cp {CART} /mnt; exec "$@"'
    before = "unshare", "--pid", "--fork", "--mount-proc", "sh", "-ec", inside, "sh"
    stage.run(*before, perl.path, "/mnt/cart.pl", "routes")
    stacks = user_stacks(stage.daemon, match=stage.match)
    ours = Counter({stack: n for stack, n in stacks.items() if len(own(stack)) > 1})
    spinning = [stack for stack in ours if own(stack)[-1] == "main::spin"]
    expected = {("<module>", "main::routes", *route) for route in ROUTES}
    expected |= {("main::in_thread",)} if perl.is_threaded else set()
    assert {own(stack)[:-1] for stack in spinning} == expected
    assert whole_share(ours) > 0.95
    assert sum(n for s, n in ours.items() if "[perl]" in str(s)) < 0.01 * ours.total()

    # Native frames stay in place: those that Perl calls, and those that call Perl.
    assert any(in_order(s, "main::digest", r"Digest::SHA::sha512 \(<xs>", r"\w") for s in ours)
    for order in CALLBACKS:
        called = [s for s in spinning if set(order) & set(own(s)) - {"main::routes"}]
        assert all(in_order(s, "perl_run", *order, "main::spin") for s in called)
    assert not any(in_order(s, "Perl_pp_(padsv|unstack|preinc)$", "main::spin") for s in spinning)

    line, lines = marks(CART), lines_in(CART, stage.stacks())
    assert (line["scene"], line["total"], line["first"], line["spinning"]) in lines
    anonymous = {s[s.index("main::routes (cart.pl)_[j]") + 1] for s in spinning if own(s)[2:]}
    assert {f"main::__ANON__ (cart.pl:{line[x]})_[j]" for x in ("one", "another")} < anonymous

    frames = stage.daemon.get("profile", match=stage.match).json()["frames"]
    owners = {frame["name"]: frame["code"] for frame in frames}
    assert owners["Cart::total (cart.pl)"] == "own"
    assert owners["Digest::SHA::sha512 (<xs>)"] == "runtime"
    executables = stage.daemon.get("status").json()["executables"]
    runtime = next(x["runtime"] for x in executables if x["path"] == perl.executable)
    assert runtime["supported"] and runtime["note"] == f"Perl {perl.version}"


def test_waits_keep_their_frames_and_have_their_causes(stage, perl):
    stage.run(perl.path, CART, "waits")
    causes, time = CAUSES | (THREADS_CAUSES if perl.is_threaded else {}), Counter()
    waits = stage.daemon.folded(kind="offcpu", match=stage.match, group_by="wait")
    for stack, microseconds in waits.items():
        for name in causes:
            if f"main::{name}" in own(stack) and stack[0] != "runqueue":
                time[name, stack[0]] += microseconds
    assert {name: cause for (name, cause), n in time.items() if n > 500_000} == causes


@pytest.mark.parametrize("perl", [x for x in PERLS if x.is_threaded], ids=str)
def test_offsets_are_those_of_perls_own_headers(perl):
    flags = subprocess.check_output([perl.path, "-MConfig", "-e", "print $Config{ccflags}"])
    flags = *flags.decode().split(), "-w", f"-I{perl.headers}"
    program = workload("perl_layout.c", *flags, name=f"perl_layout-{perl}")
    *shown, release = subprocess.check_output([program], text=True).splitlines()
    assert release in (ROOT / "daemon/runtimes/perl/file.c").read_text()
    header = (ROOT / "bpf/runtimes/perl/layout.h").read_text()
    assert len(shown) > 30
    assert set(shown) <= set(map(" ".join, re.findall(r"#define PERL_(\w+)\s+(\d+)", header)))


def test_a_debian_tool_is_recorded_with_its_frames(tmp_path):
    manual = tmp_path / "long.pod"
    manual.write_text("=head1 NAME\n\n" + "Some B<bold> text, and L<a link|perl>.\n\n" * 3000)
    command = DEBIAN_PERL, "/usr/bin/pod2man", manual, tmp_path / "long.1"
    smolder("record", "-o", tmp_path / "out.folded", "--", *command)
    stacks = [line.split(";") for line in (tmp_path / "out.folded").read_text().splitlines()]
    route = r"<module> \(pod2man", "Pod::Simple::BlackBox::parse_lines", "Pod::Man::"
    assert any(in_order(stack, *route) for stack in stacks)


def test_an_unknown_version_stays_native_and_says_why(tmp_path):
    copy = Path(shutil.copy(DEBIAN_PERL, tmp_path))
    symbols = subprocess.check_output(["objdump", "-T", copy], text=True)
    with copy.open("r+b") as file:
        file.seek(int(re.search(r"^(\w+) .* PL_version$", symbols, re.MULTILINE)[1], 16))
        file.write(bytes([98]))
    busy = "1 while (times)[0] < 0.3"
    done = smolder("record", "-o", tmp_path / "out.folded", "--", copy, "-e", busy)
    assert re.search(r"Perl 5\.98\.\d+ is newer than Smolder knows", done.stderr)
    stacks = (tmp_path / "out.folded").read_text()
    assert "Perl_runops_standard" in stacks and "_[j]" not in stacks
