# Draws replies with Grafana's own flame graph, whose packages are too large for `make test`.

GRAFANA_MODULES := tests/grafana/node_modules/.package-lock.json

.PHONY: test-grafana

test-all: test-grafana

$(GRAFANA_MODULES): tests/grafana/package.json
	cd tests/grafana && npm install --no-package-lock --no-audit --no-fund --legacy-peer-deps

test-grafana: all $(GRAFANA_MODULES) node_modules/.package-lock.json
	node --test --test-reporter=spec tests/grafana/*.test.js
