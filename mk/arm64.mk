# The tests of arm64, which run on any machine: in an emulator, and for unwind tables on the host.

ARM64_PACKAGES := python3 nodejs default-jre-headless xz-utils sqlite3 openssl bash \
	ruby php-cli perl erlang-base
ARM64_GO := $(BUILD)/gos/1.26/bin/go
# The last of these stops the daemon.
ARM64_TESTS := runtimes.py late_runtimes.py kinds.py test_core.py

.PHONY: test-arm64 test-arm64-short arm64-build arm64-quick-build

test: test-arm64-short

test-all: test-arm64

arm64-build:
	$(MAKE) ARCH=arm64 BUILD=$(BUILD)/arm64

# Without optimisation it takes half as long to build, and what is slow to emulate is the kernel.
arm64-quick-build:
	$(MAKE) ARCH=arm64 BUILD=$(BUILD)/arm64-quick CFLAGS="-O0 -Wno-maybe-uninitialized" \
		$(BUILD)/arm64-quick/smolderd

test-arm64-short: all arm64-quick-build
	ARM64_BUILD=$(BUILD)/arm64-quick $(PYTEST) tests/arm64/test_core.py

# $(call test_arm64,KERNEL,FILES)
test_arm64 = GO=$(abspath $(ARM64_GO)) ARM64_KERNEL=$(1) ARM64_SUITE=trixie ARM64_PACKAGES="$(ARM64_PACKAGES)" \
	$(PYTEST) -rP $(addprefix tests/arm64/,$(2))

test-arm64: all arm64-build $(ARM64_GO)
	$(call test_arm64,6.1,$(ARM64_TESTS))
	$(call test_arm64,6.12,$(ARM64_TESTS))
	$(call test_arm64,6.12-16k,kinds.py test_core.py)

# These are all that building a table has of a machine, so they link beside this machine's library.
ifneq ($(ARCH),arm64)
ARM64_SYSROOT := build/arm64/sysroot
ARM64_TABLE_SOURCES := tests/unit/unwind_table_test.c daemon/binary/cfi.c daemon/binary/rule_rows.c \
	daemon/unwind/infer.c daemon/unwind/table_build.c \
	$(addprefix arch/arm64/,elf.c instruction.c runtimes/go_code.c)

$(ARM64_SYSROOT):
	PYTHONPATH=tests /usr/bin/python3 -m harness.sysroot arm64 $@

arm64-quick-build: | $(ARM64_SYSROOT)

$(BUILD)/asan-arm64/%.o: %.c | $$(GENERATED)
	$(call step,CC) $(CC) $(SOURCE_FLAGS) -UARCH -DARCH=arm64 -DLIBRARY_ROOT='"$(ARM64_SYSROOT)"' \
		-O1 -g1 $(SANITIZE) -MD -MP -c $< -o $@

$(BUILD)/unit/arm64_table_test: $(call objects,asan-arm64,$(ARM64_TABLE_SOURCES)) \
		$(addprefix $(BUILD)/asan/,libdaemon.a libsmolder.a) | $(ARM64_SYSROOT)
	$(call step,LINK) $(CC) $(SANITIZE) $(LINK_FLAGS) $^ $(DAEMON_LIBS) -lcmocka -o $@

test-unit: $(BUILD)/unit/arm64_table_test.run
endif

$(BUILD)/tidy/arch/arm64/%.ok: TIDY_FLAGS = $(SOURCE_FLAGS) -UARCH -DARCH=arm64
