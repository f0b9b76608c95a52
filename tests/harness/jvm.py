"""The JDKs that tests run, their workloads, and the Java frames of stacks."""

import hashlib
import os
import re
import shutil
import subprocess
from pathlib import Path

from harness.programs import BUILD, WORKLOADS, workload
from harness.stacks import TRUNCATED

SYSTEM_JDK = Path(shutil.which("javac") or "/usr/bin/javac").resolve().parents[1]
# `make test-jvm` names the others.
JDKS = [Path(home) for home in os.environ.get("JDKS", str(SYSTEM_JDK)).split()]
UNREAD = {"[jvm]_[j]", "[jit]_[j]"}


def java_classes():
    """Compiles tests/workloads/java once, for every supported version."""
    sources = sorted((WORKLOADS / "java").rglob("*.java"))
    key = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    classes = BUILD / "workloads" / f"java-{key}"
    if not classes.exists():
        partial = classes.with_suffix(f".{os.getpid()}")
        flags = "-J-XX:TieredStopAtLevel=1", "--release", "11", "-encoding", "UTF-8", "-d", partial
        subprocess.run([SYSTEM_JDK / "bin/javac", *flags, *sources], check=True)
        try:
            partial.rename(classes)
        except OSError:
            shutil.rmtree(partial)
    return classes


def java(jdk, *arguments):
    return [jdk / "bin/java", "-cp", java_classes(), *arguments]


def version(jdk):
    shown = subprocess.check_output([jdk / "bin/java", "-fullversion"], stderr=subprocess.STDOUT)
    return re.search(r'"([\d.]+)', shown.decode())[1]


def feature(jdk):
    return int(version(jdk).split(".")[0])


def recent_jdks():
    """Those of JDKS that have virtual threads, or else the newest such that is installed."""
    installed = [javac.parents[1] for javac in Path("/usr/lib/jvm").glob("*/bin/javac")]
    named = [jdk for jdk in JDKS if feature(jdk) >= 21]
    return named or sorted((jdk for jdk in installed if feature(jdk) >= 21), key=feature)[-1:]


def jni_library():
    include = SYSTEM_JDK / "include"
    flags = "-shared", "-fPIC", f"-I{include}", f"-I{include}/linux"
    return workload("java/native.c", *flags, name="libcart.so")


def java_frames(stack):
    """The methods, without their mark."""
    return tuple(n.removesuffix("_[j]") for n in stack if n.endswith("_[j]") and n[0] != "[")


def is_whole_and_named(stack):
    return stack[0] != TRUNCATED and UNREAD.isdisjoint(stack)


def share(stacks, condition):
    return sum(n for stack, n in stacks.items() if condition(stack)) / stacks.total()
