"""`make install`, and the mistakes that one can make with bootstrap."""

import subprocess

import pytest

from harness.programs import ROOT, SMOLDER, SMOLDERD


def test_install_honours_prefix_and_destdir_and_uninstall_undoes_it(tmp_path):
    def make(goal):
        # Other tests are running the programs, so they must not be linked again.
        built = [f"--old-file=build/{program.name}" for program in (SMOLDER, SMOLDERD)]
        command = ["make", *built, goal, "PREFIX=/opt/smolder", f"DESTDIR={tmp_path}/a b"]
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    prefix = tmp_path / "a b/opt/smolder"
    installed = make("install")
    assert all(path.is_relative_to(prefix) for path in installed)
    assert prefix / "share/man/man8/smolderd.8" in installed
    unit = (prefix / "lib/systemd/system/smolderd.service").read_text()
    assert "\nExecStart=/opt/smolder/bin/smolderd\n" in unit
    for program in ("smolder", "smolderd"):
        version = subprocess.check_output([prefix / "bin" / program, "--version"], text=True)
        assert version.startswith(f"{program} ")
    assert not make("uninstall")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["start"], "no command 'start'"), (["packages", "tests"], "no set 'tests'")],
)
def test_bootstrap_names_a_mistake(arguments, words):
    done = subprocess.run([ROOT / "bootstrap", *arguments], capture_output=True, text=True)
    assert done.returncode != 0 and words in done.stderr
