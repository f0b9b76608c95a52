"""Real Go profiles go in with their kinds, lines and labels. `go tool pprof` is the judge."""

import json
import re
import subprocess
import time

import pytest

from harness import profiles
from harness.programs import WORKLOADS, smolder

START = int(time.time()) // 3600 * 3600 - 7200
WINDOW = {"from_": START, "to": START + 600}
FLAGS = ["--from", START, "--to", START + 600]


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    folder = tmp_path_factory.mktemp("go")
    profiles.go("build", "-o", folder / "labelled", WORKLOADS / "labelled.go")
    subprocess.run([folder / "labelled", folder], check=True)
    return folder


@pytest.fixture
def server(new_daemon, tmp_path):
    with new_daemon(tmp_path / "daemon", "--no-collect") as daemon:
        yield daemon


def pprof(path, *flags):
    return profiles.go("tool", "pprof", "-symbolize=none", *flags, path)


def pprof_total(path, sample_type, unit, *flags):
    top = pprof(
        path, "-top", f"-sample_index={sample_type}", f"-unit={unit}", "-nodefraction=0", *flags
    )
    return int(re.search(r"% of (\d+)", top)[1])


def put(server, path, offset=0, labels='{service="shop"}', **params):
    return server.post(
        "import", path.read_bytes(), time=START + offset, labels=labels, **params
    ).json()


def export(server, path, **params):
    path.write_bytes(server.get("profile", format="pprof", **WINDOW | params).body)
    return path


@pytest.mark.parametrize("view", ["-list=main\\.(work|mix|main)$", "-tags"])
def test_lines_and_labels_come_out_as_they_went_in(server, go, tmp_path, view):
    put(server, go / "cpu.pb.gz")
    expected = pprof(go / "cpu.pb.gz", view)
    assert "sink = mix(sink)" in expected or "/cart" in expected
    assert pprof(export(server, tmp_path / "out.pb.gz"), view) == expected
    smolder("convert", go / "cpu.pb.gz", "-o", tmp_path / "converted.pb.gz")
    assert pprof(tmp_path / "converted.pb.gz", view) == expected


def test_samples_are_selected_by_their_own_labels(server, go):
    put(server, go / "cpu.pb.gz")
    cart = server.get("top", match='{http_route="/cart"}', **WINDOW).json()
    focused = pprof(go / "cpu.pb.gz", "-top", "-unit=ns", "-tagfocus=http.route=/cart")
    assert cart["total"] == int(re.search(r"accounting for (\d+)", focused)[1])
    assert server.get("labels", **WINDOW).json()["labels"] == ["http_route", "service", "tenant"]
    everything = server.get("top", **WINDOW).json()
    assert everything["total"] == pprof_total(go / "cpu.pb.gz", "cpu", "ns")
    names = [row["name"] for row in everything["functions"]]
    assert len(names) == len(set(names)) and "main.work" in names


def test_a_label_of_the_import_wins_over_the_samples(server, go):
    receipt = put(server, go / "cpu.pb.gz", labels='{tenant="ours"}')
    assert "'tenant' was left out" in receipt["warnings"][0]
    assert server.get("labels/tenant/values", **WINDOW).json()["values"] == ["ours"]


@pytest.mark.parametrize(
    ("file", "kind", "unit", "aggregation"),
    [
        ("large", "inuse_space", "bytes", "mean"),
        ("large", "inuse_objects", "count", "mean"),
        ("large", "alloc_space", "bytes", "sum"),
        ("goroutine", "goroutine", "count", "mean"),
    ],
)
def test_each_sample_type_is_a_kind(server, go, tmp_path, file, kind, unit, aggregation):
    path, shown = go / f"{file}.pb.gz", "B" if unit == "bytes" else "count"
    total = pprof_total(path, kind, shown)
    receipt = put(server, path, sample_type=kind)
    assert (receipt["kind"], receipt["unit"], receipt["total"]) == (kind, unit, total)
    (listed,) = server.get("kinds", **WINDOW).json()["kinds"]
    assert (listed["name"], listed["unit"], listed["aggregation"]) == (kind, unit, aggregation)
    assert sum(server.folded(kind=kind, **WINDOW).values()) == total
    assert pprof_total(export(server, tmp_path / "out.pb.gz", kind=kind), kind, shown) == total
    assert server.get("top", **WINDOW).json()["total"] == 0
    done = smolder("top", "--server", server.url, *FLAGS)
    assert f"has no cpu, but has {kind}" in done.stderr


def test_a_level_averages_over_time_and_adds_over_label_sets(server, go):
    small, large = (pprof_total(go / f"{n}.pb.gz", "inuse_space", "B") for n in ("small", "large"))
    put(server, go / "small.pb.gz", 0, '{host="a"}')
    put(server, go / "large.pb.gz", 120, '{host="a"}')
    put(server, go / "small.pb.gz", 130, '{host="b"}')
    asked = WINDOW | {"kind": "inuse_space"}
    for route in ("profile", "top", "series", "labels/host/values"):
        assert server.get(route, **asked).json()["total"] == pytest.approx(
            (small + large) / 2 + small
        )
    (series,) = server.get("series", step=60, **asked).json()["series"]
    assert series["values"][:4] == [small, None, large + small, None]
    shown = smolder("top", "--server", server.url, "--kind", "inuse_space", *FLAGS).stdout
    assert re.match(r"Memory in use, on average: \d+ MiB", shown) and "main.hoard" in shown


def test_levels_are_compared_by_their_means(server, go):
    small, large = (pprof_total(go / f"{n}.pb.gz", "inuse_space", "B") for n in ("small", "large"))
    for offset in range(0, 120, 20):
        put(server, go / "small.pb.gz", offset, '{v="1"}')
    put(server, go / "large.pb.gz", 300, '{v="2"}')
    assert server.get("labels/v/values", kind="inuse_space", **WINDOW).json()["values"] == [
        "2",
        "1",
    ]
    sides = ["--base", '{v="1"}', "--target", '{v="2"}', "--kind", "inuse_space"]
    reply = json.loads(
        smolder("diff", "--server", server.url, *sides, *FLAGS, "--json", status=None).stdout
    )
    assert (reply["base"]["total"], reply["target"]["total"]) == pytest.approx((small, large))
    assert reply["total_change"] == pytest.approx(large / small - 1, rel=0.01)
    assert reply["base"]["cores"] is None


def test_a_heap_that_doubles_is_a_regression_and_not_more_load(go):
    done = smolder("diff", go / "small.pb.gz", go / "large.pb.gz", "--fail-over", "5%", status=3)
    assert "alloc_space" in done.stderr


def test_a_new_kind_keeps_its_unit(server):
    def post(**params):
        return server.request("import", "main;send 7\n", time=START, kind="sent", **params)

    assert post().status == 400
    assert post(unit="bytes").json()["total"] == 7
    assert "bytes" in post(unit="packets", key="other").json()["error"]
    assert server.get("top", kind="sent", **WINDOW).json()["unit"] == "bytes"
    assert "sent" in server.request("top", kind="snet").json()["hint"]
    types = server.post(
        "/querier.v1.QuerierService/ProfileTypes",
        "{}",
        headers={"Content-Type": "application/json"},
    )
    assert types.json()["profileTypes"][-1]["ID"] == "sent:sent:bytes:sent:bytes"


CYCLES = """\
shop  4100 10.000100:       1000 cpu_atom/cycles/P:
\t401010 start_up+0x10 (/srv/shop)

shop  4100 10.001100:    3000000 cpu_core/cycles/P:
\t401210 price_cart+0x10 (/srv/shop)

shop  4100 10.002100:    2999000 cpu_core/cycles/P:
\t401210 price_cart+0x10 (/srv/shop)
"""


def test_cycles_of_both_types_of_core_are_stored_as_cycles_or_as_time(server):
    receipt = server.post("import", CYCLES, time=START).json()
    assert (receipt["kind"], receipt["total"], receipt["samples"]) == ("cycles", 6_000_000, 3)
    assert server.folded(kind="cycles", **WINDOW)["shop", "start_up"] == 1000
    receipt = server.post("import", CYCLES, time=START, kind="cpu").json()
    assert (receipt["kind"], receipt["total"]) == ("cpu", 3_000_000)
