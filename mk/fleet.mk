# Checks the fleet's SQL on a current ClickHouse engine, which is too large a download for CI.

CHDB_VERSION := 3.4.0
LIBCHDB := $(BUILD)/chdb/node_modules/@chdb/lib-linux-x64-gnu/libchdb.so

$(LIBCHDB):
	npm install --prefix $(BUILD)/chdb --no-audit --no-fund --ignore-scripts chdb@$(CHDB_VERSION)

.PHONY: test-chdb
test-chdb: all $(LIBCHDB)
	SMOLDER_LIBCHDB=$(abspath $(LIBCHDB)) $(PYTEST) tests/e2e/test_fleet_sources.py \
		tests/e2e/test_fleet_queries.py
