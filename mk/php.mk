# The PHP tests on conda-forge's versions, and on Debian 13's. PHPS names builds that are already there.

MICROMAMBA ?= micromamba
PHP_VERSIONS ?= 8.1 8.5
PHPS ?= $(PHP_VERSIONS:%=$(BUILD)/phps/%/bin/php) $(BUILD)/phps/trixie/php

.PHONY: test-php

test-all: test-php

test-php: all $(PHPS)
	PHPS="$(abspath $(PHPS))" $(PYTEST) tests/e2e/test_php.py

$(BUILD)/phps/%/bin/php:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name builds of PHP in PHPS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/phps/$*) -c conda-forge php=$*

$(BUILD)/phps/trixie/php:
	cd tests && /usr/bin/python3 -m harness.debian_php trixie 8.4 $(abspath $(@D))
