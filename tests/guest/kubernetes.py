"""The image and the chart's own pod, under a real kubelet and containerd, beside other pods.

There is no API server in the guest, so all pods are static ones.
"""

import json
import re

import pytest
import yaml

from harness.containers import (
    IMAGE,
    KUBERNETES,
    STARTED_OR_FAILED,
    image_id,
    keep_records,
    output,
    pack_image,
    runtime_guest,
    service_image,
    values,
)
from harness.guest import GuestClient
from harness.programs import ROOT, wait_for, workload
from harness.stacks import TRUNCATED

PATIENCE = 900
TOKEN, READ_TOKEN = "may-write", "may-read"

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "staticPodPath": "/etc/pods",
    "fileCheckFrequency": "5s",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "runtimeRequestTimeout": "10m",
    "cgroupDriver": "cgroupfs",
    "enableServer": False,
    "makeIPTablesUtilChains": False,
    "localStorageCapacityIsolation": False,
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
}
# Its root is behind an absolute link, as where a cloud's node keeps it on another disk.
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
cni.bin_dir = "/usr/lib/cni"
"""
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "192.0.2.0/24"}}],
}
# The guest is too slow to read the kubelet's and containerd's symbols.
SETTINGS = {"bucket": "5s", "exclude": ["exe=kubelet|containerd.*|ctr|ptp|host-local|loopback"]}


def agent_pod(**agent):
    """What the DaemonSet would make. A static pod cannot have a Secret, so a folder stands in."""
    given = json.dumps({"agent": {"settings": SETTINGS, **agent}})
    chart = ROOT / "deploy/helm/smolder"
    command = [KUBERNETES / "helm", "template", "smolder", chart, "-s", "templates/agent.yaml"]
    pod = yaml.safe_load(output(*command, "-f", "-", input=given))["spec"]["template"]
    pod["spec"]["volumes"][-1] = {"name": "secrets", "hostPath": {"path": "/etc/secrets"}}
    pod["metadata"] |= {"name": "smolder-agent-9zq4x", "namespace": "smolder"}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", **pod})


def service_pod(namespace, name, **images):
    containers = [
        {"name": container, "image": f"localhost/{image}", "imagePullPolicy": "Never"}
        for container, image in images.items()
    ]
    spec = {"containers": containers, "hostNetwork": True, "securityContext": {"runAsUser": 1234}}
    metadata = {"name": name, "namespace": namespace}
    return json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    pause = {"/pause": workload("trickle.c", "-DONLY_SLEEP", "-static", compiler="musl-gcc")}
    return {
        "smolder": IMAGE,
        "pause": pack_image(folder / "pause", "localhost/pause:1", "/pause", pause),
        "cart": service_image(folder / "cart", "localhost/cart:1.4.2", "add_to_cart"),
        "proxy": service_image(folder / "proxy", "localhost/proxy:2.0.1", "forward"),
        "ads": service_image(folder / "ads", "localhost/ads:latest", "pick_ad"),
        # The program is the same, as it is for any service that a runtime interprets.
        "next": service_image(folder / "next", "localhost/ads:latest", "pick_ad", {"/new": "1"}),
    }


class Node(GuestClient):
    headers = {"Authorization": f"Bearer {TOKEN}"}

    def logs(self):
        return self.guest.run("tail -n 25 /var/log/*.log /var/log/containers/smolder* || true")

    def wait_for(self, condition, what):
        def slowly():
            self.guest.run("sleep 3")
            return condition()

        try:
            return wait_for(slowly, what, PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.logs()}") from error

    def start_agent(self, **agent):
        """Replaces the last one, and leads a port of the guest's loopback to the new pod's."""
        self.guest.run("rm -f /etc/pods/agent.json")
        self.wait_for(lambda: not self.guest.run("pidof smolderd || true"), "the agent to stop")
        self.guest.run("rm -f /var/log/pods/smolder*/*/*.log")
        self.guest.write("/etc/pods/agent.json", agent_pod(**agent).encode())
        log = "cat /var/log/pods/smolder*/*/*.log 2>/dev/null || true"
        self.wait_for(lambda: STARTED_OR_FAILED.search(self.guest.run(log)), "the agent to start")
        assert "serving" in self.guest.run(log), self.logs()
        address = self.guest.run("cat /var/lib/cni/networks/pods/last_reserved_ip.0")
        port = 7000 + int(address.rpartition(".")[2])
        self.guest.run(f"nc -ll -p {port} -e nc {address} 7451 >/dev/null 2>&1 &")
        self.url = f"http://127.0.0.1:{port}"
        self.wait_for(lambda: self.request("/readyz").status == 200, "the agent to be ready")

    def stacks(self, function, **labels):
        match = ",".join(f'{name}="{value}"' for name, value in labels.items())
        reply = self.request("profile", format="folded", match=f"{{{match}}}")
        return [line for line in reply.text.splitlines() if f";{function}" in line]


@pytest.fixture(scope="module")
def bare_node(images, tmp_path_factory):
    files = {
        "/usr/bin/kubelet": KUBERNETES / "kubelet",
        "/etc/kubelet.json": json.dumps(KUBELET),
        "/etc/containerd/config.toml": CONTAINERD,
        "/etc/cni/net.d/00-pods.conflist": json.dumps(NETWORK),
        "/etc/hosts": "127.0.0.1 localhost\n192.0.2.254 guest\n",
        "/etc/secrets/token": TOKEN,
        "/etc/secrets/read-token": READ_TOKEN,
        "/etc/pods/cart.json": service_pod(
            "shop", "cart-7d9f8b6c5d-x2k4q", server="cart:1.4.2", envoy="proxy:2.0.1"
        ),
        "/etc/pods/staging.json": service_pod("staging", "cart-0", server="cart:candidate"),
        "/etc/pods/ads.json": service_pod("shop", "ads-5f6b7c8d9-m7p2w", server="ads:latest"),
        **{f"/images/{name}": archive for name, archive in images.items()},
    }
    with runtime_guest(tmp_path_factory.mktemp("node"), files) as guest:
        guest.run(
            """chmod 440 /etc/secrets/*; ip address add 192.0.2.254/32 dev lo
            mkdir -p /disk/containerd; rm -rf /var/lib/containerd
            ln -s /disk/containerd /var/lib/containerd
            containerd >/var/log/containerd.log 2>&1 &
            until ctr version >/dev/null 2>&1; do sleep 1; done
            for name in smolder pause cart proxy ads; do
                ctr -n k8s.io image import /images/$name
            done
            ctr -n k8s.io image tag localhost/cart:1.4.2 localhost/cart:candidate
            kubelet --config /etc/kubelet.json --node-ip 192.0.2.254 --housekeeping-interval 10m \
                --vmodule=kubelet=2 >/var/log/kubelet.log 2>&1 &""",
            timeout=PATIENCE,
        )
        yield Node(guest, None)


@pytest.fixture(scope="module")
def node(bare_node):
    node = bare_node
    node.guest.run("echo 2 >/proc/sys/kernel/perf_event_paranoid")
    node.start_agent(sysAdmin=False)
    for service, function in [
        ("shop/cart", "add_to_cart"),
        ("shop/cart/envoy", "forward"),
        ("staging/cart", "add_to_cart"),
        ("shop/ads", "pick_ad"),
    ]:
        node.wait_for(lambda f=function, s=service: node.stacks(f, service=s), service)
    tasks = "run/containerd/io.containerd.runtime.v2.task/k8s.io/*"
    keep_records(
        node.guest,
        "containerd",
        f"{tasks}/config.json {tasks}/work var/log/containers var/log/pods/s[ht]* "
        "var/lib/containerd disk/containerd/*.bolt disk/containerd/*.task",
    )
    return node


def test_each_workload_and_sidecar_is_a_service_of_its_namespace(node):
    assert values(node, "service", container="server") == {"shop/cart", "shop/ads", "staging/cart"}
    assert values(node, "service", container="envoy") == {"shop/cart/envoy"}
    assert values(node, "pod", service="shop/cart") == {"cart-7d9f8b6c5d-x2k4q-guest"}
    assert values(node, "namespace", service="staging/cart") == {"staging"}
    assert values(node, "host", service="shop/cart") == {"guest"}


def test_the_release_is_the_tag_that_the_pod_named(node, images):
    assert values(node, "release", service="shop/cart") == {"1.4.2"}
    assert values(node, "release", service="shop/cart/envoy") == {"2.0.1"}
    candidate = f"candidate@{image_id(images['cart'])}"
    assert values(node, "release", service="staging/cart") == {candidate}


def test_another_users_stacks_are_whole_and_the_kernels_are_named(node):
    stacks = node.stacks("add_to_cart", service="shop/cart")
    assert all(";main;add_to_cart" in stack and TRUNCATED not in stack for stack in stacks)
    waits = node.folded(kind="offcpu", match='{service="shop/cart"}')
    assert any("main" in stack and "hrtimer_nanosleep_[k]" in stack for stack in waits), waits
    assert node.get("status").json()["warnings"] == []


def test_the_server_has_no_privilege_and_wants_a_token(node):
    statuses = node.guest.run("for p in $(pidof smolderd); do cat /proc/$p/status; echo ==; done")
    server = next(text for text in statuses.split("==") if re.search(r"Uid:\s+65520", text))
    assert re.findall(r"Cap(?:Prm|Eff|Amb):\s+(\w+)", server) == ["0" * 16] * 3
    assert re.search(r"Seccomp:\s+2", server)
    assert node.request("/metrics", headers={"Authorization": ""}).status == 401
    reader = {"Authorization": f"Bearer {READ_TOKEN}"}
    assert "smolder_ready 1" in node.get("/metrics", headers=reader).text


def test_the_kubelet_finds_it_ready_and_the_client_works_in_the_pod(node):
    ready = 'probe="readiness" status="ready" pod="smolder/'
    node.wait_for(lambda: ready in node.guest.run("cat /var/log/kubelet.log"), "the probe")
    container = node.guest.run("basename /var/log/containers/smolder* .log").strip()[-64:]
    top = "smolder top --service shop/cart --token-file /etc/smolder/secrets/token"
    assert "add_to_cart" in node.guest.run(f"ctr -n k8s.io task exec --exec-id a {container} {top}")


def test_a_moved_tag_is_a_new_release(node, images):
    node.guest.run("ctr -n k8s.io image import /images/next; rm /etc/pods/ads.json")
    pod = "ads-6c8d9f7b54-t9v5z"
    node.guest.write("/etc/pods/ads.json", service_pod("shop", pod, server="ads:latest").encode())
    node.wait_for(lambda: node.stacks("pick_ad", pod=f"{pod}-guest"), "the new pod")
    expected = [f"latest@{image_id(images[name])}" for name in ("ads", "next")]
    listed = node.get("releases", service="shop/ads").json()["releases"]
    assert [release["release"] for release in listed] == expected


def test_a_new_pod_keeps_the_store_and_samples_under_debians_setting(node):
    node.guest.run("echo 3 >/proc/sys/kernel/perf_event_paranoid")
    node.start_agent()
    assert len(values(node, "release", service="shop/ads")) == 2
    node.guest.write("/etc/pods/late.json", service_pod("shop", "late", app="proxy:2.0.1").encode())
    node.wait_for(
        lambda: node.stacks("main;forward", service="shop/late"), "a pod of the new agent"
    )
    assert node.get("status").json()["warnings"] == []
