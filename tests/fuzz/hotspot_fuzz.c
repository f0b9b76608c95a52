/* Describes a HotSpot whose offsets and memory are the input, and names one frame in it. */
#include <stdio.h>

#include "process_memory.h"
#include "runtimes/hotspot/describe.h"
#include "runtimes/hotspot/method.h"
#include "runtimes/hotspot/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct published_row {
	const char *type, *member;
	uint64_t is_static, value;
};

/* The VM's tables, whose names a fuzzer would never guess. */
static struct {
	uint64_t exported[HOTSPOT_EXPORT_COUNT];
	struct published_row members[VM_FACT_COUNT + 1], types[VM_FACT_COUNT + 1];
	char names[VM_FACT_COUNT][128];
} tables;

static struct hotspot_exports publish(struct cursor *input)
{
	const uint64_t stride = sizeof(struct published_row);
	const uint64_t value = offsetof(struct published_row, value);
	const uint64_t exported[HOTSPOT_EXPORT_COUNT] = {
		(uintptr_t)tables.members,
		stride,
		0,
		offsetof(struct published_row, member),
		offsetof(struct published_row, is_static),
		value,
		value,
		(uintptr_t)tables.types,
		stride,
		0,
		value,
	};
	struct published_row *member = tables.members, *type = tables.types;
	struct hotspot_exports exports;

	memset(&tables, 0, sizeof(tables));
	for (size_t i = 0; i < HOTSPOT_EXPORT_COUNT; i++) {
		tables.exported[i] = exported[i];
		exports.addresses[i] = (uintptr_t)&tables.exported[i];
	}
	for (size_t fact = 0; fact < VM_FACT_COUNT; fact++) {
		char *name = tables.names[fact], *colon;
		uint8_t offset = cursor_u8(input);

		snprintf(name, sizeof(tables.names[fact]), "%s", hotspot_fact_name(fact));
		colon = strrchr(name, ':');
		if (colon)
			colon[-1] = '\0';
		/* A large number stands for a fact that this version lacks. */
		if (offset < 0xc0)
			*(colon ? member++ : type++) =
				(struct published_row){ name, colon ? colon + 1 : NULL,
							hotspot_fact_is_static(fact), offset };
	}
	laid_out = cursor_over(&tables, sizeof(tables));
	return exports;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	struct id_cache names = HOTSPOT_NAMES_EMPTY;
	AUTO(hotspot_method) struct hotspot_method method = {};
	struct cursor input = cursor_over(data, size);
	struct hotspot_frame frame = { .head = cursor_u64(&input) & RUNTIME_HEAD_MASK };
	struct hotspot_exports exports = publish(&input);
	struct runtime_process process = {};
	struct hotspot_process jvm = { .vm.process = &process };
	struct named_offset named = {};
	struct error err = {};

	process_memory = input;
	/* Few inputs hold a whole interpreter, so naming goes on from any layout that passed. */
	if (hotspot_describe(&jvm.vm, &exports, &err) < 0) {
		if (jvm.vm.facts[VM_SIZEOF_PC] < sizeof(uint32_t))
			return 0;
		jvm.vm.description = (struct hotspot_description){
			.layout = jvm.vm.description.layout,
			.heaps = { { .start = 0,
				     .size = 1ULL << 32,
				     .map = 0,
				     .segment_bits = 4 } },
		};
	}
	jvm.vm.failed = false;
	frame.mark = hotspot_name_method(&jvm.vm, frame.head & HOTSPOT_VALUE_MASK, &method) |
		     (size & HOTSPOT_PLACE_MASK);
	hotspot_names_learn(&names, &jvm, frame);
	hotspot_names_name(&names, &jvm, frame, profile, &named);
	check_named(profile, &named);
	id_cache_unpin();
	id_cache_free(&names);
	return 0;
}
