"""Java's running lines, against a workload's own clock, stack traces and Flight Recorder."""

import json
import subprocess
from collections import Counter

import pytest

from harness.jvm import JDKS, SYSTEM_JDK, java
from harness.programs import WORKLOADS
from harness.running_lines import lines_in, marks

SOURCE = WORKLOADS / "java/com/shop/Lines.java"
AT = marks(SOURCE)
PHASES = [("heavy", "spin"), ("first_call", "light", "spin"), ("second_call", "light", "spin")]
ROUTES = [tuple(AT[name] for name in ("phases", *phase)) for phase in PHASES]
TIERS = {"default": [], "interpreted": ["-Xint"], "first_tier": ["-XX:TieredStopAtLevel=1"]}


def shares(lines):
    working = sum(n for stack, n in lines.items() if stack[0] == AT["phases"])
    on_routes = sum(lines[route] for route in ROUTES)
    assert on_routes > 0.75 * working, lines
    return [lines[route] / on_routes for route in ROUTES]


@pytest.mark.parametrize("tier", TIERS)
@pytest.mark.parametrize("jdk", JDKS, ids=str)
def test_time_is_on_the_lines_that_spent_it(lines_stage, jdk, tier):
    flags = "-XX:+UnlockDiagnosticVMOptions", "-XX:+ShowHiddenFrames", *TIERS[tier]
    told = json.loads(lines_stage.run(*java(jdk, *flags, "com.shop.Lines", 1.2)))
    check_lines(lines_stage, told)


def check_lines(lines_stage, told):
    lines = lines_in(SOURCE, lines_stage.stacks())
    spent = [time / sum(told["spent"]) for time in told["spent"]]
    assert shares(lines) == pytest.approx(spent, abs=0.1), lines

    waits = lines_stage.stacks(kind="offcpu")
    seen = {tuple(x.line for x in stack if x.file.endswith(".java") and x.line) for stack in waits}
    assert tuple(reversed(told["wait"])) in seen


def test_lines_are_those_of_flight_recorder(lines_stage, tmp_path):
    file = tmp_path / "lines.jfr"
    flags = f"-XX:StartFlightRecording=settings=profile,filename={file}", "-Xlog:jfr*=off"
    lines_stage.run(*java(SYSTEM_JDK, *flags, "com.shop.Lines", 3))
    show = SYSTEM_JDK / "bin/jfr", "print", "--json", "--events", "ExecutionSample", file
    theirs = Counter()
    for event in json.loads(subprocess.check_output(show))["recording"]["events"]:
        frames = event["values"]["stackTrace"]["frames"]
        ours = (x for x in frames if x["method"]["type"]["name"] == "com/shop/Lines")
        theirs[tuple(x["lineNumber"] for x in ours)[::-1]] += 1
    del theirs[()]
    lines = lines_in(SOURCE, lines_stage.stacks())
    assert {x for x, _ in lines.most_common(3)} == {x for x, _ in theirs.most_common(3)}
    assert shares(lines) == pytest.approx(shares(theirs), abs=0.2)


SHOP = """import java.util.function.LongSupplier;
public class Shop {
    static long spin() {
        for (long end = System.nanoTime() + 150_000_000; System.nanoTime() < end; );
        return 0;
    }
    static void run(LongSupplier task) { task.getAsLong(); }
    static void awaitStart() throws Exception { System.in.read(); }
    ADDED
    static void total(int n) {
        run(() -> spin());
        run(() -> spin() + 1);
        run(() -> spin() + n);
    }
    public static void main(String[] arguments) throws Exception {
        awaitStart();
        total(1);
        System.out.println();
        System.in.readAllBytes();
    }
}"""


def test_a_release_that_adds_a_lambda_renames_no_other(lines_stage, tmp_path):
    scenes = []
    for added in "", "static void other() { run(() -> 0); run(() -> 1); }":
        (tmp_path / "Shop.java").write_text(SHOP.replace("ADDED", added))
        javac = SYSTEM_JDK / "bin/javac", "-J-XX:TieredStopAtLevel=1", "Shop.java"
        subprocess.run(javac, cwd=tmp_path, check=True)
        lines_stage.run(SYSTEM_JDK / "bin/java", "-cp", tmp_path, "Shop")
        scenes.append(str(lines_stage.scenes))
    both = f'{{scene=~"{"|".join(scenes)}"}}'
    stacks = lines_stage.daemon.folded(kind="wall", match=both, group_by="scene")
    found = {(stack[0], name) for stack in stacks for name in stack if "Shop.lambda" in name}
    lambdas = [f"Shop.lambda$total (Shop.java:{line})_[j]" for line in (11, 12, 13)]
    assert {(scene.removeprefix("scene="), name) for scene, name in found} == {
        (scene, name) for scene in scenes for name in lambdas
    }
