/* Names a function, and what is inlined in it, from a small heap that the input corrupts. */
#include "process_memory.h"
#include "runtimes/id_cache.h"
#include "runtimes/v8/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Small offsets and types, so that a small heap can hold every kind of object. */
static const struct v8_file layout = {
	.description.layout = { .map_type = 8,
				.shared_script = 16,
				.shared_number = 24,
				.script_id = 32,
				.first_non_string = 64,
				.shared_type = 64,
				.script_type = 65,
				.debug_info_type = 66 },
	.constants = { .shared_scope = 32,
		       .scope_type = 67,
		       .scope_first_variable = 3,
		       .scope_locals = 2,
		       .uncompiled_name = 8,
		       .uncompiled_position = 16,
		       .script_source = 8,
		       .script_name = 24,
		       .string_length = 12,
		       .string_characters = 16,
		       .string_resource = 16,
		       .string_first = 16,
		       .string_second = 24,
		       .string_actual = 16,
		       .string_offset = 24,
		       .array_length = 8,
		       .array_data = 16,
		       .bytecode_type = 71,
		       .bytecode_data = 32,
		       .interpreter_data_type = 72,
		       .code_size = 32,
		       .code_type = 68,
		       .stream_type = 69,
		       .stream_start = 32,
		       .wrapper_type = 70,
		       .wrapper_shared = 8,
		       .inlined_literals = 1,
		       .inlined_positions = 2,
		       .inlined_into = 3 },
	.version = { .scope_flags = 12,
		     .code_deoptimization = 8,
		     .code_positions = 16,
		     .bytecode_positions = 16 },
	.tested = true,
};

enum object {
	MAPS,
	SHARED,
	SCRIPT,
	SCOPE,
	NAME,
	SOURCE,
	CODE,
	DATA,
	LITERALS,
	INLININGS,
	POSITIONS
};

#define HEAP_AT		(1ULL << 24)
#define OBJECT_WORDS	8
#define POINTER(object) (HEAP_AT + sizeof(uint64_t) * OBJECT_WORDS * (object) + V8_OBJECT_TAG)
#define MAP(slot)	(POINTER(MAPS) + sizeof(uint64_t) * ((slot)-1))
#define INTEGER(value)	((uint64_t)(value) << 32)

static uint64_t heap_words[16][OBJECT_WORDS];

/* The method A.total, compiled, with itself inlined. */
static void lay_out_heap(void)
{
	static const char source[] = "class A { total(x) { return y => `${x}`; } }";
	const uint64_t sound[ARRAY_SIZE(heap_words)][OBJECT_WORDS] = {
		[MAPS] = { 0, 64, 65, 67, 8, 69, 1, 70 },
		[SHARED] = { MAP(1), POINTER(SCRIPT), POINTER(SCRIPT), 2, POINTER(SCOPE) },
		[SCRIPT] = { MAP(2), POINTER(SOURCE), 0, POINTER(NAME), INTEGER(1) },
		[SCOPE] = { MAP(3), INTEGER(1 << 12), 0, 0, POINTER(NAME), 0, INTEGER(15) },
		[NAME] = { MAP(4), INTEGER(5) },
		[SOURCE] = { MAP(4), INTEGER(strlen(source)) },
		[CODE] = { MAP(5), POINTER(DATA), POINTER(POSITIONS), POINTER(CODE) },
		[DATA] = { 0, INTEGER(4), INTEGER(1), POINTER(LITERALS), POINTER(INLININGS),
			   POINTER(SHARED) },
		[LITERALS] = { 0, INTEGER(1), POINTER(SHARED) },
		[INLININGS] = { 0, INTEGER(16) },
		[POSITIONS] = { 0, INTEGER(6), 0x108080808000 },
	};

	memcpy(heap_words, sound, sizeof(sound));
	memcpy(&heap_words[NAME][2], "total", sizeof("total"));
	memcpy(&heap_words[SOURCE][2], source, sizeof(source));
}

/* The input is pairs of a place and a byte. BPF's sighting agrees with the heap as they leave it.
 */
static struct v8_sighting sight(const struct runtime_process *process, struct cursor *input)
{
	struct v8_heap heap = { process, .file = process->file->data };
	struct v8_sighting sighting = { .shared = POINTER(SHARED),
					.site = V8_SITE_BIT,
					.address = POINTER(CODE) + 40 };

	lay_out_heap();
	while (cursor_left(input)) {
		size_t place = cursor_u16(input) % sizeof(heap_words);

		((uint8_t *)heap_words)[place] = cursor_u8(input);
	}
	process_memory = cursor_over(heap_words, sizeof(heap_words));
	sighting.function = v8_function(&heap, sighting.shared).id;
	v8_read(&heap, sighting.address - sizeof(*sighting.code), sighting.code,
		sizeof(sighting.code));
	return sighting;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	struct cursor input = cursor_over(data, size);
	struct v8_file v8 = layout;
	struct runtime_file file = { .data = &v8 };
	struct runtime_process process = { .file = &file };
	struct v8_names names = V8_NAMES_EMPTY;
	struct named_offset named = { .naming = NAMING_NO_JIT_MAP,
				      .frames = {
					      profile_frame_named(profile, "?", 1, FRAME_JIT) } };
	uint8_t variant = cursor_u8(&input);

	v8.version.scope_position = variant & 32;
	v8.version.stream_code = variant & 2 ? 24 : 0;
	v8.version.maglev_has_exits_only = variant & 4;
	memset(v8.bytecode_sizes, variant >> 6, sizeof(v8.bytecode_sizes));
	v8.version.position_flags = 1 + (variant & 1);

	struct v8_sighting sighting = sight(&process, &input);

	v8_name_is_in_source(&process, &sighting);
	process.data = &(struct v8_shares){ .names = &names };
	v8_names_add(&process, &sighting);
	v8_names_use(&names, &process, sighting.function, size, profile, &(struct named_offset){});
	v8_names_use(&names, &process, sighting.function, sighting.site, profile, &named);
	check_named(profile, &named);
	if (size == 0 && (named.naming != NAMING_NAMED || named.count != 2))
		abort(); /* the sound heap has gone out of date */
	id_cache_unpin();
	id_cache_free(&names.functions);
	id_cache_free(&names.sites);
	script_homes_free(&process.homes);
	return 0;
}
