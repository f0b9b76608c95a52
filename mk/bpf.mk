# The BPF programs: one object, embedded in the daemon as a skeleton.

# On Ubuntu, the bpftool in PATH only looks for the tools of the running kernel, which are often not
# to be had. Those of any kernel will do, since nothing here asks the kernel anything.
BPFTOOL := $(or $(BPFTOOL),$(shell PATH="$$PATH:/usr/sbin:/sbin"; \
	for tool in bpftool $$(ls -rv /usr/lib/linux-tools*/bpftool /usr/lib/linux-tools/*/bpftool \
		2>/dev/null); do $$tool version >/dev/null 2>&1 && command -v $$tool && break; done),bpftool)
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

# This file changes only when CLANG names another compiler, and the programs are then rebuilt.
$(BUILD)/bpf/compiler: FORCE
	@mkdir -p $(@D); $(CLANG) --version >$@.new && { cmp -s $@.new $@ || cp $@.new $@; }

# $(call compile_bpf,CLANG)
compile_bpf = $(1) $(BPF_SOURCE_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall \
	$(if $(WERROR),-Werror) -MD -MP -c $< -o $@

$(BUILD)/bpf/sampler.debug.o: bpf/sampler.bpf.c $(BUILD)/bpf/compiler | $(BUILD)/bpf/libbpf.ok
	$(call step,BPF) $(call compile_bpf,$(CLANG))

# Linking keeps the BTF and leaves the DWARF behind.
%/sampler.bpf.o: %/sampler.debug.o
	$(call step,LINK) $(BPFTOOL) gen object $@ $<

write_skeleton = $(BPFTOOL) gen skeleton $< name sampler_bpf >$@

$(BUILD)/generated/sampler.skel.h: $(BUILD)/bpf/sampler.bpf.o
	$(call step,SKELETON) $(write_skeleton)
