"""How many user stacks of Debian's own programs are whole, beside perf's two ways to unwind."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from harness.daemon import Daemon
from harness.programs import BUILD, ROOT, WORKLOADS, workload
from harness.scope import Scope
from harness.stacks import TRUNCATED, user_stacks

FREQUENCY = 499
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
# What glibc has at the bottom of a process, of a thread, and of the dynamic linker's work.
ROOTS = re.compile(r"_start|_dl_start(_user)?|__libc_start_.*|start_thread|_*(GI___)?clone3?")


def commands(folder: Path, scale: int) -> dict[str, str]:
    redis = f"-s {folder}/redis.sock"
    rows = (
        f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {scale * 150_000})"
    )
    brief = workload("versioned.c", "-DVERSION=work", name="brief")
    return {
        "redis-server": f"""
            redis-server --port 0 --unixsocket {folder}/redis.sock --save '' &
            until redis-cli {redis} ping; do sleep 0.05; done
            redis-benchmark {redis} -q -n {scale * 30_000} -P 16 -r 10000 -t set,lpush,zadd
            redis-cli {redis} shutdown; wait""",
        "sqlite3": f"""sqlite3 :memory: 'CREATE TABLE t AS {rows}
            SELECT hex(randomblob(8)) x FROM n;
            CREATE INDEX i ON t(x); SELECT count(DISTINCT x) FROM t'""",
        "xz": f"head -c {scale * 700_000} /usr/bin/perl | xz -6 >/dev/null",
        "perl": f"""perl -e '$h{{$_ % 9999}} .= join(",", sort {{ $a <=> $b }} /(\\d)/g)
            for 1..{scale * 100_000}'""",
        "openssl": "openssl speed -seconds 1 "
        + ("ecdsap256" if scale > 1 else "-bytes 999 sha256"),
        "clang": f"""for i in $(seq {scale * 2}); do
            clang -O2 -c {WORKLOADS}/stack_shapes.c -o /dev/null; done""",
        "brief": f"for i in $(seq {scale * 60}); do {brief} 4; done",
    }


def share(stacks: Counter, is_good) -> str:
    good = sum(n for stack, n in stacks.items() if is_good(stack))
    return f"{good / stacks.total():.1%} of {stacks.total()}" if stacks else "no samples"


def is_whole(stack: tuple[str, ...]) -> bool:
    return TRUNCATED not in stack and any(ROOTS.fullmatch(name) for name in stack[:3])


def is_whole_and_named(stack: tuple[str, ...]) -> bool:
    return is_whole(stack) and not any("+0x" in name or name.startswith("[") for name in stack)


def with_smolder(folder: Path, comm: str, command: str) -> tuple[Counter, dict]:
    with Scope() as scope:
        flags = "--cgroup", scope.path, "--bucket", "2s", "--frequency", FREQUENCY
        with Daemon(tempfile.mkdtemp(dir=folder), *flags) as daemon:
            scope.run("sh", "-c", command, stderr=subprocess.DEVNULL)
            daemon.settle()
            return user_stacks(daemon, match=f'{{comm="{comm}"}}'), daemon.get("status").json()


def with_perf(folder: Path, comm: str, command: str, method: str) -> Counter:
    data = folder / "perf.data"
    record = ["perf", "record", "-qNB", "-e", "cpu-clock", "-F", str(FREQUENCY), "-o", data]
    subprocess.run(
        [*record, "--call-graph", method, "sh", "-c", command], check=True, capture_output=True
    )
    script = ["perf", "script", "-i", data, "--comms", comm, "--no-inline", "-F", "comm,ip,sym,dso"]
    text = subprocess.run(
        script, check=True, capture_output=True, text=True, errors="replace"
    ).stdout
    stacks = Counter()
    for sample in text.split("\n\n"):
        frames = re.findall(r"^\s+\w+ (.*) \((.*)\)$", sample, re.MULTILINE)
        stacks[tuple(name.split("@")[0] for name, dso in frames[::-1] if "kernel" not in dso)] += 1
    del stacks[()]
    return stacks


def stack_table(folder: Path, quick: bool) -> list[str]:
    lines = [
        "| Program | Smolder | perf, frame pointers | perf, DWARF | Tables |",
        "|---|---|---|---|---|",
    ]
    for comm, command in commands(folder, 1 if quick else 4).items():
        if quick and comm not in ("xz", "perl", "brief"):
            continue
        is_good = is_whole_and_named if comm == "brief" else is_whole
        ours, status = with_smolder(folder, comm, command)
        peers = [with_perf(folder, comm, command, method) for method in ("fp", "dwarf")]
        name = "5 ms processes (whole and named)" if comm == "brief" else comm
        cells = " | ".join(share(stacks, is_good) for stacks in (ours, *peers))
        lines.append(f"| {name} | {cells} | {status['unwinding']['table_bytes'] / 2**20:.1f} MiB |")
    return lines


def build_table() -> list[str]:
    driver = BUILD / "bench" / "unwind_table_bench"
    subprocess.run(
        ["make", "-s", driver.relative_to(ROOT)], cwd=ROOT, check=True, capture_output=True
    )
    lines = ["| File | Table | Smolder builds it | libdw visits the rules |", "|---|---|---|---|"]
    for file in [LIBRARIES / "libc.so.6", *sorted(LIBRARIES.glob("libLLVM-*.so.1"))[:1]]:
        ours, size, theirs = map(int, subprocess.check_output([driver, file]).split())
        lines.append(
            f"| {file.name} | {size >> 10} KiB | {ours / 1e6:.1f} ms | {theirs / 1e6:.1f} ms |"
        )
    return lines


def memory_line(folder: Path) -> str:
    node = "node -e 'for (let i = 0; i < 3e6; i++) JSON.stringify({i})'"
    _, status = with_smolder(folder, "node", f"{node} & {commands(folder, 2)['clang']}; wait")
    tables, symbols = status["unwinding"], status["symbols"]
    return (
        f"With node and clang running, tables take {tables['table_bytes'] / 2**20:.1f} MiB of "
        f"{tables['table_budget'] >> 20}, and symbols {symbols['bytes'] / 2**20:.1f} MiB of "
        f"{symbols['budget'] >> 20}."
    )


def run(quick: bool) -> str:
    with tempfile.TemporaryDirectory() as name:
        stacks = stack_table(Path(name), quick)
        memory = [] if quick else ["", memory_line(Path(name))]
    method = (
        "The share of samples with a user stack that reach glibc's own start of a process or "
        f"thread, at {FREQUENCY} Hz. Each row has a new daemon that has seen no file, so first "
        "samples count. Naming glibc's frames needs libc6-dbg. Times are CPU time."
    )
    return "\n".join([*stacks, "", *build_table(), *memory, "", method])
