"""The Helm chart, and the names that pods are given, against a real API server."""

import json
import subprocess
import time

import pytest
import yaml

from harness import clickhouse
from harness.containers import IMAGE, KUBERNETES, output, put_files, values
from harness.control_plane import ControlPlane
from harness.programs import ROOT, SMOLDERD, wait_for, workload

CHART = ROOT / "deploy/helm/smolder"
EVERYTHING = {
    "image": {"tag": 20260102, "pullSecrets": ["pull"]},
    "agent": {"settings": {"frequency": 19, "no-remote": True, "exclude": ["exe=a$", "exe=b"]}},
    "clickhouse": {"url": "https://127.0.0.1:1", "credentialsSecret": "ch", "caSecret": "ca"},
    "tls": {"existingSecret": "certificate"},
    "reader": {"enabled": True, "settings": {"fleet-max-stacks": 1000000}},
    "prometheus": {"annotations": True},
}


def named(kind, name, api="v1", labels=None, **rest):
    metadata = {"name": name, "labels": labels or {}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **rest}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("cluster")) as plane:
        plane.apply(named("Node", "node-1", labels={"kubernetes.io/os": "linux"}))
        yield plane


def install(cluster, namespace, level, given):
    enforced = {"pod-security.kubernetes.io/enforce": level}
    cluster.apply(named("Namespace", namespace, labels=enforced))
    command = ["helm", "upgrade", "--install", "smolder", CHART, "-n", namespace, "-f-"]
    cluster.run(*command, input=json.dumps(given))


def pods(cluster, namespace, count):
    def listed():
        time.sleep(2)
        found = cluster.list("pods", namespace)
        return found if len(found) >= count else None

    return wait_for(listed, f"{count} pods in {namespace}", 300)


def render(given):
    command = [KUBERNETES / "helm", "template", "smolder", CHART, "-f-"]
    return subprocess.run(command, input=json.dumps(given), capture_output=True, text=True)


def test_it_installs_and_an_upgrade_keeps_the_tokens(cluster):
    def tokens():
        secrets = cluster.list("secrets", "plain")
        return next(s["data"] for s in secrets if s["metadata"]["name"] == "smolder")

    output(KUBERNETES / "helm", "lint", "--strict", CHART)
    install(cluster, "plain", "privileged", {})
    [agent] = pods(cluster, "plain", 1)
    assert not agent["spec"]["containers"][0]["securityContext"].get("privileged")
    assert not agent["spec"].get("hostNetwork")
    assert [volume["name"] for volume in agent["spec"]["volumes"]] == ["store", "secrets"]
    before = tokens()
    assert len(set(before.values())) == 2
    install(cluster, "plain", "privileged", EVERYTHING)
    assert tokens() == before


def test_the_reader_meets_the_restricted_standard_and_its_service_finds_it(cluster):
    install(cluster, "strict", "restricted", EVERYTHING)
    [reader] = pods(cluster, "strict", 1)
    [service] = cluster.list("services", "strict")
    assert reader["metadata"]["name"].startswith("smolder-reader-")
    assert service["spec"]["selector"].items() <= reader["metadata"]["labels"].items()
    assert reader["spec"]["containers"][0]["image"] == "localhost/smolder:20260102"


def rendered(given, kind):
    return next(item for item in yaml.safe_load_all(render(given).stdout) if item["kind"] == kind)


def has_sys_admin(daemon_set):
    [container] = daemon_set["spec"]["template"]["spec"]["containers"]
    return "SYS_ADMIN" in container["securityContext"]["capabilities"]["add"]


@pytest.mark.parametrize(
    ("system", "needs"), [("Ubuntu 24.04.1 LTS", True), ("Amazon Linux 2023.6.20241121", False)]
)
def test_sys_admin_goes_only_to_nodes_that_need_it(cluster, system, needs):
    patch = json.dumps({"status": {"nodeInfo": {"osImage": system}}})
    cluster.run("kubectl", "patch", "node", "node-1", "--subresource=status", "-p", patch)
    install(cluster, "least", "privileged", {})
    assert has_sys_admin(cluster.list("daemonsets", "least")[0]) == needs


def test_sys_admin_is_given_where_no_node_can_be_seen_unless_it_is_refused():
    assert has_sys_admin(rendered({}, "DaemonSet"))
    assert not has_sys_admin(rendered({"agent": {"sysAdmin": False}}, "DaemonSet"))


def arguments_of(given, kind):
    """As the kubelet of node-1 would expand them."""
    [container] = rendered(given, kind)["spec"]["template"]["spec"]["containers"]
    return [word.replace("$(NODE_NAME)", "node-1").replace("$$", "$") for word in container["args"]]


def test_the_monitor_finds_the_pods_their_port_and_the_read_token():
    given = {"prometheus": {"podMonitor": {"enabled": True, "labels": {"a": "b"}}}}
    monitor, pod = rendered(given, "PodMonitor"), rendered(given, "DaemonSet")["spec"]["template"]
    [endpoint] = monitor["spec"]["podMetricsEndpoints"]
    assert monitor["metadata"]["labels"]["a"] == "b"
    assert monitor["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert endpoint["port"] == pod["spec"]["containers"][0]["ports"][0]["name"]
    secret = rendered(given, "Secret")["metadata"]["name"]
    assert endpoint["authorization"]["credentials"] == {"name": secret, "key": "read-token"}


def image_root(folder, user):
    """Gives a command that runs another among the image's files, with what a pod has mounted."""
    secrets = {"token": "w", "read-token": "r", "clickhouse": f"shipper:{clickhouse.PASSWORD}"}
    files = {f"/etc/smolder/secrets/{name}": text for name, text in secrets.items()}
    put_files(folder, {"/": IMAGE.with_name("root"), "/etc/hosts": "127.0.0.1 fleet\n", **files})
    script = f"""cd {folder}; chmod 440 etc/smolder/secrets/*
        chgrp {user} etc/smolder/secrets/*; chown {user} var/lib/smolder
        for name in dev proc sys; do mkdir $name; mount --rbind /$name $name; done
        exec env -i /usr/sbin/chroot --userspec={user}:{user} . "$@" """
    return ("unshare", "--mount", "sh", "-ec", script, "sh")


def test_the_reader_answers_from_what_the_agent_ships(scope, start_daemon, tmp_path):
    def start(kind, user, *flags):
        return start_daemon(
            *(*arguments_of(given, kind), "--listen=127.0.0.1:0", *flags),
            wrapper=image_root(tmp_path / kind, user),
            program="/usr/bin/smolderd",
            headers={"Authorization": "Bearer r"},
        )

    with clickhouse.running(tmp_path / "fleet") as (server,):
        url = server.url.replace("127.0.0.1", "fleet")
        given = {"clickhouse": {"url": url, "credentialsSecret": "ch"}, "reader": {"enabled": True}}
        start("DaemonSet", 0, "--cgroup", scope.path, "--bucket=1s", "--frequency=499")
        scope.run(workload("named.c"), 0.3)
        reader = start("Deployment", 65520, "--db=/var/lib/smolder/smolder.db")
        wait_for(lambda: reader.request("/readyz").status == 200, "the reader to be ready", 120)
        assert wait_for(lambda: values(reader, "host", service="named"), "a bucket") == {"node-1"}


def test_the_daemon_accepts_every_argument():
    for kind in "DaemonSet", "Deployment":
        arguments = arguments_of(EVERYTHING, kind)
        # It reads its flags first, and then fails at what is not on this machine.
        done = subprocess.run(
            [SMOLDERD, *arguments, "--no-collect", "--check"], capture_output=True
        )
        assert done.returncode == 1 and b"/etc/smolder/secrets/token" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"reader": {"enabled": True}}, "reader.enabled needs clickhouse.url"),
        ({"agent": {"setings": {}}}, "setings"),
        ({"clickhouse": {"url": "http://me:secret@clickhouse"}}, "/clickhouse/url"),
    ],
)
def test_wrong_values_are_refused(given, cause):
    done = render(given)
    assert done.returncode != 0 and cause in done.stderr


def controller(kind, name):
    spec = {"containers": [{"name": "server", "image": "localhost/none"}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    if kind in ("Job", "CronJob"):
        spec["restartPolicy"] = "Never"
        job = {"template": template}
        timed = {"schedule": "* * * * *", "jobTemplate": {"spec": job}}
        made = named(kind, name, "batch/v1", spec=job if kind == "Job" else timed)
    else:
        selector = {"matchLabels": {"app": name}}
        made = named(kind, name, "apps/v1", spec={"selector": selector, "template": template})
    made["metadata"]["namespace"] = "shop"
    return made


def test_the_pods_of_each_controller_lead_back_to_it(cluster, scope, start_daemon, tmp_path):
    workloads = {
        **{name: "Deployment" for name in ("cart", "cart-2", "web-https", "a" * 47, "b" * 52)},
        **{"logs": "DaemonSet", "db": "StatefulSet", "migrate": "Job"},
        **{"report": "CronJob", "c" * 52: "CronJob"},
    }
    cluster.apply(named("Namespace", "shop"), *(controller(k, n) for n, k in workloads.items()))
    made = pods(cluster, "shop", len(workloads))

    (tmp_path / "log/containers").mkdir(parents=True)
    wrapper = ("unshare", "--mount", "sh", "-c", f'mount --bind {tmp_path} /var && exec "$@"', "sh")
    flags = ("--cgroup", scope.path, "--bucket", "1s", "--frequency", 499)
    daemon = start_daemon(*flags, wrapper=wrapper)
    for number, pod in enumerate(pod["metadata"] for pod in made):
        (tmp_path / f"log/containers/{pod['name']}_shop_server-{number:064}.log").touch()
        scope.run(workload("named.c"), 0.05, below=f"kubepods/pod{pod['uid']}/{number:064}")
    daemon.settle()
    for pod in (pod["metadata"] for pod in made):
        assert values(daemon, "service", pod=pod["name"]) == {f"shop/{pod['labels']['app']}"}
