"""Functions that share a name stay apart, and a function that has moved stays one."""

import json
import time

import pytest

from harness import folded
from harness.programs import smolder

START = int(time.time()) // 3600 * 3600 - 7200
WINDOW = {"from_": START, "to": START + 600}
MS = 10**6


def profile(*functions, exporter="test"):
    """A speedscope file. Each function is (name, file, line, milliseconds), called from `main`."""
    frames = [{"name": "main"}] + [{"name": n, "file": f, "line": at} for n, f, at, _ in functions]
    weights = [function[3] for function in functions]
    lane = {"type": "sampled", "unit": "milliseconds", "weights": weights, "sampleCounts": weights}
    lane["samples"] = [[0, i + 1] for i in range(len(functions))]
    return json.dumps({"exporter": exporter, "shared": {"frames": frames}, "profiles": [lane]})


def shop(root, line=3, orders=3000):
    return profile(
        ("get", f"{root}/orders/views.py", line, orders),
        ("get", f"{root}/users/views.py", line, 1000),
        ("render", f"{root}/users/views.py", line + 9, 6000),
        *((f"step{i}", f"{root}/steps.py", i + line, 2000) for i in range(6)),
    )


@pytest.fixture
def server(new_daemon, tmp_path):
    with new_daemon(tmp_path / "daemon", "--no-collect") as daemon:
        yield daemon


def selves(server, **params):
    rows = server.get("top", **WINDOW | params).json()["functions"]
    return {
        row["name"]: row["self"] / MS for row in rows if row["self"] and "step" not in row["name"]
    }


@pytest.mark.parametrize(
    ("functions", "names"),
    [
        ([("f", "/x/a.c", 1), ("f", "/x/b.c", 1)], ["f (a.c)", "f (b.c)"]),
        (
            [("f", "/x/a/v.py", 1), ("f", "/x/b/v.py", 1), ("f", "/x/b/w.py", 1)],
            ["f (a/v.py)", "f (b/v.py)", "f (w.py)"],
        ),
        ([("f (v.py)", "/a/v.py", 1), ("f (v.py)", "/b/v.py", 1)], ["f (a/v.py)", "f (b/v.py)"]),
        ([("f", "/api/v1/v.py", 1), ("f", "/api/v2/v.py", 1)], ["f (v1/v.py)", "f (v2/v.py)"]),
        ([("f", "/x/a.js", 11), ("f", "/x/a.js", 51)], ["f (a.js:11)", "f (a.js:51)"]),
        ([("f", "/x/a.c", 1), ("g", "/x/b.c", 1)], ["f", "g"]),
    ],
)
@pytest.mark.parametrize("through", ["json", "pprof", "speedscope", "cpuprofile", "html"])
def test_the_shortest_path_tells_namesakes_apart(tmp_path, functions, names, through):
    text = profile(*((*function, i + 1) for i, function in enumerate(functions)))
    smolder("convert", "-", "--to", through, "-o", tmp_path / "between", input=text)
    stacks = folded.parse(
        smolder("convert", tmp_path / "between", "--to", "folded", "--value", "us").stdout
    )
    assert stacks == {("main", name): 1000 * (i + 1) for i, name in enumerate(names)}


def test_running_lines_are_not_namesakes():
    text = profile(("f", "a.py", 3, 1), ("f", "a.py", 4, 2), exporter="py-spy@0.4.0")
    assert smolder("convert", "-", "--to", "folded", input=text).stdout == "main;f 3\n"


@pytest.mark.parametrize(
    "roots",
    [
        ("/srv/releases/a", "/srv/releases/b"),
        ("/opt/shop-1.4", "/opt/shop-1.5"),
        ("/srv/v1", "/srv/v2"),
    ],
)
def test_a_deploy_and_an_edit_change_no_function(server, roots):
    server.post("import", shop(roots[0]), time=START)
    server.post("import", shop(roots[1], line=40), time=START + 60)
    expected = {"get (orders/views.py)": 6000, "get (users/views.py)": 2000, "render": 12000}
    assert selves(server) == expected


@pytest.mark.parametrize(
    ("name", "beside"),
    [
        ("Pricing#total (pricing.rb)", "block in Pricing#total (pricing.rb)"),
        ("Shop\\total (shop.php)", "Shop\\subtotal (shop.php)"),
        ("cart:total/2 (cart.erl)", "cart:-total/2-fun-0-/1 (cart.erl)"),
    ],
)
def test_a_function_is_found_by_the_last_part_of_its_name(tmp_path, name, beside):
    (tmp_path / "in.folded").write_text(f"main;{name}_[j];{beside}_[j] 5\n")
    reply = json.loads(smolder("function", "total", tmp_path / "in.folded", "--json").stdout)
    assert reply["function"]["name"] == name


def test_either_name_finds_a_function(server):
    server.post("import", shop("/srv/shop"), time=START)
    server.post("import", profile(("get", "/srv/shop/users/views.py", 3, 5)), time=START + 300)

    def total(route, **params):
        reply = server.get(route, **WINDOW | params).json()
        return reply.get("function", reply)["total"] / MS

    assert total("function", name="get") == total("top", focus="^get$") == 4005
    assert total("series", name="get") == 4005
    assert total("function", name="get (orders/views.py)") == total("top", focus="orders/") == 3000
    assert len(server.get("function", name="get", **WINDOW).json()["namesakes"]) == 2
    assert selves(server, from_=START + 300) == {"get": 5}
    assert total("function", name="get (users/views.py)", from_=START + 300) == 5
    assert total("top", focus=r"^get \(users/views\.py\)$", from_=START + 300) == 5
    assert total("top", focus=r"^get \(orders/views\.py\)$", from_=START + 300) == 0


def test_a_diff_names_the_namesake_that_changed(tmp_path):
    (tmp_path / "old.json").write_text(shop("/home/one/shop"))
    (tmp_path / "new.json").write_text(shop("/var/other", line=17, orders=6000))
    done = smolder("diff", tmp_path / "old.json", tmp_path / "new.json", "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert finding["function"] == "get (orders/views.py)"
    assert finding["change"] == pytest.approx(1, abs=0.05)


def test_a_profile_equals_its_own_folded_text(tmp_path):
    (tmp_path / "whole.json").write_text(shop("/srv/shop"))
    smolder(
        "convert", tmp_path / "whole.json", "--value", "samples", "-o", tmp_path / "text.folded"
    )
    done = smolder("diff", tmp_path / "whole.json", tmp_path / "text.folded", "--json", status=None)
    assert json.loads(done.stdout)["findings"] == []


@pytest.mark.parametrize("through", ["json", "pprof", "speedscope", "cpuprofile"])
def test_a_stated_root_survives_every_format(tmp_path, through):
    file = json.loads(profile(("f", "/a/x/m.c", 1, 1), ("f", "/a/y/m.c", 1, 2)))
    for frame, module in zip(file["shared"]["frames"][1:], ("api", "web"), strict=True):
        frame |= {"root": 5, "module": module}
    smolder("convert", "-", "--to", through, "-o", tmp_path / "between", input=json.dumps(file))
    stacks = folded.parse(smolder("convert", tmp_path / "between", "--to", "folded").stdout)
    assert set(stacks) == {("main", "f (api)"), ("main", "f (web)")}
