# The Perl tests on later versions, from Debian and conda-forge. PERLS names interpreters that are
# already there.

MICROMAMBA ?= micromamba
PERL_SUITES ?= trixie sid
PERLS ?= $(PERL_SUITES:%=$(BUILD)/perls/%/perl) $(BUILD)/perls/5.44/bin/perl

$(BUILD)/tidy/tests/workloads/perl_layout.c.ok: TIDY_FLAGS += \
	-isystem $(shell perl -MConfig -e 'print $$Config{archlibexp}')/CORE

.PHONY: test-perl

test-all: test-perl

test-perl: all $(PERLS)
	PERLS="$(abspath $(PERLS))" $(PYTEST) tests/e2e/test_perl.py

$(BUILD)/perls/%/bin/perl:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name interpreters in PERLS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/perls/$*) -c conda-forge perl=$*

$(PERL_SUITES:%=$(BUILD)/perls/%/perl): $(BUILD)/perls/%/perl:
	PYTHONPATH=tests /usr/bin/python3 -m harness.debian_perl $* $(abspath $(@D))
