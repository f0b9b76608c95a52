"""The builds of .NET that tests run, their workloads, and the .NET frames of stacks."""

import hashlib
import http.client
import json
import os
import shutil
import subprocess
from pathlib import Path

from harness.programs import BUILD, WORKLOADS
from harness.stacks import TRUNCATED
from harness.waiting import PIPES

SOURCES = WORKLOADS / "dotnet"
UNREAD = {"[dotnet]_[j]", "[jit]_[j]"}


class Dotnet:
    """An installation with an SDK and ASP.NET Core. `root` is the folder of its `dotnet`."""

    def __init__(self, root):
        self.root = Path(root).resolve()
        self.path = self.root / "dotnet"
        (self.runtime,) = self.root.glob("shared/Microsoft.NETCore.App/*")
        self.version = self.runtime.name
        self.major = self.version.partition(".")[0]
        self.environment = (
            f"DOTNET_ROOT={self.root}",
            "DOTNET_CLI_TELEMETRY_OPTOUT=1",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
        )

    def compile(self, source, folder, *flags):
        """Runs the compiler itself, so that no build server is left. Returns the assembly."""
        (compiler,) = self.root.glob("sdk/*/Roslyn/bincore/csc.dll")
        references = (f"-r:{x}" for x in self.root.glob("packs/Microsoft.*.App.Ref/*/ref/*/*.dll"))
        assembly = folder / f"{source.stem}.dll"
        usual = "-nologo", "-unsafe", "-optimize", "-deterministic", "-debug:portable"
        folder.mkdir(parents=True, exist_ok=True)
        command = "env", *self.environment, self.path, compiler, *usual, *references, *flags
        subprocess.run([*command, f"-out:{assembly}", source], check=True)
        framework = {"name": "Microsoft.AspNetCore.App", "version": f"{self.major}.0.0"}
        settings = json.dumps({"runtimeOptions": {"framework": framework}})
        assembly.with_suffix(".runtimeconfig.json").write_text(settings)
        return assembly

    def workload(self, name, *flags):
        source = SOURCES / f"{name}.cs"
        key = hashlib.sha256(repr((self.version, flags)).encode() + source.read_bytes())
        folder = BUILD / "workloads" / f"dotnet-{key.hexdigest()[:16]}"
        if not (folder / f"{name}.runtimeconfig.json").exists():
            self.compile(source, folder, *flags)
        return folder / f"{name}.dll"

    def with_sdk_library(self, name, library, folder):
        """Compiles a workload that uses one of the SDK's assemblies, which is put beside it."""
        (path,) = self.root.glob(f"sdk/*/{library}")
        folder.mkdir(exist_ok=True)
        return self.compile(SOURCES / f"{name}.cs", folder, f"-r:{shutil.copy(path, folder)}")

    def add_host(self, assembly, kind="apphost"):
        """The executable that `dotnet publish` puts beside an assembly: the SDK's, with a name."""
        (template,) = self.root.glob(f"packs/*.App.Host.*/*/runtimes/*/native/{kind}")
        blank = hashlib.sha256(b"foobar").hexdigest().encode()
        name = assembly.name.encode().ljust(len(blank), b"\0")
        host = assembly.with_suffix("")
        host.write_bytes(template.read_bytes().replace(blank, name))
        shutil.copymode(self.path, host)
        return host

    def single_file(self, name, folder):
        """A workload and the runtime in one executable, with its PDB beside it."""
        parts = shutil.copytree(self.workload(name).parent, folder / "parts")
        settings = parts / f"{name}.runtimeconfig.json"
        included = {"name": "Microsoft.NETCore.App", "version": self.version}
        settings.write_text(json.dumps({"runtimeOptions": {"includedFrameworks": [included]}}))
        assemblies = parts / f"{name}.dll", *self.runtime.glob("*.dll")
        files = [x.name for x in assemblies]
        dependencies = write_dependencies(assemblies[0], {name: ("project", files)})
        bundler = self.with_sdk_library("Bundle", "Microsoft.NET.HostModel.dll", folder / "tool")
        host = self.add_host(assemblies[0], "singlefilehost")
        command = self.command(bundler, host, folder / "app", settings, dependencies, *assemblies)
        subprocess.run(command, check=True)
        shutil.copy(parts / f"{name}.pdb", folder / "app")
        return folder / "app" / name

    def command(self, *arguments, variables=()):
        return "env", *self.environment, *variables, self.path, *arguments


def write_dependencies(assembly, libraries):
    """Its deps.json. `libraries` gives each one's type and its files."""
    path = assembly.with_suffix(".deps.json")
    targets = {
        f"{name}/1": {"runtime": {x: {} for x in files}} for name, (_, files) in libraries.items()
    }
    content = {
        "runtimeTarget": {"name": "net"},
        "targets": {"net": targets},
        "libraries": {f"{x}/1": {"type": kind, "sha512": ""} for x, (kind, _) in libraries.items()},
    }
    path.write_text(json.dumps(content))
    return path


def installations():
    """`make test-dotnet` names them."""
    roots = os.environ.get("DOTNETS", "").split()
    assert roots, "Run `make test-dotnet`, or name installations of .NET in DOTNETS."
    return [Dotnet(root) for root in roots]


class Server:
    """tests/workloads/dotnet/Server.cs."""

    def __init__(self, scope, dotnet, variables=()):
        assembly = dotnet.workload("Server")
        command = dotnet.command(assembly, variables=variables)
        self.process = scope.start(*command, cwd=assembly.parent, **PIPES)
        self.connection = http.client.HTTPConnection(
            "127.0.0.1", int(self.process.stdout.readline())
        )

    def get(self, path):
        self.connection.request("GET", path)
        reply = self.connection.getresponse()
        assert reply.read() and reply.status == 200

    def timings(self):
        """Nanoseconds of CPU time since the last call, for each step and for "all"."""
        print(file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def serve_for(self, seconds):
        """Sends requests until it has used that much CPU time. Returns its timings."""
        self.timings()
        stat = Path(f"/proc/{self.process.pid}/stat")

        def used():
            return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")

        end = used() + seconds
        while used() < end:
            for number in range(20):
                self.get(f"/orders/{number}")
        return self.timings()

    def stop(self):
        self.connection.close()
        self.process.communicate(timeout=60)


def methods(stack, prefix=""):
    """Those that start with the prefix, without it, and without what tells namesakes apart."""
    names = (name.removesuffix("_[j]") for name in stack if name.endswith("_[j]"))
    return tuple(x.removeprefix(prefix).partition(" ")[0] for x in names if x.startswith(prefix))


def is_whole_and_named(stack):
    return stack[0] != TRUNCATED and UNREAD.isdisjoint(stack)


def step_shares(stacks, timings):
    """For each step of the server's, its share of the samples and of the CPU time that it saw."""
    return {
        step: (
            sum(n for x, n in stacks.items() if step in methods(x, "Shop.Orders."))
            / stacks.total(),
            spent / timings["all"],
        )
        for step, spent in timings.items()
        if step != "all"
    }
