"""Ruby, PHP, Perl and Erlang, as Debian builds them for arm64, against the routes that their own
tests know. Only `make test-arm64` runs this."""

import json
import subprocess
from collections import Counter

import pytest

from e2e import test_erlang, test_perl, test_php, test_ruby
from harness import php
from harness.arm64 import check_whole, stacks_of
from harness.programs import wait_for
from harness.stacks import user_stacks

PHP = "php8.4"  # a package is only unpacked, so it has no link under the plain name


@pytest.mark.parametrize("flags", [(), test_ruby.YJIT], ids=["interpreted", "yjit"])
def test_ruby_routes(guest, stage, flags):
    guest.put(test_ruby.CART.parent)
    stage.run("ruby", "--disable-gems", *flags, str(test_ruby.CART), "routes")
    check_whole(f"Ruby {' '.join(flags)}", stacks_of(stage.daemon, stage.scenes))
    test_ruby.check_routes(stage, jit=bool(flags))


@pytest.mark.parametrize("jit", [None, "tracing"])
def test_php_routes(stage, jit):
    told = json.loads(stage.run(PHP, *php.settings("php", jit), test_php.CART, 0.8, 0.6))
    assert told["jit"] == bool(jit)
    stacks = stacks_of(stage.daemon, stage.scenes)
    check_whole(f"PHP, with {jit or 'no'} JIT", stacks)
    test_php.check_routes(stacks)
    test_php.check_natives(stacks)


def test_perl_routes(stage):
    stage.run("perl", test_perl.CART, "routes")
    stacks = stacks_of(stage.daemon, stage.scenes)
    check_whole("Perl", stacks)
    spins = {own[:-1] for own in map(test_perl.own, stacks) if own[-1:] == ("main::spin",)}
    routes = {("<module>", "main::routes", *route) for route in test_perl.ROUTES}
    assert spins == routes | {("main::in_thread",)}


def test_erlang_routes(guest, scope, daemon, tmp_path):
    subprocess.run(["erlc", "-o", tmp_path, test_erlang.CART], check=True)
    guest.put(tmp_path / "cart.beam", "/tmp/cart.beam")
    guest.run("mkfifo /tmp/start; echo 127.0.0.1 localhost >/etc/hosts")
    flags = "+sbwt", "none", "-noshell", "-run", "cart", "main", "0.2", "/tmp/start"
    process = scope.start("env", "SCENE=erlang", "erl", *flags)
    match = '{scene="erlang"}'
    try:
        wait_for(lambda: "await_start" in str(daemon.folded(kind="offcpu", match=match)), "Erlang")
        began = int(daemon.get("status").json()["last_bucket_end"])
        guest.run(": >/tmp/start")
        process.readline()
        daemon.settle()
    finally:
        process.kill()
    stacks = user_stacks(daemon, match=match, from_=began)
    check_whole("Erlang", stacks)
    below = test_erlang.in_server(stacks)
    spins = Counter({s[:-1]: n for s, n in below.items() if s[-1:] == ("cart:spin/2",)})
    assert set(spins) >= set(test_erlang.ROUTES.values())
    assert below.total() > 0.9 * stacks.total()
