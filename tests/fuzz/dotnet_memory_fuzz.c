/* Names frames in a model of a .NET process. The input is a release, and then changes to the model,
 * each an offset and a byte. It is also all other memory. */
#include "../unit/dotnet_model.h"
#include "process_memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With room for the reader's window beyond its end. */
static struct {
	struct dotnet_model model;
	uint8_t beyond[WINDOW_SIZE];
} world;

static void name(struct runtime_process *process, struct dotnet_code code, uint32_t offset)
{
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	__u64 extra = code.mark << 32 | offset;
	struct stack_frame frame = { WORD_RUNTIME, .value = code.head, &extra, .extra_count = 1 };

	dotnet_names_learn(process, code);
	dotnet_names_name(process, &frame, profile);
	check_named(profile, &frame.named);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	struct id_cache names = DOTNET_NAMES_EMPTY;
	struct dotnet_process clr = { &names, .major = 8 + cursor_u8(&input) % 3 };
	struct runtime_process process = { .data = &clr };

	model_make(&world.model);
	laid_out = cursor_over(&world, sizeof(world));
	process_memory = input;
	while (cursor_left(&input)) {
		uint16_t offset = cursor_u16(&input);

		((uint8_t *)&world)[offset % sizeof(world.model)] = cursor_u8(&input);
	}
	name(&process, model_compiled(&world.model), size);
	name(&process, model_precompiled(&world.model, 0x1000 + size % 128), size);
	id_cache_unpin();
	id_cache_free(&names);
	return 0;
}
