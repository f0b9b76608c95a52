"""Code keeps its names and its callers when it is moved, or its file loses its section headers."""

import os
import shutil
import struct
import subprocess

import pytest

from harness.daemon import Daemon
from harness.programs import WORKLOADS, workload
from harness.scope import Scope
from harness.stacks import user_stacks, whole_share

LINKERS = {
    "ld": "-Wl,-z,separate-code",
    "code_first": "-Wl,-z,noseparate-code",
    "lld": "-fuse-ld=lld",
}


@pytest.fixture(scope="module")
def stacks_of(tmp_path_factory):
    """Runs commands, and gives the stacks of each."""
    with Scope() as scope:
        flags = "--cgroup", scope.path, "--bucket", "1s", "--frequency", 499
        with Daemon(tmp_path_factory.mktemp("altered"), *flags) as daemon:

            def run(*commands):
                for command in commands:
                    scope.run(*command)
                daemon.settle()
                return [user_stacks(daemon, match=f'{{comm="{c[0].name}"}}') for c in commands]

            yield run


def share_ending(stacks, *route):
    return sum(n for stack, n in stacks.items() if stack[-len(route) :] == route) / stacks.total()


def library_and_program(folder, linker):
    flags = "-DLIBRARY", "-shared", "-fPIC", "-fno-toplevel-reorder", "-Wl,-soname,libmoved.so"
    library = workload("moved_library.c", *flags, LINKERS[linker], name="libmoved.so")
    shutil.copy(library, folder)
    return folder / "libmoved.so", workload("moved_library.c", library, "-Wl,-rpath,$ORIGIN")


def drop_section_headers(path):
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, 40, 0)
    struct.pack_into("<2H", content, 60, 0, 0)
    path.write_bytes(content)


@pytest.mark.parametrize("linker", LINKERS)
def test_a_librarys_code_in_anonymous_memory(stacks_of, tmp_path, linker):
    _, program = library_and_program(tmp_path, linker)
    commands = []
    for first, last in (0, 0), (2, 0), (0, 2), (2, 2):
        commands.append((tmp_path / f"{linker}{first}x{last}", first, last))
        shutil.copy(program, commands[-1][0])
    for command, stacks in zip(commands, stacks_of(*commands), strict=True):
        assert whole_share(stacks) > 0.95, command
        assert share_ending(stacks, "main", "library_caller", "library_leaf") > 0.8, command


def test_files_with_no_section_headers(stacks_of, tmp_path):
    library, program = library_and_program(tmp_path, "ld")
    native, go = tmp_path / "native", tmp_path / "go"
    shutil.copy(program, native)
    sources = "shop.go", "tax_in_go.go"
    environment = os.environ | {"CGO_ENABLED": "0"}
    subprocess.run(
        ["go", "build", "-o", go, *sources], cwd=WORKLOADS / "go", env=environment, check=True
    )
    for file in library, go:
        drop_section_headers(file)
    of_native, of_go = stacks_of((native, 0, 0), (go,))

    assert whole_share(of_native) > 0.95
    callers = [n for stack, n in of_native.items() if stack[-3:-1] == ("main", "library_caller")]
    assert sum(callers) > 0.8 * of_native.total()
    assert whole_share(of_go) > 0.95
    assert sum(n for stack, n in of_go.items() if "main.serve" in stack) > 0.3 * of_go.total()
