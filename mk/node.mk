# The Node tests on each supported version. NODES names builds that are already there.

MICROMAMBA ?= micromamba
NODE_VERSIONS ?= 18 20 22 24 26
NODES ?= $(NODE_VERSIONS:%=$(BUILD)/nodes/%/bin/node)

.PHONY: test-node

test-node: all $(NODES)
	NODES="$(abspath $(NODES))" $(PYTEST) tests/e2e/test_node.py tests/e2e/test_node_lines.py tests/guest/node_frames.py

$(BUILD)/nodes/%/bin/node:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name builds of Node in NODES." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/nodes/$*) -c conda-forge nodejs=$*

# The tests of source maps compile TypeScript.
test-live test-e2e test-node: node_modules/.package-lock.json
