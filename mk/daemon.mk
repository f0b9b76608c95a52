# The daemon's embedded API description, and its soak test, which is too long for CI.

$(foreach flavour,release asan fuzz,$(BUILD)/$(flavour)/daemon/serve/openapi.o): daemon/serve/openapi.json

SOAK_MINUTES ?= 30

.PHONY: soak
soak: $(BUILD)/smolderd
	PYTHONPATH=tests /usr/bin/python3 tests/soak/soak.py --minutes $(SOAK_MINUTES)
