# Unit tests (cmocka, under ASan and UBSan), fuzzers, benchmark drivers, and the pytest suites.

PYTEST ?= /usr/bin/python3 -m pytest
# These tests mostly wait for buckets. A file's tests share fixtures, so they stay together.
SIDE_BY_SIDE ?= -n 3 --dist loadfile --durations 10
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS ?= 30
FUZZ_CFLAGS ?= -O1 -g

UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))
UNIT_SUPPORT := $(filter-out %_test.c,$(wildcard tests/unit/*.c))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/*_fuzz.c))
BENCH_DRIVERS := $(patsubst tests/bench/%.c,$(BUILD)/bench/%,$(wildcard tests/bench/*_bench.c))
BENCH_SUPPORT := $(filter-out %_bench.c,$(wildcard tests/bench/*.c))

.PHONY: test test-all test-unit test-live test-e2e test-guest test-many-cpus test-floods fuzzers fuzz bench bench-drivers

test: test-live test-browser test-unit

# What is too long for CI. Other fragments add to it.
test-all: test test-guest test-many-cpus test-floods test-python test-ruby test-node test-jvm test-chdb

test-unit: $(UNIT_TESTS:%=%.run)

$(BUILD)/unit/%.run: $(BUILD)/unit/%
	@$< >$<.log 2>&1; status=$$?; cat $<.log; exit $$status

# The guests take longest, so they start first. 6.12 only samples here; test-guest has the rest.
test-live: all
	$(PYTEST) $(SIDE_BY_SIDE) -k 'not (6.12 and (TestFentry or TestSysExit))' tests/guest tests/e2e

test-e2e test-guest: test-%: all
	$(PYTEST) $(SIDE_BY_SIDE) tests/$*

test-many-cpus: all
	$(PYTEST) tests/guest/many_cpus.py

test-floods: all
	$(PYTEST) tests/e2e/floods.py

$(BUILD)/asan/%.o: %.c | $$(GENERATED)
	$(call step,CC) $(CC) $(SOURCE_FLAGS) -O1 -g1 $(SANITIZE) -MD -MP -c $< -o $@

$(BUILD)/asan/libsupport.a: $(call objects,asan,$(UNIT_SUPPORT))
	$(call step,AR) rm -f $@; $(AR) rcsT $@ $^

$(BUILD)/unit/%_test: $(addprefix $(BUILD)/asan/,tests/unit/%_test.o libsupport.a libdaemon.a libsmolder.a)
	$(call step,LINK) $(CC) $(SANITIZE) $(LINK_FLAGS) $^ $(DAEMON_LIBS) -lcmocka -o $@

fuzzers: $(FUZZERS)

fuzz: $(FUZZERS)
	@set -e; for fuzzer in $^; do \
		mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$$fuzzer. $$fuzzer.corpus; \
	done

$(BUILD)/fuzz/%.o: %.c | $$(GENERATED)
	$(call step,CC) $(CLANG) $(SOURCE_FLAGS) $(FUZZ_CFLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link \
		-MD -MP -c $< -o $@

$(BUILD)/fuzzers/%: $(addprefix $(BUILD)/fuzz/,tests/fuzz/%.o libdaemon.a libsmolder.a)
	$(call step,LINK) $(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(DAEMON_LIBS) -o $@

bench-drivers: $(BENCH_DRIVERS)

$(BUILD)/release/libbench.a: $(call objects,release,$(BENCH_SUPPORT))
	$(call step,AR) rm -f $@; $(AR) rcsT $@ $^

$(BUILD)/bench/%_bench: $(addprefix $(BUILD)/release/,tests/bench/%_bench.o libbench.a libdaemon.a libsmolder.a)
	$(call step,LINK) $(CC) $(CFLAGS) $(LINK_FLAGS) $^ $(DAEMON_LIBS) -o $@

# Each benchmark runs beside its peer, and prints its table as Markdown. BENCH names some of them.
bench: all bench-drivers
	/usr/bin/python3 tests/bench/run.py $(BENCH)
