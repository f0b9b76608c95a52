"""Comparisons through the API and the client, of imports and of programs that really ran."""

import random
import time
from xml.etree import ElementTree

import pytest

from harness.programs import smolder, wait_for, workload

START = int(time.time()) // 60 * 60 - 7200
COSTS = {f"main;handler_{i // 4};step_{i}": 40 + 10 * i for i in range(12)}
SLOWER = {"main;handler_1;step_5": 1.5}
RELEASES = {"base": '{release="1"}', "target": '{release="2"}', "from_": "now-1d"}


def text_of(rng, load=1, factors=None):
    means = {stack: cost * load * (factors or {}).get(stack, 1) for stack, cost in COSTS.items()}
    return "".join(
        f"{stack} {max(round(rng.gauss(mean, mean**0.5)), 0)}\n" for stack, mean in means.items()
    )


def run_release(daemon, release, times, load=1, factors=None, host="a"):
    rng = random.Random(f"{release} {host} {times[0]}")
    labels = f'{{service="api",release="{release}",host="{host}"}}'
    for offset in times:
        daemon.post("import", text_of(rng, load, factors), time=START + offset, labels=labels)


def named(reply):
    return [(finding["function"], finding["direction"]) for finding in reply["findings"]]


@pytest.mark.parametrize(("count", "apart"), [(24, 10), (12, 120), (4, 7), (1, 10)])
def test_a_slowdown_under_twice_the_traffic_is_named_from_any_number_of_imports(
    server, count, apart
):
    times = range(0, count * apart, apart)
    run_release(server, "1", times, load=24 / count)
    run_release(server, "2", [3000 + offset for offset in times], 48 / count, SLOWER)
    for params in (RELEASES, {"service": "api"}):
        reply = server.get("diff", **params).json()
        assert named(reply) == [("step_5", "regressed")]
        assert reply["findings"][0]["change"] == pytest.approx(0.5, abs=0.12)
        assert reply["load_ratio"] == pytest.approx(2, abs=0.06)
        assert reply["base"]["windows"] == min(count, 12)
        assert reply["method"] == ("windows" if count > 1 else "counting")
        assert ("weaker" in " ".join(reply["warnings"])) == (count == 1)


def test_two_windows_of_unequal_length_are_unchanged_with_the_same_cores(server):
    run_release(server, "1", range(0, 420, 10))
    reply = server.get("diff", base_from=START, from_=START + 60, to=START + 420).json()
    assert reply["verdict"] == "unchanged"
    assert (reply["base"]["to"], reply["base"]["seconds"]) == (START + 60, 60)
    for side in ("base", "target"):
        assert reply[side]["cores"] == pytest.approx(sum(COSTS.values()) / 99 / 10, rel=0.04)


def test_any_two_releases_of_a_service_can_be_picked(server):
    for number, factors in enumerate((None, SLOWER, SLOWER)):
        run_release(server, f"v{number}", [600 * number], 24, factors)
    assert server.get("diff", service="api").json()["verdict"] == "unchanged"
    for params in ({"base_release": "v0"}, {"target_release": "v1"}):
        assert named(server.get("diff", service="api", **params).json()) == [
            ("step_5", "regressed")
        ]
    assert "before v0" in server.request("diff", service="api", target_release="v0").json()["error"]


def test_hosts_are_replicates(server):
    for host in range(8):
        run_release(server, str(1 + host % 2), [0], 5, SLOWER if host % 2 else None, f"h{host}")
    reply = server.get("diff", **RELEASES).json()
    assert (reply["method"], reply["base"]["host_groups"]) == ("windows", 4)
    assert reply["concurrent"]
    assert named(reply) == [("step_5", "regressed")]


def test_more_interrupts_are_no_regression(server):
    for release, part in ("1", 0.05), ("2", 0.3):
        text = "".join(
            f"{stack} {cost * 10}\n"
            f"{stack};asm_sysvec_reschedule_ipi_[k];irqentry_exit_[k] {cost * part:.0f}\n"
            for stack, cost in COSTS.items()
        )
        server.post("import", text, time=START, labels=f'{{release="{release}"}}')
    assert server.get("diff", **RELEASES).json()["verdict"] == "unchanged"


def test_a_busier_machine_is_not_blamed_on_the_code_that_was_preempted(server):
    rng = random.Random(1)
    for offset in range(0, 240, 10):
        run_release(server, "1", [offset], 2)
        delays = text_of(
            rng, 0.2 if offset < 120 else 2, {"main;handler_1;step_5": 1 + offset // 120 * 3}
        )
        labels = '{service="api",wait="runqueue"}'
        server.post("import", delays, time=START + offset, kind="offcpu", labels=labels)
    halves = {"base_from": START, "from_": START + 120, "to": START + 240}
    assert named(server.get("diff", kind="wall", **halves).json()) == [("[runqueue]", "regressed")]
    apart = server.get("diff", kind="offcpu", match='{wait="runqueue"}', **halves).json()
    assert named(apart) == [("step_5", "regressed")]


def test_every_format_and_view_shows_the_same_comparison(server):
    server.post("import", "gone 50\nx 25\ny 25\n", time=START, labels='{release="1"}')
    server.post("import", "x 25\ny 50\nnew 125\n", time=START + 60, labels='{release="2"}')
    lines = server.get("diff", format="folded", value="samples", **RELEASES).text.splitlines()
    assert lines == ["gone 50 0", "new 0 125", "x 25 25", "y 25 50"]
    for view, scale in (("absolute", 1), ("share", 2), ("load", 1.5), ("request", 3)):
        params = RELEASES | {"view": view, "base_work": 10, "target_work": 30}
        graph = server.get("diff", **params).json()["graph"]
        assert graph["nodes"]["base"][0] == pytest.approx(scale * 100e9 / 99)
        picture = ElementTree.fromstring(server.get("diff", format="svg", **params).body)
        assert f"view={view}" in "".join(picture.itertext())
    graph = server.get("diff", **RELEASES).json()["graph"]
    names = [graph["frames"][frame]["name"] for frame in graph["nodes"]["frame"][1:]]
    colours = dict(zip(names, graph["nodes"]["significant"][1:], strict=True))
    assert colours == {"gone": -1, "new": 1, "x": 0, "y": 0}
    report = server.get("diff", format="markdown", fail_over=0.05, **RELEASES).text
    assert "Gate at 5.0%: regression" in report
    assert "| `gone` | own code | **vanished** |" in report


@pytest.mark.parametrize(
    ("load", "factors", "flags", "status"),
    [
        (40, None, [], 0),
        (40, SLOWER, [], 3),
        (80, None, [], 4),
        (80, None, ["--base-work", 1, "--target-work", 2], 0),
        (80, None, ["--base-work", 1, "--target-work", 1], 3),
        (0.02, None, [], 4),
    ],
)
def test_the_gate_on_two_files(tmp_path, load, factors, flags, status):
    rng = random.Random(1)
    (tmp_path / "base").write_text(text_of(rng, min(load, 40)))
    (tmp_path / "target").write_text(text_of(rng, load, factors))
    files = (tmp_path / "base", tmp_path / "target")
    assert "weaker" in smolder("diff", *files, "--fail-over", "5%", *flags, status=status).stdout


def test_a_new_release_is_judged_unasked_without_its_warm_up(start_daemon):
    daemon = start_daemon("--no-collect", "--bucket", "1s", "--release-warmup", "2m")
    cold = {"main;handler_0;step_1": 4}
    for number, factors in enumerate((None, None, SLOWER)):
        start = 600 * number
        run_release(
            daemon, f"v{number}", range(start, start + 120, 20), factors=cold | (factors or {})
        )
        run_release(daemon, f"v{number}", range(start + 120, start + 600, 20), factors=factors)
    daemon.post("releases", '{"service":"api","release":"v3"}')

    def judged():
        releases = daemon.get("releases", service="api").json()["releases"]
        verdicts = [release["verdict"] for release in releases[1:3]]
        seen = [verdict and verdict["release_samples"] for verdict in verdicts]
        return seen == [release["samples"] for release in releases[1:3]] and releases

    releases = wait_for(judged, "verdicts on all of the data")
    assert [release["release"] for release in releases] == ["v0", "v1", "v2", "v3"]
    assert (releases[1]["first_seen"], releases[3]["first_seen"]) == (START + 600, None)
    assert releases[1]["verdict"]["verdict"] == "unchanged"
    assert releases[1]["verdict"]["from"] == START + 720
    assert releases[2]["verdict"]["base"] == "v1"
    assert named(releases[2]["verdict"]) == [("step_5", "regressed")]


def verdict_on(daemon, release, base):
    def judged():
        listed = daemon.get("releases", service="api").json()["releases"]
        row = next(row for row in listed if row["release"] == release)
        whole = row["verdict"] and row["verdict"]["release_samples"] == row["samples"]
        return whole and row["verdict"]["base"] == base and row["verdict"]

    return wait_for(judged, f"a verdict on {release} against {base}")


def test_a_rollback_is_judged_against_what_it_replaced_and_is_the_next_base(start_daemon):
    daemon = start_daemon("--no-collect", "--bucket", "1s", "--release-warmup", "1s")
    for number, (release, factors) in enumerate((("v0", None), ("v1", None), ("v2", SLOWER))):
        run_release(daemon, release, range(120 * number, 120 * (number + 1), 10), 2, factors)
    assert verdict_on(daemon, "v1", "v0")["verdict"] == "unchanged"
    run_release(daemon, "v1", range(360, 480, 10), 2)
    assert named(verdict_on(daemon, "v1", "v2")) == [("step_5", "improved")]
    reply = daemon.get("diff", service="api").json()
    assert named(reply) == [("step_5", "regressed")]
    assert (reply["base"]["from"], reply["base"]["to"]) == (START + 120, START + 240)
    assert "v2 has since been withdrawn, and v1 " in reply["warnings"][0]

    run_release(daemon, "v3", range(480, 600, 10), 2, SLOWER)
    verdict = verdict_on(daemon, "v3", "v1")
    assert named(verdict) == [("step_5", "regressed")]
    assert verdict["load_ratio"] == pytest.approx(1, abs=0.06)


def test_a_withdrawn_canary_is_not_the_base_of_the_next_release(server):
    run_release(server, "v1", range(0, 360, 10), 2)
    run_release(server, "v2", range(120, 240, 10), 2, SLOWER)
    assert server.get("diff", service="api").json()["concurrent"]
    run_release(server, "v3", range(360, 480, 10), 2, SLOWER)
    assert named(server.get("diff", service="api").json()) == [("step_5", "regressed")]


def test_a_planted_slowdown_in_a_new_build_is_named(scope, start_daemon):
    daemon = start_daemon("--cgroup", scope.path, "--bucket", "1s", "--frequency", 997)
    for slowdown in (0, 100):
        scope.run(workload("releases.c", f"-DSLOWDOWN={slowdown}", name="shop"), 5)
    daemon.settle()
    reply = daemon.get("diff", service="shop").json()
    assert named(reply) == [("encode", "regressed")]
    assert reply["findings"][0]["change"] == pytest.approx(1, abs=0.4)
