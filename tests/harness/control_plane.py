"""A real Kubernetes API server and its controllers, in a network namespace of their own.

No kubelet and no scheduler run, so pods are made and admitted, but never started.
"""

import json
import subprocess
from contextlib import ExitStack

from harness.containers import KUBERNETES, output
from harness.programs import wait_for

TOKEN = "of-the-test"


class ControlPlane(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def __enter__(self):
        try:
            self._start_all()
        except BaseException:
            self.close()
            raise
        return self

    def _start(self, *command):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def _start_all(self):
        output("openssl", "genrsa", "-out", self.folder / "key", 2048)
        (self.folder / "tokens").write_text(f"{TOKEN},admin,1,system:masters\n")
        cluster = {"server": "https://127.0.0.1:6443", "insecure-skip-tls-verify": True}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        (self.folder / "config").write_text(json.dumps(config))
        script = f"ip link set lo up && touch isolated && exec {KUBERNETES}/etcd"
        etcd = self._start("unshare", "-n", "sh", "-c", script)
        wait_for((self.folder / "isolated").exists, "the network namespace")
        self._inside = ["nsenter", "-n", f"-t{etcd.pid}"]
        self._start(
            *(*self._inside, KUBERNETES / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379"),
            *("--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=certs"),
            *("--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24"),
            *("--token-auth-file=tokens", "--service-account-issuer=test"),
            *("--service-account-key-file=key", "--service-account-signing-key-file=key"),
        )
        ready = ["kubectl", "get", "--raw=/readyz"]
        wait_for(lambda: self.attempt(*ready).returncode == 0, "the API server", 300)
        controllers = "serviceaccount,deployment,replicaset,daemonset,statefulset,job,cronjob"
        self._start(
            *(*self._inside, KUBERNETES / "kube-controller-manager", "--kubeconfig=config"),
            *("--secure-port=0", "--leader-elect=false", f"--controllers={controllers}"),
        )

    def attempt(self, program, *arguments, **options):
        """Runs kubectl or helm."""
        command = [*self._inside, KUBERNETES / program, "--kubeconfig=config", *arguments]
        environment = {"HOME": str(self.folder), "PATH": "/usr/bin:/bin"}
        return subprocess.run(
            command, capture_output=True, text=True, cwd=self.folder, env=environment, **options
        )

    def run(self, *command, **options):
        done = self.attempt(*command, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def apply(self, *objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.run("kubectl", "apply", "-f-", input=listed)

    def list(self, kind, namespace):
        return json.loads(self.run("kubectl", "get", kind, "-n", namespace, "-ojson"))["items"]
