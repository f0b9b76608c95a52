"""The builds of PHP that tests run, and PHP-FPM behind nginx."""

import os
import subprocess
from pathlib import Path

from harness import servers
from harness.programs import wait_for
from harness.scope import Scope

# `make test-php` names the others.
PHPS = os.environ.get("PHPS", "/usr/bin/php").split()
JITS = None, "tracing", *(["function"] if "PHPS" in os.environ else [])


def version_of(php: str) -> str:
    return subprocess.check_output([php, "-n", "-r", "echo PHP_VERSION;"], text=True)


def settings(php: str, jit: str | None = None) -> list[str]:
    """With no `jit` there is no opcache either, so a request's functions are freed at its end."""
    if not jit:
        return ["-n", "-dopcache.enable=0"]
    built_in = "Zend OPcache" in subprocess.check_output([php, "-n", "-m"], text=True)
    values = "enable_cli=1", f"jit={jit}", "jit_buffer_size=16M", "file_update_protection=0"
    beside = Path(php).with_name("opcache.so")
    load = [] if built_in else [f"-dzend_extension={beside if beside.exists() else 'opcache'}"]
    return ["-n", *load, *(f"-dopcache.{value}" for value in values)]


def fpm(scope: Scope, folder: Path, name: str, *flags: str, pool: str = "") -> Path:
    """Starts the distribution's FPM as the service `name`, and gives its socket."""
    socket = folder / "fpm.socket"
    lines = "[global]", "error_log=/dev/stderr", "log_level=error", "[www]", f"listen={socket}"
    lines += "user=root", "pm=static", "pm.max_children=2", pool
    (folder / "fpm.conf").write_text("\n".join(lines))
    program = max(Path("/usr/sbin").glob("php-fpm*"))
    command = program, "--nodaemonize", "-R", "-y", folder / "fpm.conf", *flags
    scope.start(*command, below=f"{name}.service")
    wait_for(socket.exists, "FPM to listen")
    return socket


def behind_nginx(
    scope: Scope, folder: Path, socket: Path, root: Path, *, keep: bool = True
) -> servers.Server:
    """nginx follows a deploy's link for the workers, and with `keep` stays connected to them."""
    server = servers.nginx(
        scope,
        folder,
        http=f"upstream php {{ server unix:{socket}; keepalive 1; }}",
        location=f"""root {root}; include /etc/nginx/fastcgi_params;
            fastcgi_keep_conn {"on" if keep else "off"};
            fastcgi_param SCRIPT_FILENAME $realpath_root$fastcgi_script_name; fastcgi_pass php;""",
    )
    server.wait_until_listening()
    return server
