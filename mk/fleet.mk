# The fleet's tests that are too long for CI.

# Checks the fleet's SQL on a current ClickHouse engine.
CHDB_VERSION := 3.4.0
LIBCHDB := $(BUILD)/chdb/node_modules/@chdb/lib-linux-x64-gnu/libchdb.so

$(LIBCHDB):
	npm install --prefix $(BUILD)/chdb --no-audit --no-fund --ignore-scripts chdb@$(CHDB_VERSION)

.PHONY: test-chdb test-fleet-rollout
test-all: test-fleet-rollout

test-chdb: all $(LIBCHDB)
	SMOLDER_LIBCHDB=$(abspath $(LIBCHDB)) $(PYTEST) \
		$(patsubst %,tests/e2e/test_fleet_%.py,sources imports queries kinds hosts expiry formats)

# Upgrades a fleet from the release that wrote tables of format 1. Its build needs bpftool.
RELEASED_COMMIT := 58e017c
RELEASED_SMOLDERD ?= $(BUILD)/released/build/smolderd

$(BUILD)/released/build/smolderd:
	mkdir -p $(BUILD)/released
	git archive $(RELEASED_COMMIT) | tar -x -C $(BUILD)/released
	$(MAKE) -C $(BUILD)/released BUILD=build

test-fleet-rollout: all $(RELEASED_SMOLDERD)
	RELEASED_SMOLDERD=$(abspath $(RELEASED_SMOLDERD)) $(PYTEST) tests/upgrade/test_fleet_rollout.py
