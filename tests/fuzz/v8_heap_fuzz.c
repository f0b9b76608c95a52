/* Names a function, and what is inlined in it, from a heap that is the input. */
#include "process_memory.h"
#include "runtimes/id_cache.h"
#include "runtimes/v8/names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Small offsets and types, so that a short input can hold every kind of object. */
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
		       .code_type = 68,
		       .stream_type = 69,
		       .stream_start = 16,
		       .wrapper_type = 70,
		       .wrapper_shared = 8,
		       .inlined_literals = 1,
		       .inlined_positions = 2,
		       .inlined_into = 3 },
	.version = { .scope_flags = 12, .code_deoptimization = 8, .code_positions = 16 },
	.tested = true,
};

/* BPF gives a sighting whose id and code agree with the heap. */
static struct v8_sighting sight(const struct runtime_process *process, struct cursor *input)
{
	struct v8_heap heap = { process, .file = process->file->data };
	struct v8_sighting sighting = { .shared = cursor_u8(input), .site = 1 };

	sighting.address = KIB(64) + cursor_u8(input);
	sighting.is_return = cursor_u8(input) & 1;
	process_memory = *input;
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
	struct named_offset named = { .frames = {
					      profile_frame_named(profile, "?", 1, FRAME_JIT) } };
	uint8_t variant = cursor_u8(&input);

	v8.version.scope_position = variant & 32;
	v8.version.stream_code = variant & 8;
	v8.version.position_flags = 1 + (variant & 1);

	struct v8_sighting sighting = sight(&process, &input);

	v8_name_is_in_source(&process, &sighting);
	v8_names_add(&names, &(struct v8_shares){}, &process, &sighting);
	v8_names_use(&names, &process.homes, sighting.function, sighting.site, profile, &named);
	check_named(profile, &named);
	id_cache_unpin();
	v8_names_free(&names);
	script_homes_free(&process.homes);
	return 0;
}
