# The Ruby tests on each supported version. RUBIES names interpreters that are already there.

MICROMAMBA ?= micromamba
RUBY_VERSIONS ?= 3.2 3.3 3.4 4.0
RUBIES ?= $(RUBY_VERSIONS:%=$(BUILD)/rubies/%/bin/ruby)

.PHONY: test-ruby

test-ruby: all $(RUBIES)
	RUBIES="$(abspath $(RUBIES))" $(PYTEST) tests/e2e/test_ruby.py

$(BUILD)/rubies/%/bin/ruby:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name interpreters in RUBIES." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/rubies/$*) -c conda-forge ruby=$*
