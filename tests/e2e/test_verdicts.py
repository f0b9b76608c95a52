"""What a release's verdict makes of counted requests, earlier runs and waiting."""

import random
import socket
import time

import pytest

from harness import servers
from harness.programs import WORKLOADS, smolder, wait_for
from harness.running_lines import marks
from harness.service import scrape

START = int(time.time()) // 60 * 60 - 7200
COSTS = {f"main;serve;step_{i}": 1000 + 100 * i for i in range(10)}
LOCK = {"kind": "offcpu", "unit": "us", "labels": 'wait="lock"'}


def run(daemon, number, release, factors=None, load=1, requests=None, more=()):
    """Two minutes of one process. `more` holds the text and parameters of other imports."""
    chance = random.Random(number)
    labels = f'service="api",release="{release}",pid="{number + 1}"'
    for second in range(0, 120, 10):
        means = {s: load * cost * (factors or {}).get(s[11:], 1) for s, cost in COSTS.items()}
        text = "".join(f"{s} {round(chance.gauss(m, m**0.5))}\n" for s, m in means.items())
        imports = [(text, {"unit": "samples"}), *more]
        if requests:
            imports.append((f"all {requests}\n", {"kind": "requests", "unit": "count"}))
        for body, params in imports:
            own = {"labels": f"{{{labels},{params.get('labels', '')}}}"}
            daemon.post("import", body, time=START + 150 * number + second, **params | own)


def diff(daemon, **params):
    return daemon.get("diff", service="api", **params).json()


def named(reply):
    return [(finding["function"], finding["direction"]) for finding in reply["findings"]]


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [(1000, 2000, "unchanged"), (1000, 1000, "changed"), (None, None, "inconclusive")],
)
def test_twice_the_cost_is_busier_or_slower_by_the_requests(server, before, after, verdict):
    run(server, 0, "1", requests=before)
    run(server, 1, "2", load=2, requests=after)
    reply = diff(server)
    assert (reply["verdict"], reply["requests"]) == (verdict, before and "counted")
    if verdict == "changed":
        assert named(reply) == [("[all]", "regressed")]
        assert reply["findings"][0]["change"] == pytest.approx(1, abs=0.03)
    assert diff(server, base_work=1, target_work=2)["verdict"] == "unchanged"


def test_a_rise_within_the_noise_of_runs_is_not_called_unchanged(server):
    run(server, 0, "1", requests=1000)
    run(server, 1, "2", load=1.2, requests=1000)
    reply = diff(server)
    assert reply["verdict"] == "inconclusive"
    assert "Each request costs 20% more" in reply["summary"]


def test_health_checks_are_not_taken_for_the_work(server):
    run(server, 0, "1", requests=3)
    run(server, 1, "2", requests=1)
    assert (diff(server)["verdict"], diff(server)["requests"]) == ("unchanged", None)


def test_the_table_and_the_graph_give_one_figure_for_each_request(server):
    run(server, 0, "1")
    run(server, 1, "2", {"step_3": 3}, load=2)
    reply = diff(server, base_work=100, target_work=100)
    changes = {finding["function"]: finding["change"] for finding in reply["findings"]}
    assert changes == pytest.approx({"step_3": 5, "[all]": 1}, abs=0.15)
    graph = reply["graph"]
    names = [graph["frames"][frame]["name"] for frame in graph["nodes"]["frame"][1:]]
    drawn = graph["nodes"]["change"][1 + names.index("step_3")]
    assert drawn == pytest.approx(changes["step_3"], abs=0.001)
    assert "All other code" in reply["summary"]


def test_restarts_teach_which_functions_differ_by_themselves(server):
    for number, hashing in enumerate((1, 1.4, 0.8, 1.3, 0.9, 1.5, 1, 0.8)):
        run(server, number, "1", {"step_2": hashing})
    run(server, 8, "2", {"step_2": 1.5, "step_7": 1.25})
    reply = diff(server)
    assert (named(reply), reply["earlier_pairs"]) == ([("step_7", "regressed")], 7)


def test_a_past_regression_does_not_hide_the_next(server):
    for number, factor in enumerate((1, 1, 2, 2, 2.6)):
        run(server, number, number, {"step_4": factor})
    assert named(diff(server)) == [("step_4", "regressed")]


def test_little_data_says_what_it_could_see_and_how_long_ten_percent_takes(server):
    run(server, 0, "1")
    run(server, 1, "2", {"step_9": 1.2}, load=0.005)
    reply = diff(server)
    assert reply["verdict"] == "inconclusive"
    assert f"A change of {reply['detectable']:.0%} " in reply["summary"]


def test_the_profilers_own_hooks_are_no_finding(server):
    hook = "main;serve;step_1;schedule_[k];__bpf_trace_sched_switch_[k];unwind_next_frame_[k] 300\n"
    run(server, 0, "1")
    run(server, 1, "2", more=[(hook, {"unit": "samples"})])
    reply = diff(server)
    assert reply["findings"] + reply["shifts"] == []


def test_a_run_queue_that_grew_in_bursts_is_told(server):
    for number, bursts in enumerate(((5,) * 12, (5, 5, 400) * 4)):
        for second, delay in enumerate(bursts):
            for wait, text in (("runqueue", f"main {delay}\n"), ("disk", "main;a 50\nmain;b 45\n")):
                labels = f'{{service="api",release="{number}",wait="{wait}"}}'
                when = START + 150 * number + 10 * second
                server.post("import", text, kind="offcpu", time=when, labels=labels)
    reply = diff(server, kind="offcpu")
    assert [one["function"] for one in reply["findings"] + reply["shifts"]] == ["[runqueue]"]


def test_sides_that_share_samples_are_not_called_unchanged(server):
    run(server, 0, "1")
    for params in (
        {"base_release": "1", "target_release": "1"},
        {"base_from": START, "base_to": START + 90, "from_": START + 30, "to": START + 120},
    ):
        reply = diff(server, **params)
        assert reply["verdict"] == "inconclusive"
        assert "samples in common" in reply["summary"]


@pytest.mark.parametrize(("load", "expected"), [(1, [("reserve", "regressed")]), (2, [])])
def test_more_time_in_locks_is_a_finding_unless_the_load_explains_it(server, load, expected):
    for number, wait in enumerate((1_000_000, 200_000_000)):
        locks = f"main;serve;reserve {wait}\nmain;serve;log 1000000\n" + "".join(
            f"main;serve;reserve;f{i} 1000\n" for i in range(4)
        )
        more = [(locks, LOCK | {"frequency": 99})]
        times = load if number else 1
        run(server, number, number, load=times, requests=1000 * times, more=more)
    reply = diff(server)
    assert named(reply) == expected
    assert [finding["measure"] for finding in reply["findings"]] == ["lock_time"] * len(expected)


def test_two_scripts_under_one_name_raise_no_alert(start_daemon):
    daemon = start_daemon("--no-collect", "--bucket", "1s", "--release-warmup", "1s")
    for number, name in enumerate(("backup", "report")):
        for second in range(0, 120, 10):
            labels = f'{{service="python3",release="{number}"}}'
            text = f"{name};{name}_a 300\n{name};{name}_b 200\n"
            daemon.post("import", text, time=START + 150 * number + second, labels=labels)

    def whole_verdict():
        release = daemon.get("releases").json()["releases"][1]
        verdict = release["verdict"]
        return verdict and verdict["release_samples"] == release["samples"] and verdict

    verdict = wait_for(whole_verdict, "a verdict")
    assert (verdict["verdict"], verdict["findings"]) == ("inconclusive", [])


def deploy(scope, redis, path, source):
    path.parent.mkdir()
    path.write_text(source)
    port = servers.free_port()
    process = scope.start("/usr/bin/python3", path, port, redis.port, below="shop.service")
    with socket.socket() as client:
        wait_for(lambda: client.connect_ex(("127.0.0.1", port)) == 0, "the shop")
        end = time.monotonic() + 10
        while time.monotonic() < end:
            client.sendall(b"GET")
            client.recv(64)
    process.wait()


def test_a_bad_deploy_of_a_python_service_is_judged_with_no_help(scope, start_daemon, tmp_path):
    flags = ("--bucket", "1s", "--frequency", 997, "--release-warmup", "1s")
    daemon = start_daemon("--cgroup", scope.path, *flags)
    redis = servers.redis(scope)
    redis.wait_until_listening()
    source = (WORKLOADS / "python" / "deployed.py").read_text()
    worse = "\n\n\n" + source.replace("= 4000", "= 12000").replace("QUERIES = 1", "QUERIES = 4")
    deploy(scope, redis, tmp_path / "blue" / "shop.py", source)
    deploy(scope, redis, tmp_path / "green" / "shop.py", worse)
    daemon.settle()

    reply = daemon.get("diff", service="shop").json()
    calls, render, *_ = reply["findings"]
    assert (calls["function"], calls["peer"]) == ("load_items (shop.py)", f"127.0.0.1:{redis.port}")
    assert (calls["base_per_request"], calls["target_per_request"]) == pytest.approx((1, 4), 0.05)
    assert render["function"] == "render (shop.py)"
    # The machine's speed changes between runs, and all the code's cost with it.
    assert (1 + render["change"]) / (1 + reply["drift"]) == pytest.approx(3, rel=0.3)
    assert render["line"] == marks(tmp_path / "green" / "shop.py")["loop"]
    assert (
        f"at shop.py:{render['line']}"
        in smolder("diff", "-s", "shop", "--server", daemon.url).stdout
    )
    wait_for(
        lambda: any("worst_regression" in n and "load_items" in n for n in scrape(daemon)),
        "the alert's metric",
    )
    regression = daemon.get("attention").json()["concerns"][0]
    assert (regression["topic"], regression["service"]) == ("regression", "shop")
    assert "load_items" in regression["summary"]
    before = daemon.get("attention", to=reply["base"]["to"] - 2).json()["concerns"]
    assert "regression" not in [concern["topic"] for concern in before]
