# The image and the chart under real runtimes. KUBERNETES names a conda environment that is there.

MICROMAMBA ?= micromamba
KUBERNETES ?= $(BUILD)/kubernetes
MUSL_PYTHON ?= $(BUILD)/musl/python
MUSL_NODE ?= $(BUILD)/musl/node
ON_MUSL = $(MUSL_PYTHON)/bin/python3 $(MUSL_NODE)/bin/node

.PHONY: test-kubernetes test-podman test-musl

test-all: test-kubernetes test-podman test-musl

test-kubernetes: image $(KUBERNETES)/bin/kubelet
	KUBERNETES=$(abspath $(KUBERNETES)) $(PYTEST) tests/e2e/chart.py tests/guest/kubernetes.py

$(KUBERNETES)/bin/kubelet:
	@command -v $(MICROMAMBA) >/dev/null || { echo "Install micromamba." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(KUBERNETES)) -c conda-forge etcd kubernetes-helm \
		kubernetes-client kubernetes-node kubernetes-server

test-podman: image $(ON_MUSL)
	MUSL_PYTHON=$(abspath $(MUSL_PYTHON)) MUSL_NODE=$(abspath $(MUSL_NODE)) \
		$(PYTEST) tests/guest/podman.py

# Left out: tests that alter a copy of the runtime's executable, since these runtimes are in
# libraries; perf's trampolines, which CPython lacks on musl; and coverage, under which this Node's
# libstdc++ crashes with no profiler near it.
NOT_ON_MUSL := a_later_release_is_read or a_layout_that_is_not or trampolines or under_coverage

test-musl: all $(ON_MUSL) node_modules/.package-lock.json
	PYTHONS=$(abspath $(MUSL_PYTHON))/bin/python3 NODES=$(abspath $(MUSL_NODE))/bin/node \
		$(PYTEST) tests/e2e/test_python.py tests/e2e/test_node.py -k 'not ($(NOT_ON_MUSL))'

$(BUILD)/musl/python/bin/python3:
	cd tests && /usr/bin/python3 -m harness.musl python $(abspath $(BUILD)/musl/python)

$(BUILD)/musl/node/bin/node: $(BUILD)/nodes/22/bin/node
	cd tests && /usr/bin/python3 -m harness.musl node $(abspath $(BUILD)/musl/node $<)
