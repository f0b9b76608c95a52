# The JVM tests on each supported version. JDKS names the homes of JDKs that are already there.

MICROMAMBA ?= micromamba
JDK_VERSIONS ?= 11 17 21 25
DEBIAN_JDK_VERSIONS ?= 26 27
JDKS ?= $(JDK_VERSIONS:%=$(BUILD)/jdks/%/lib/jvm) $(DEBIAN_JDK_VERSIONS:%=$(BUILD)/jdks/sid-%/home)

JNI_HEADERS = $(abspath $(dir $(realpath $(shell command -v javac)))../include)
$(BUILD)/tidy/tests/workloads/java/%.ok: TIDY_FLAGS += -isystem $(JNI_HEADERS) \
	-isystem $(JNI_HEADERS)/linux

.PHONY: test-jvm

OLD_JDKS ?= $(BUILD)/jdks/8

test-jvm: all $(JDKS) $(OLD_JDKS)
	JDKS="$(abspath $(JDKS))" OLD_JDKS="$(abspath $(OLD_JDKS))" $(PYTEST) \
		tests/e2e/test_jvm.py tests/e2e/test_virtual_threads.py tests/e2e/test_jvm_lines.py \
		tests/e2e/test_jfr.py

$(BUILD)/jdks/%/lib/jvm:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name JDKs in JDKS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/jdks/$*) -c conda-forge --no-deps openjdk=$*

$(BUILD)/jdks/sid-%/home:
	PYTHONPATH=tests /usr/bin/python3 -m harness.debian_jdk $* $(abspath $(@D))

# This one has no lib/jvm. Only its recordings are read.
$(BUILD)/jdks/8:
	$(MICROMAMBA) create -q -y -p $(abspath $@) -c conda-forge --no-deps openjdk=8
