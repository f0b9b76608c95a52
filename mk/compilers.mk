# Daemons whose BPF programs come from other clangs, for the tests that catch a compiler's drift.

MICROMAMBA ?= micromamba
CLANG_VERSIONS ?= 14 15 16 17 18 19 20 21 22 23
# For `make test`: the newest from 18 on that is installed, or else 22.
RECENT_CLANG := $(or $(RECENT_CLANG),$(lastword 22 $(sort \
	$(patsubst /usr/bin/clang-%,%,$(wildcard /usr/bin/clang-1[89] /usr/bin/clang-[2-9][0-9])))))

export RECENT_CLANG
test-live test-guest: $(BUILD)/clang-$(RECENT_CLANG)/smolderd

.PHONY: test-compilers
test-all: test-compilers
test-compilers: all $(CLANG_VERSIONS:%=$(BUILD)/clang-%/smolderd)
	CLANG_VERSIONS="$(CLANG_VERSIONS)" $(PYTEST) -n 2 --dist loadgroup tests/guest/every_compiler.py

# A link to the installed clang of that version, or else to one from conda-forge.
$(BUILD)/clang-%/clang:
	$(call step,FIND) if command -v clang-$* >/dev/null; then ln -sf "$$(command -v clang-$*)" $@; \
	elif command -v $(MICROMAMBA) >/dev/null; then \
		$(MICROMAMBA) create -q -y -p $(abspath $(@D))/conda -c conda-forge clang-$* && \
		ln -sf conda/bin/clang-$* $@; \
	else echo "Install clang-$* or micromamba." >&2; exit 1; fi

$(BUILD)/clang-%/sampler.bpf.o: bpf/sampler.bpf.c $(BUILD)/clang-%/clang
	$(call step,BPF) $(call compile_bpf,$(@D)/clang)

$(BUILD)/clang-%/late.bpf.o: bpf/sampler.bpf.c $(BUILD)/clang-%/clang
	$(call step,BPF) $(call compile_bpf,$(@D)/clang)

# Only this file holds the programs, so the rest of the daemon is shared with the usual build.
$(BUILD)/clang-%/bpf_object.o: daemon/collect/bpf_object.c $(BUILD)/clang-%/sampler.bpf.o \
		$(BUILD)/clang-%/late.bpf.o
	$(call step,CC) $(compile) -Wa,-I$(@D)

$(BUILD)/clang-%/smolderd: $(BUILD)/clang-%/bpf_object.o \
		$(addprefix $(BUILD)/release/,daemon/main.o libdaemon.a libsmolder.a)
	$(call step,LINK) $(link_daemon)
