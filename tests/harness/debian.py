"""Packages from any Debian suite, unpacked and never installed.

Each suite has an apt state of its own, so the machine's is neither needed nor changed.
"""

import contextlib
import fcntl
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# Undoes what a desktop adds to an update: its catalogue of applications, and hooks to refresh that.
ONLY_PACKAGES = """#clear APT::Update::Post-Invoke-Success;
#clear Acquire::IndexTargets::deb::DEP-11;
"""


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, f"{command[0]} failed: {done.stderr}"
    return done.stdout


def mirror() -> str:
    """DEBIAN_MIRROR, or else the one that this machine's apt gets Debian's main archive from."""
    listed = ["apt-get", "indextargets", "--no-release-info", "--format"]
    sources = (line.split() for line in _output(*listed, "$(REPO_URI) $(RELEASE)").splitlines())
    ours = (uri for uri, suite in sources if suite in ("bookworm", "trixie", "stable", "sid"))
    found = os.environ.get("DEBIAN_MIRROR") or next(ours, None)
    assert found, "apt knows no mirror of Debian here: set DEBIAN_MIRROR to the address of one"
    return found


@contextlib.contextmanager
def made_once(path: Path) -> Iterator[Path | None]:
    """Gives a place at which to make a file or a folder, which then becomes `path`; or None if that
    exists. Whoever else wants it meanwhile waits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            yield None
            return
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            yield Path(scratch, path.name)
            Path(scratch, path.name).rename(path)


def relink(program: Path, root: Path, *folders: Path) -> None:
    """Has a program that was unpacked in `root` use the loader and the libraries that are there."""
    system = root / "usr/lib/x86_64-linux-gnu"
    flags = "--set-interpreter", system / "ld-linux-x86-64.so.2", "--force-rpath"
    _output("patchelf", *flags, "--set-rpath", ":".join(map(str, (*folders, system))), program)


class Suite:
    def __init__(self, name: str, architecture: str = "amd64", kind: str = "deb") -> None:
        """`kind` is "deb-src" for source packages."""
        self._scratch = tempfile.TemporaryDirectory(prefix="smolder-apt-")
        self._folder = Path(self._scratch.name)
        (self._folder / "lists/partial").mkdir(parents=True)
        (self._folder / "sources.list").write_text(
            f"{kind} [signed-by={KEYRING}] {mirror()} {name} main\n"
        )
        settings = {
            "Dir::Etc::SourceList": self._folder / "sources.list",
            "Dir::Etc::SourceParts": "-",
            "Dir::State::Lists": self._folder / "lists",
            "Dir::State::Status": "/dev/null",
            "Dir::Cache": self._folder,
            # Container images save space by these two, and each command then takes seconds.
            "Dir::Cache::pkgcache": "pkgcache.bin",
            "Acquire::GzipIndexes": "false",
            "APT::Architecture": architecture,
            "APT::Architectures": architecture,
            "APT::Update::Error-Mode": "any",
        }
        (self._folder / "apt.conf").write_text(ONLY_PACKAGES)
        self._options = [f"-c{self._folder}/apt.conf"]
        self._options += [f"-o{key}={value}" for key, value in settings.items()]
        _output("apt-get", *self._options, "update")

    def needed_by(self, package: str) -> list[str]:
        """The package, and all that it depends on."""
        listed = _output(
            "apt-cache", *self._options, "depends", "--recurse", "--important", package
        )
        return [line for line in listed.splitlines() if line[0].isalnum()]

    def installed_with(self, packages: list[str]) -> list[str]:
        """What apt would install for these packages on an empty machine."""
        plan = _output(
            "apt-get", *self._options, "install", "--simulate", "--no-install-recommends", *packages
        )
        return [line.split()[1] for line in plan.splitlines() if line.startswith("Inst ")]

    def unpack(self, packages: list[str], root: Path, shlibs: Path | None = None) -> None:
        """`shlibs` is a file to which to add what each package says of depending on it."""
        _output("apt-get", *self._options, "download", *packages, cwd=self._folder)
        for archive in self._folder.glob("*.deb"):
            _output("dpkg-deb", "-x", archive, root)
            if shlibs:
                with shlibs.open("a") as lines:
                    show = ["dpkg-deb", "--info", archive, "shlibs"]
                    subprocess.run(show, stdout=lines, stderr=subprocess.DEVNULL)
            archive.unlink()

    def unpack_source(self, package: str, root: Path) -> None:
        """As its authors released it, without Debian's patches."""
        _output("apt-get", *self._options, "source", "--download-only", package, cwd=self._folder)
        archive = next(self._folder.glob(f"{package}_*.orig.tar.?z"))
        _output("tar", "-xf", archive, "--strip-components=1", "-C", root)

    def __enter__(self) -> "Suite":
        return self

    def __exit__(self, *_: object) -> None:
        self._scratch.cleanup()
