# The Go tests with each release of Go. GOS names `go` commands that are already there.

MICROMAMBA ?= micromamba
GO_VERSIONS ?= 1.19 1.20 1.21 1.22 1.23 1.24 1.25 1.26
GOS ?= $(GO_VERSIONS:%=$(BUILD)/gos/%/bin/go)

.PHONY: test-go
test-all: test-go

test-go: all $(GOS)
	GOS="$(abspath $(GOS))" $(PYTEST) tests/e2e/test_go.py tests/e2e/test_goroutines.py \
		tests/e2e/test_sample_labels.py

$(BUILD)/gos/%/bin/go:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name go commands in GOS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/gos/$*) -c conda-forge go-nocgo=$*
