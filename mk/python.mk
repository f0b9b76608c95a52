# The Python tests on each supported version. PYTHONS names interpreters that are already there.

MICROMAMBA ?= micromamba
PYTHON_VERSIONS ?= 3.9 3.10 3.11 3.12 3.13 3.14 3.15 3.13t 3.14t
PYTHONS ?= $(PYTHON_VERSIONS:%=$(BUILD)/pythons/%/bin/python)

PYTHON_HEADERS = $(shell /usr/bin/python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
$(BUILD)/tidy/tests/workloads/python_%.ok: TIDY_FLAGS += \
	$(foreach folder,$(PYTHON_HEADERS) $(PYTHON_HEADERS)/internal,-isystem $(folder))

.PHONY: test-python

test-python: all $(PYTHONS)
	PYTHONS="$(abspath $(PYTHONS))" $(PYTEST) tests/e2e/test_python.py tests/e2e/test_asyncio.py tests/e2e/test_python_lines.py \
		tests/e2e/beside_py_spy.py

$(BUILD)/pythons/%/bin/python:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name interpreters in PYTHONS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/pythons/$*) -c conda-forge \
		python$(if $(filter %t,$*),-freethreading)=$(*:t=)
