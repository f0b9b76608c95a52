"""The image under Podman, beside containers of Podman and of Docker, some of them built on musl."""

import json
import os
import re
from pathlib import Path

import pytest

from harness.containers import (
    IMAGE,
    STARTED_OR_FAILED,
    image_id,
    keep_records,
    pack_image,
    runtime_guest,
    service_image,
    values,
)
from harness.guest import GuestClient
from harness.musl import LOADER
from harness.programs import BUILD, ROOT, wait_for
from harness.stacks import TRUNCATED

PATIENCE = 900
PYTHON = Path(os.environ.get("MUSL_PYTHON", BUILD / "musl/python"))
NODE = Path(os.environ.get("MUSL_NODE", BUILD / "musl/node"))

# The guest has no systemd and no network.
PODMAN = """[containers]
netns = "host"
log_driver = "k8s-file"
default_sysctls = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
"""
DOCKER = {"bridge": "none", "iptables": False, "ip6tables": False, "storage-driver": "overlay2"}

MANUAL = (ROOT / "docs/kubernetes.md").read_text()
[DOCUMENTED_RUN] = re.findall(r"sudo (podman run (?:.*\\\n)*.*)", MANUAL)

SCRIPT = """import time
def price_order():
    until = time.process_time() + 0.1
    while time.process_time() < until:
        sum(range(1000))
while True:
    price_order()
    time.sleep(2)
"""
JAVASCRIPT = """function renderPage() {
  for (const until = Date.now() + 200; Date.now() < until; ) for (let i = 0; i < 1e4; i++);
}
setInterval(renderPage, 2000);
"""


def runtime_image(archive, name, prefix, program, parts, files):
    parts = {prefix / part: prefix / part for part in (program, *parts)}
    return pack_image(archive, name, prefix / program, {LOADER: LOADER, **parts, **files})


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    library = ["lib/libpython3.13.so.1.0", "lib/python3.13/encodings", "lib/python3.13/os.py"]
    return {
        "cart": service_image(folder / "cart", "localhost/shop/cart:1.4.2", "add_to_cart"),
        "ads": service_image(folder / "ads", "localhost/ads:latest", "pick_ad"),
        "next": service_image(folder / "next", "localhost/ads:latest", "pick_ad", {"/new": "1"}),
        "mail": service_image(folder / "mail", "localhost/mail:main", "send_mail"),
        "python": runtime_image(
            *(folder / "python", "localhost/orders:3.0.1", PYTHON, "bin/python3", library),
            {"/app/orders.py": SCRIPT},
        ),
        "node": runtime_image(
            *(folder / "node", "localhost/pages:sha-9f2c41d", NODE, "bin/node", []),
            {"/app/pages.js": JAVASCRIPT},
        ),
    }


def stacks_with(daemon, function, **labels):
    """Waits until there are some."""
    match = ",".join(f'{name}="{value}"' for name, value in labels.items())

    def look():
        daemon.guest.run("sleep 3")
        stacks = daemon.folded(match=f"{{{match}}}")
        return [stack for stack in stacks if any(name.startswith(function) for name in stack)]

    return wait_for(look, f"{function} in {match}", PATIENCE)


@pytest.fixture(scope="module")
def guest(images, tmp_path_factory):
    files = {
        "/etc/containers/containers.conf": PODMAN,
        "/etc/containers/storage.conf": '[storage]\ndriver = "overlay"\n'
        'runroot = "/run/containers/storage"\ngraphroot = "/var/lib/containers/storage"\n',
        "/etc/docker/daemon.json": json.dumps(DOCKER),
        "/etc/hosts": "127.0.0.1 localhost\n",
        "/context/root": IMAGE.with_name("root"),
        "/context/Containerfile": ROOT / "deploy/Containerfile",
        "/srv/one/job.py": SCRIPT,
        # An emulator needs minutes to load an image that holds these.
        "/srv/node": NODE / "lib",
        **{f"/images/{name}": archive for name, archive in images.items()},
    }
    with runtime_guest(tmp_path_factory.mktemp("host"), files, kernel="6.1") as guest:
        yield guest


@pytest.fixture(scope="module")
def daemon(guest):
    guest.run(
        f"""mkdir -p /dev/shm; mount -t tmpfs shm /dev/shm
        podman build -q --layers=false -t {re.search("localhost/[^ ]+", DOCUMENTED_RUN)[0]} /context
        for name in cart ads python node; do podman load -qi /images/$name; done
        podman run -d --name cart-1 --user 1234 localhost/shop/cart:1.4.2
        podman run -d --rm --name ads-1 localhost/ads
        podman run -d --name orders localhost/orders:3.0.1 /app/orders.py
        podman run -d --name mounted -v /srv/one:/code localhost/orders:3.0.1 /code/job.py
        podman run -d --name pages -v /srv/node:{NODE}/lib localhost/pages:sha-9f2c41d /app/pages.js
        {DOCUMENTED_RUN} --bucket 5s --exclude 'exe=podman|crun|conmon|runc|docker.*|containerd.*'
        podman logs -f smolder >/var/log/smolder.log 2>&1 &""",
        timeout=PATIENCE,
    )
    log = "sleep 3; cat /var/log/smolder.log"
    wait_for(lambda: STARTED_OR_FAILED.search(guest.run(log)), "the daemon", PATIENCE)
    assert "serving" in guest.run(log), guest.run(log)
    return GuestClient(guest, "http://127.0.0.1:7451")


def test_a_container_goes_by_its_image_and_its_tag(daemon):
    stacks = stacks_with(daemon, "add_to_cart", service="cart")
    assert all("main" in stack and TRUNCATED not in stack for stack in stacks)
    assert values(daemon, "container", service="cart") == {"cart-1"}
    assert values(daemon, "release", service="cart") == {"1.4.2"}
    assert daemon.get("status").json()["warnings"] == []


@pytest.mark.parametrize(
    ("container", "function", "release"),
    [("orders", "price_order (", "3.0.1"), ("pages", "renderPage (", "sha-9f2c41d")],
)
def test_python_and_node_on_musl_have_their_functions(daemon, container, function, release):
    wait_for(
        lambda: any(s[0] != TRUNCATED for s in stacks_with(daemon, function, container=container)),
        "a whole stack",
        PATIENCE,
    )
    assert values(daemon, "service", container=container) == {container}
    assert values(daemon, "release", container=container) == {release}


def test_code_from_a_volume_is_not_released_by_the_image(daemon):
    stacks_with(daemon, "price_order (", container="mounted")
    [release] = wait_for(lambda: values(daemon, "release", container="mounted"), "its release")
    assert len(release) == 12 and int(release, 16)


def test_a_moved_tag_is_a_new_release(daemon, images):
    stacks_with(daemon, "pick_ad", container="ads-1")
    daemon.guest.run(
        """podman rm -f -t 0 orders mounted pages; podman load -qi /images/next
        podman run -d --name ads-2 localhost/ads:latest""",
        timeout=PATIENCE,
    )
    stacks_with(daemon, "pick_ad", container="ads-2")
    expected = {f"latest@{image_id(images[name])}" for name in ("ads", "next")}
    assert values(daemon, "release", service="ads") == expected
    lists = "var/lib/containers/storage/overlay-containers"
    keep_records(daemon.guest, "podman", f"{lists}/*.json {lists}/*/userdata/config.json")


def test_dockers_containers_are_named_too(daemon, images):
    daemon.guest.run(
        """dockerd >/var/log/docker.log 2>&1 &
        until docker version >/dev/null 2>&1; do
            kill -0 $! || { cat /var/log/docker.log >&2; exit 1; }
            sleep 3
        done
        docker load -qi /images/mail
        docker run -d --name mail-1 --network none -v /srv/one:/data localhost/mail:main""",
        timeout=PATIENCE,
    )
    stacks_with(daemon, "send_mail", service="mail", container="mail-1")
    assert values(daemon, "release", service="mail") == {f"main@{image_id(images['mail'])}"}
    keep_records(daemon.guest, "docker", "var/lib/docker/containers/*/config.v2.json")
