"""Where asyncio's tasks are parked, against programs that time their own waits."""

import pytest

from harness import parked
from harness.daemon import Daemon
from harness.programs import WORKLOADS
from harness.python import PYTHONS
from harness.scope import Scope

SOURCE = WORKLOADS / "parked" / "parked.py"
CROWD = 5_000


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with Scope() as scope:
        flags = "--cgroup", scope.path, *parked.FLAGS
        with Daemon(tmp_path_factory.mktemp("await"), *flags) as daemon:
            yield scope, daemon


@pytest.fixture(scope="module")
def scenes(stage):
    scenes = {python: parked.Scene(*stage, python, SOURCE, python, SOURCE) for python in PYTHONS}
    parked.play(list(scenes.values()))
    return scenes


@pytest.fixture(params=PYTHONS)
def scene(scenes, request):
    return scenes[request.param]


def test_waits_have_their_time_and_cause(scene):
    parked.check_totals(scene)
    parked.check_causes(scene)
    parked.check_lines(scene)


def test_a_stack_goes_through_wait_for_and_a_generator(scene):
    chain = "ask call_dependency wait_for next_reply replies readline readuntil _wait_for_data"
    stacks = scene.stacks()
    heaviest = max((s for s in stacks if parked.names("ask", s[0])), key=stacks.get)
    assert len(heaviest) == len(chain.split()), heaviest
    assert all(map(parked.names, chain.split(), heaviest)), heaviest


def test_idle_tasks_are_hidden(scene):
    parked.check_idle(scene)


def test_a_leak_is_shown_though_it_waits_as_a_worker_does(scene):
    parked.check_leak(scene)


@pytest.mark.parametrize("python", PYTHONS)
def test_a_crowd_is_counted_from_a_few(stage, python):
    scene = parked.Scene(*stage, f"crowd of {python}", SOURCE, python, SOURCE, CROWD)
    parked.check_crowd(scene, CROWD)
