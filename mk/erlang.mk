# The Erlang tests on the releases after the distribution's. ERLS names builds that are already there.

MICROMAMBA ?= micromamba
ERLANG_VERSIONS ?= 26 27 28 29
ERLS ?= $(ERLANG_VERSIONS:%=$(BUILD)/erlangs/%/bin/erl)

.PHONY: test-erlang

test-all: test-erlang

test-erlang: all $(ERLS)
	ERLS="$(abspath $(ERLS))" $(PYTEST) tests/e2e/test_erlang.py

$(BUILD)/erlangs/%/bin/erl:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name builds of Erlang in ERLS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/erlangs/$*) -c conda-forge erlang=$*
