"""Whose code each function is, what follows from that in each query, and a function's lines."""

import json
import subprocess
import sys

import pytest

from harness import profiles
from harness.programs import smolder

SITE = "/srv/venv/lib/python3.11/site-packages"
CARGO = "/home/ci/.cargo/registry/src/index.crates.io-6f17d22bba15001f"

# Whose it is, and the frame as a profiler gives it: name, kind, module, file.
FRAMES = [
    ("own", "dictFind", "user", "redis-server", None),
    ("own", "redis-server+0x51a0", "user", "redis-server", None),
    ("own", "read", "user", "shop", "/home/ci/shop/io.c"),
    ("own", "schedule_jobs", "user", "shop", None),
    ("own", "tax", "user", "libtax.so", None),
    ("own", "round_up", "user", "libmoney.so.2", "/usr/src/app/money.c"),
    ("library", "deflate", "user", "libz.so.1.2.13", None),
    ("library", "inflate", "user", "libz.so.1.2.13", "./inflate.c"),
    ("library", "libpq.so.5.15+0x1bc00", "user", None, None),
    ("library", "event_base_loop", "user", "libevent-2.1.so", None),
    ("runtime", "__memmove_avx_unaligned_erms", "user", "libc.so.6", None),
    ("runtime", "memcpy@plt", "user", "shop", None),
    ("runtime", "std::vector<int>::push_back", "inlined", "shop", "/usr/include/c++/12/vector"),
    ("kernel", "tcp_sendmsg", "kernel", "vmlinux", None),
    ("own", "<shop::Cart as core::fmt::Display>::fmt", "user", "shop", None),
    ("own", "shop::total", "user", "shop", "src/main.rs"),
    ("library", "<serde_json::Value as serde::Serialize>::serialize", "user", "shop", None),
    ("library", "itoa::write", "inlined", "shop", f"{CARGO}/itoa-1.0.9/src/lib.rs"),
    ("runtime", "<alloc::vec::Vec<T> as core::ops::Drop>::drop", "user", "shop", None),
    ("own", "shop/cart.Total", "user", "shop", "shop/cart/total.go"),
    ("own", "github.com/acme/shop/net.Dial", "user", "shop", "/src/shop/net/dial.go"),
    ("own", "main.serve", "user", "shop", "/go/pkg/mod/github.com/acme/shop@v1.2.0/main.go"),
    ("library", "github.com/lib/pq.Open", "user", "shop", "github.com/lib/pq@v1.10.9/conn.go"),
    ("library", "go.uber.org/zap.Any", "user", "shop", None),
    (
        "runtime",
        "net/http.(*conn).serve",
        "user",
        "shop",
        "/usr/local/go/src/net/http/own_server.go",
    ),
    ("own", "__init__ (cart.py)", "jit", "python3", "/usr/src/app/cart.py"),
    ("own", "get (queue.py)", "jit", None, "/srv/shop/queue.py"),
    ("own", "total (shop/cart.py:12)", "user", None, None),
    ("library", "Flask.wsgi_app (app.py)", "jit", None, f"{SITE}/flask/app.py"),
    ("library", "<module> (gunicorn)", "jit", "shop", "/srv/venv/bin/gunicorn"),
    ("runtime", "dumps (__init__.py)", "jit", None, "/usr/lib/python3.11/json/__init__.py"),
    ("runtime", "iterencode (json/encoder.py:258)", "user", None, None),
    ("runtime", "python3.11+0x1f1960", "user", "python3.11", None),
    ("own", "Cart.total (cart.ts)", "jit", "shop", "/srv/shop/src/cart.ts"),
    ("library", "next (route.js)", "jit", None, "/srv/shop/node_modules/express/lib/route.js"),
    ("runtime", "listOnTimeout (timers)", "jit", None, "node:internal/timers"),
    ("runtime", "[GC]", "jit", None, None),
    ("own", "com.shop.Cart.total", "jit", None, "Cart.java"),
    ("library", "org.springframework.web.Filter.doFilter", "jit", None, "Filter.java"),
    ("library", "io/netty/Channel.write", "jit", None, None),
    ("runtime", "java.util.HashMap.get", "jit", None, "HashMap.java"),
    ("runtime", "G1ParScanThreadState::trim_queue", "user", "libjvm.so", None),
    ("own", "Cart::total (Cart.pm)", "jit", "shop", "/srv/shop/lib/Cart.pm"),
    ("library", "URI::Escape::__ANON__ (<eval>)", "jit", "shop", "<eval>"),
    ("library", "<module> (<eval>)", "jit", None, None),
    ("library", "Cart#price ((eval))", "jit", "shop", "(eval)"),
]

ORDERS = """import json
import time

def render(order):
    size = len(order)
    return json.dumps(order), size

order = [{"id": i, "name": f"item {i}"} for i in range(5000)]
while time.process_time() < 1:
    render(order)
"""


def profile_of(*stacks):
    """Smolder's own JSON. A stack is a list of frames and its samples, of 10 ms each."""
    frames, parent, samples = [], [-1], [0]
    for stack, count in stacks:
        for depth, frame in enumerate(stack):
            frames.append({key: value for key, value in frame.items() if value})
            parent.append(len(parent) - 1 if depth else 0)
            samples.append(count if depth == len(stack) - 1 else 0)
    weights = [count * 10**7 for count in samples]
    nodes = {"parent": parent, "frame": list(range(-1, len(frames))), "self": weights}
    nodes |= {"total": weights, "samples": samples, "self_samples": samples}
    return json.dumps({"unit": "ns", "frames": frames, "nodes": nodes})


def shop(line, samples):
    """`save` spends 100 samples on a line, and the rest in what the next line calls."""
    save = {"name": "save", "kind": "user", "module": "shop", "file": "/build/1.0/db/save.c"}
    save["line"] = 1
    deflate = {"name": "deflate", "kind": "user", "module": "libz.so.1"}
    idle = {"name": "tick", "kind": "user", "module": "shop"}
    return profile_of(
        ([save | {"at": line}], 100), ([save | {"at": line + 1}, deflate], samples), ([idle], 900)
    )


@pytest.fixture(scope="module")
def own_server(new_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    rules = ["--library-code", "/billing/vendored/", "--own-code", "site-packages/billing/"]
    link = ["--source-url", "1.0=https://git.example.com/{release}/{path}#L{line}"]
    with new_daemon(folder, "--no-collect", *rules, *link) as daemon:
        for release, age, body in (("1 a", "9m", shop(2, 300)), ("2", "3m", shop(5, 900))):
            labels = f'{{service="shop",release="{release}"}}'
            daemon.post("import", body, labels=labels, time=f"now-{age}", duration="60s")
        yield daemon


def owners(own_server, service, frames, **params):
    keys = ("name", "kind", "module", "file")
    body = profile_of(*(([dict(zip(keys, frame, strict=True))], 1) for frame in frames))
    own_server.post("import", body, labels=f'{{service="{service}"}}', time="now-1m")
    reply = own_server.get("top", match=f'{{service="{service}"}}', limit=100, **params).json()
    return {row["name"]: row["code"] for row in reply["functions"]}


def test_each_function_has_its_owner_with_no_setting(own_server):
    found = owners(own_server, "all", [frame for _, *frame in FRAMES])
    assert found == {name: owner for owner, name, *_ in FRAMES}


def test_the_first_rule_that_matches_overrules_the_guess(own_server):
    frames = [
        ("pay", "jit", None, f"{SITE}/billing/pay.py"),
        ("six", "jit", None, f"{SITE}/billing/vendored/six.py"),
        ("com.acme.Log.info", "jit", None, None),
        ("com_read", "kernel", None, None),
    ]
    assert list(owners(own_server, "billing", frames, library_code="^com").items()) == [
        ("com.acme.Log.info", "library"),
        ("com_read", "kernel"),
        ("pay", "own"),
        ("six", "library"),
    ]


def test_own_code_keeps_the_total_in_every_query(own_server):
    chosen = {"match": '{service="shop"}', "code": "own"}
    assert own_server.folded(value="samples", **chosen) == {("save",): 1400, ("tick",): 1800}
    top = own_server.get("top", **chosen).json()
    assert (top["total"], top["hot_spot"]["function"]) == (32e9, "tick")
    assert [row["self"] for row in top["functions"]] == [18e9, 14e9]
    totals = [
        own_server.get("series", name=name, **chosen).json()["total"]
        for name in ("save", "deflate")
    ]
    assert totals == [14e9, 0]
    for code, blamed in (("all", "deflate"), ("own", "save")):
        diff = own_server.get("diff", service="shop", code=code, base_work=1, target_work=1).json()
        assert [finding["function"] for finding in diff["findings"]] == [blamed]


def test_a_capture_is_cut_and_keeps_its_order(own_server):
    events = ("O0", "O1", "C1", "O2", "C2", "C0")
    frames = [{"name": name} for name in ("main", "malloc", "save")]
    timed = {"type": "evented", "name": "a", "unit": "seconds", "startValue": 0, "endValue": 3}
    timed["events"] = [
        {"type": kind, "frame": int(frame), "at": at}
        for (kind, frame), at in zip(events, (0, 0, 1, 1, 3, 3), strict=True)
    ]
    schema = "https://www.speedscope.app/file-format-schema.json"
    body = json.dumps({"$schema": schema, "shared": {"frames": frames}, "profiles": [timed]})
    stored = own_server.post("import", body, time="now-1m").json()["capture"]
    capture = own_server.get(f"captures/{stored}", code="own").json()
    (thread,) = capture["threads"]
    leaves = [capture["frames"][capture["nodes"]["frame"][node]]["name"] for node in thread["node"]]
    assert (leaves, thread["duration"]) == (["main", "save"], [1e9, 2e9])


def test_lines_are_those_of_one_release(own_server):
    def lines(match):
        reply = own_server.get("function", name="save", match=match).json()
        rows = [(row["line"], row["self"], row["total"], row["url"]) for row in reply["lines"]]
        return rows, {row["release"]: (row["total"], row["lines"]) for row in reply["releases"]}

    url = "https://git.example.com/{}/db/save.c#L{}".format
    assert lines('{service="shop"}') == (
        [(5, 1e9, 1e9, url(2, 5)), (6, 0, 9e9, url(2, 6))],
        {"1 a": (4e9, False), "2": (10e9, True)},
    )
    assert lines('{release="1 a"}') == (
        [(2, 1e9, 1e9, url("1%20a", 2)), (3, 0, 3e9, url("1%20a", 3))],
        {"1 a": (4e9, True)},
    )


def test_a_pprof_export_has_the_lines_of_one_release(own_server, tmp_path):
    path = tmp_path / "cpu.pprof"
    said = smolder("flame", "-s", "shop", "-o", path, "--server", own_server.url).stderr
    assert "several releases of 'shop'" in said
    listed = profiles.go("tool", "pprof", "-top", "-lines", "-unit=s", path)
    rows = [row.split() for row in listed.splitlines() if "save.c" in row]
    totals = {row[-1].partition(":")[2]: row[3] for row in rows}
    assert totals == {"5": "1s", "6": "9s", "": "4s"}


def test_a_function_that_only_an_older_release_ran_has_its_lines(own_server):
    for release, age, name in (("1", "8m", "export"), ("2", "4m", "backup")):
        stack = [{"name": one, "file": "/srv/jobs.c", "at": int(release)} for one in ("main", name)]
        labels = f'{{service="jobs",release="{release}"}}'
        own_server.post("import", profile_of((stack, 5)), labels=labels, time=f"now-{age}")
    for name, line in (("export", 1), ("backup", 2), ("main", 2)):
        reply = own_server.get("function", name=name, match='{service="jobs"}').json()
        assert [(row["line"], row["total"]) for row in reply["lines"]] == [(line, 5e7)]
        assert [row["release"] for row in reply["releases"] if row["lines"]] == [str(line)]


def test_samples_with_no_release_are_no_older_release(own_server):
    def add(release, age):
        labels = f'{{service="first",release="{release}"}}'
        own_server.post("import", shop(2, 100), labels=labels, time=f"now-{age}")
        return smolder("function", "save", "-s", "first", "--server", own_server.url).stdout

    add("", "9m")
    said = add("1", "8m")
    assert "leave out" not in said and "2.00 s  2.00 s  50.0%" in said
    said = add("2", "3m")
    assert said.count("older release") == 1 and "2.00 s whose release is not known" in said
    assert "1.00 s  1.00 s  50.0%" in said


def test_the_end_of_a_name_will_do_if_it_is_unique(own_server):
    names = ["Cart.score (cart.ts)", "main.sum", "com.acme.Bill.tax", "java.lang.Math.tax"]
    names += ["geo::rank", "shop::rank", "main.checksum"]
    owners(own_server, "ends", [(name, "user", None, None) for name in names])

    def ask(name):
        return own_server.request("function", name=name, match='{service="ends"}').json()

    for end, index in (("score", 0), ("sum", 1), ("Bill.tax", 2), ("tax", 2), ("Math.tax", 3)):
        assert ask(end)["function"]["name"] == names[index]
    assert "'geo::rank' or 'shop::rank'" in ask("rank")["hint"]
    assert "error" in ask("ts)")


def test_nodes_own_cpp_is_hidden_with_the_interpreter(own_server):
    script = {"name": "sign (cart.js)", "kind": "jit", "file": "/srv/cart.js"}
    thunk = {"name": "non-virtual thunk to node::Job::Run()", "kind": "user", "module": "node"}
    body = profile_of(([script, thunk], 5))
    own_server.post("import", body, labels='{service="thunk"}', time="now-1m")
    top = own_server.get("top", match='{service="thunk"}', interpreter="hide").json()
    assert [row["name"] for row in top["functions"]] == ["sign (cart.js)"]


def test_javas_lines_come_with_a_warning(tmp_path):
    for file, warned in (("Till.java", True), ("till.py", False)):
        frame = {"name": "tax", "kind": "jit", "file": file, "at": 1}
        (tmp_path / file).write_text("for\n")
        (tmp_path / "cpu.json").write_text(profile_of(([frame], 50)))
        for command in (["source", "tax"], ["function", "tax"], ["top"]):
            said = smolder(*command, "cpu.json", cwd=tmp_path).stdout
            assert ("-XX:+DebugNonSafepoints" in said) == warned


def test_source_is_read_at_the_releases_tag_or_with_a_warning(own_server, tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True)

    def show():
        said = smolder(
            "source", "save", "-s", "shop", "--server", own_server.url, cwd=tmp_path
        ).stdout
        return said, next(line for line in said.splitlines() if "90.0%" in line)

    source = tmp_path / "db" / "save.c"
    source.parent.mkdir()
    source.write_bytes("\ufeff\r\n\r\n\r\n\r\n\tcount++;\r\n\tdeflate(é);\r\n".encode())
    said, hottest = show()
    assert hottest.endswith(" deflate(é);")
    assert "may have moved since release 2" in said and "older release, 1 a" in said
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "Release")
    git("tag", "v2")
    source.write_text("/* moved */\n" * 9)
    said, hottest = show()
    assert hottest.endswith(" deflate(é);") and "as git has it at release 2" in said


def test_a_recorded_python_program_ends_at_its_line(tmp_path):
    (tmp_path / "orders.py").write_text(ORDERS)
    smolder("record", "-F", "299", "--", sys.executable, "orders.py", cwd=tmp_path)
    top = smolder("top", "smolder.html", cwd=tmp_path).stdout
    assert "render (orders.py:6) has" in top and "mostly in json.dumps" in top
    assert "JSONEncoder.iterencode" in top.split("FUNCTION\n")[1].splitlines()[0]
    rows = smolder("source", "render", "smolder.html", cwd=tmp_path).stdout.splitlines()
    hottest = next(row for row in rows if "json.dumps" in row)
    assert float(hottest.split("%")[0].split()[-1]) > 90
