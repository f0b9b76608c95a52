"""Real replies fit openapi.json, and hold nothing that it leaves out.

tests/unit/openapi_test.c checks that it lists every route and parameter.
"""

import json
import re

import jsonschema
import pytest

from harness.programs import ROOT, wait_for, workload
from harness.service import burner, import_release


class Contract:
    """Makes requests, and checks each reply against the document that the daemon serves."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.document = daemon.get("openapi.json").json()
        self.operations = {
            (method, path): self.resolve(operation)
            for path, item in self.document["paths"].items()
            for method, operation in item.items()
        }
        self.succeeded = set()

    def resolve(self, node):
        """Inlines references, merges allOf, and closes each object that does not say otherwise."""
        if isinstance(node, list):
            return [self.resolve(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            _, _, group, name = node["$ref"].split("/")
            return self.resolve(self.document["components"][group][name])
        node = {key: self.resolve(value) for key, value in node.items()}
        if parts := node.pop("allOf", None):
            node["properties"] = {k: v for part in parts for k, v in part["properties"].items()}
            node["required"] = [name for part in parts for name in part.get("required", [])]
        return {"additionalProperties": False, **node} if "properties" in node else node

    def call(self, path, body=None, status=200, headers=None, method=None, **params):
        path = path if path.startswith("/") else f"/api/v1/{path}"
        method = method or ("get" if body is None else "post")
        (key,) = [
            key
            for key in self.operations
            if key[0] == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", key[1]), path)
        ]
        reply = self.daemon.request(path, body, headers, method.upper(), **params)
        assert reply.status == status, reply.text
        responses = self.operations[key]["responses"]
        described = responses["default" if status >= 400 else str(status)]["content"]
        if schema := described[reply.headers.get_content_type()].get("schema"):
            jsonschema.Draft202012Validator.check_schema(schema)
            jsonschema.Draft202012Validator(schema).validate(reply.json())
        if status < 400:
            self.succeeded.add(key)
        return reply

    def call_with_each_choice(self, path, described_as=None, **params):
        for parameter in self.operations["get", f"/api/v1/{described_as or path}"]["parameters"]:
            for choice in parameter["schema"].get("enum", []):
                needed = {"kind": "remote"} if choice == "events" else {}
                self.call(path, **params | needed | {parameter["name"]: choice})


def test_every_operation_answers_as_described(profiler, scope, fleet):
    contract = Contract(profiler)
    call = contract.call
    busy = scope.start(*burner(600))
    import_release(profiler, "v1", 60, parse=2000)
    import_release(profiler, "v2", 40, parse=4000)
    call("import", "main;work 99\n", labels='{service="file"}')
    mistake = call("import", "main;oops 1\n", name="oops.folded").json()["id"]
    call("imports")
    call("/ingest", "main;work 9\n", name="pusher{env=test}")
    call("/push.v1.PusherService/Push", "{}", headers={"Content-Type": "application/json"})
    call(f"imports/{mistake}", method="delete")
    call("releases", b"", service="shop", release="v3")
    profiler.settle()

    capture = f"captures/{call('captures', b'', 202, pid=busy.pid, seconds=0.5).json()['id']}"
    wait_for(lambda: profiler.request(capture).status == 200, "the capture")
    contract.call_with_each_choice(capture, "captures/{id}")
    call(f"captures/{call('captures', b'', 202, pid=busy.pid, seconds=60).json()['id']}", None, 202)
    busy.kill()

    for path in ("profile", "top", "series", "labels"):
        contract.call_with_each_choice(path, from_="2h")
        call(path, from_="20d", to="19d")
    call("profile", search="a", invert=1, max_nodes=3, group_by="service")
    call("series", group_by="service,release", limit=1, from_="2h")
    call("stalls")
    call("memory")
    scope.start("prlimit", "--core=0", workload("dying/dying.c", "-g"), "fault").wait()
    wait_for(lambda: contract.daemon.get("events").json()["events"], "a crash")
    call("events")
    contract.call_with_each_choice("heatmap", from_="1m")
    contract.call_with_each_choice("chart", match=f'{{pid="{busy.pid}"}}')
    call("function", name="parse", from_="2h")
    scope.run(workload("calls.c"), "tcp", 2, 100)
    profiler.settle()
    assert call("waiting", match='{peer=~".+"}').json()["answer"]["kind"] == "remote"
    call("waiting", match='{service="none"}')
    for path in ("top", "series"):
        call(path, kind="remote", group_by="peer")
    call("labels/service/values")
    contract.call_with_each_choice("diff", service="shop", base_work=10, target_work=10)
    call("diff", service="shop", fail_over=0.05)
    call("diff", base='{service="file"}', target='{service="none"}')
    wait_for(lambda: '"changed"' in call("releases").text, "a verdict")
    held = '{service="file",waiter="pay",waiter_service="file"}'
    call("import", "main;rebuild 99\n", kind="holder", unit="ms", labels=held)
    assert call("holders").json()["holders"]
    for path in (
        "attention",
        "kinds",
        "captures",
        "status",
        "openapi.json",
        "/debug/pprof/profile",
        "/metrics",
        "/",
    ):
        call(path)
    call("/healthz")
    call("/readyz")

    cpu = "process_cpu:cpu:nanoseconds:cpu:nanoseconds"
    side = {"profileTypeID": cpu}
    query = json.dumps({"name": "service", "step": 60, "left": side, "right": side} | side)
    call("/pyroscope/render", query=cpu)
    call("/pyroscope/render-diff", leftQuery=cpu, rightQuery=cpu)
    for _, path in contract.operations:
        if path.startswith(("/querier", "/settings", "/capabilities")):
            call(path, query, headers={"Content-Type": "application/json"})
            call(path, "{", 400, headers={"Content-Type": "application/json"})
    call("top", status=400, kind="heap")
    call("hosts", status=409)
    contract.daemon = fleet.round_trip()
    call("import", "main;work 99\n", labels='{service="file",release="1"}')
    for path in ("hosts", "status", "profile", "top", "series", "labels", "releases"):
        call(path)
    assert contract.succeeded == set(contract.operations)


def test_a_daemon_that_only_serves_and_holds_nothing(server):
    contract = Contract(server)
    for path in ("status", "profile", "top", "series", "labels", "releases", "captures"):
        contract.call(path)


def test_a_member_that_the_document_lacks_is_noticed(server):
    contract = Contract(server)
    content = contract.operations["get", "/api/v1/top"]["responses"]["200"]["content"]
    del content["application/json"]["schema"]["properties"]["function_count"]
    with pytest.raises(jsonschema.ValidationError, match="function_count"):
        contract.call("top")


def test_the_manuals_table_of_routes_is_whole(server):
    manual = (ROOT / "docs/api.md").read_text()
    paths = [path for _, path in Contract(server).operations if ".v1." not in path]
    assert [path for path in paths if f"{path}`" not in manual] == []
