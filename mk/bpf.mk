# The BPF programs: two objects, which the daemon embeds. The second has the late runtimes too.
# Building them takes only clang and libbpf's headers, and nothing of the running kernel's.

# The BPF target does not search the folder that holds the host's <asm/types.h>.
BPF_SOURCE_FLAGS := -target bpf -mcpu=v3 -std=gnu11 -DARCH=$(ARCH) -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	$(if $(IS_CROSS),--sysroot=$(SYSROOT)) -idirafter $(SYSROOT)/usr/include/$(TRIPLE) \
	$(shell $(PKG_CONFIG) --cflags libbpf 2>/dev/null)

$(BUILD)/tidy/bpf/%.ok: TIDY_FLAGS = $(BPF_SOURCE_FLAGS) -DLATE_RUNTIMES

GENERATED += $(BUILD)/bpf/libbpf.ok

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
	@mkdir -p $(@D); version=$$($(CLANG) --version) && \
		{ [ "$$version" = "$$(cat $@ 2>/dev/null)" ] || echo "$$version" >$@; }

# $(call compile_bpf,CLANG)
compile_bpf = $(1) $(BPF_SOURCE_FLAGS) -O2 -g -fdebug-prefix-map=$(CURDIR)=. -Wall \
	$(if $(WERROR),-Werror) $(if $(filter %/late.bpf.o,$@),-DLATE_RUNTIMES) -MD -MP -c $< -o $@

BPF_OBJECTS := $(BUILD)/bpf/sampler.bpf.o $(BUILD)/bpf/late.bpf.o

$(BPF_OBJECTS): bpf/sampler.bpf.c $(BUILD)/bpf/compiler | $(BUILD)/bpf/libbpf.ok
	$(call step,BPF) $(call compile_bpf,$(CLANG))

# The assembler reads the objects from the folder named here.
EMBEDDING := $(foreach flavour,release asan fuzz,$(BUILD)/$(flavour)/daemon/collect/bpf_object.o)
$(EMBEDDING): $(BPF_OBJECTS)
$(EMBEDDING): private SOURCE_FLAGS += -Wa,-I$(BUILD)/bpf
