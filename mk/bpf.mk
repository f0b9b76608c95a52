# The BPF programs: one object, embedded in the daemon as a skeleton.

BPFTOOL ?= $(or $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool),bpftool)
# The BPF target does not search the folder that holds the host's <asm/types.h>.
BPF_SOURCE_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -D__TARGET_ARCH_x86 -I. \
	-idirafter /usr/include/$(shell $(CC) -print-multiarch 2>/dev/null) \
	$(shell $(PKG_CONFIG) --cflags libbpf 2>/dev/null)

GENERATED += $(BUILD)/generated/sampler.skel.h

$(BUILD)/tidy/bpf/%.ok: TIDY_FLAGS = $(BPF_SOURCE_FLAGS)

$(BUILD)/bpf/libbpf.ok:
	@$(PKG_CONFIG) --atleast-version=1.1 libbpf || { \
		echo "Smolder needs libbpf 1.1 or later, and this system has" \
			"$$($(PKG_CONFIG) --modversion libbpf 2>/dev/null || echo none)."; \
		echo "Debian 12 and Ubuntu 24.04 have it as libbpf-dev. Elsewhere, build libbpf and" \
			"point PKG_CONFIG_PATH at it."; \
		exit 1; } >&2
	@mkdir -p $(@D); touch $@

$(BUILD)/bpf/%.debug.o: bpf/%.bpf.c | $(BUILD)/bpf/libbpf.ok
	$(call step,BPF) $(CLANG) $(BPF_SOURCE_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall \
		$(if $(WERROR),-Werror) -MD -MP -c $< -o $@

# Linking keeps the BTF and leaves the DWARF behind.
$(BUILD)/bpf/%.bpf.o: $(BUILD)/bpf/%.debug.o
	$(call step,LINK) $(BPFTOOL) gen object $@ $<

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(call step,SKELETON) $(BPFTOOL) gen skeleton $< name $*_bpf >$@
