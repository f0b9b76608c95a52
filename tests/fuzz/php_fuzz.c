/* The input is a function that BPF sends, then the words of a stack, and all of it a source file.
 * Whatever they are, the names are whole, and tidying only moves and hides frames. */
#include "process_memory.h"
#include "runtimes/php/closures.h"
#include "runtimes/php/file.h"
#include "runtimes/php/php.h"
#include "runtimes/script_names.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MAX_FRAMES 64

static const char *const natives[] = { "execute_ex",   "read",	      "zend_gc_collect_cycles",
				       "compile_file", "fcgi_accept", "php_execute_script" };

static struct stack_frame make_frame(uint8_t byte, uint64_t id, struct runtime_process *process,
				     struct profile *profile)
{
	struct stack_frame frame = { byte & 1 ? WORD_RUNTIME : WORD_NATIVE };
	const char *name = natives[(byte >> 3) % ARRAY_SIZE(natives)];

	if (frame.tag == WORD_RUNTIME) {
		frame.value = script_head(byte & 2 ? id : 0, byte >> 2 & 7);
		php_runtime.name_frame(process, &frame, profile);
		return frame;
	}
	frame.value = name == *natives ? 0 : 1;
	frame.in_runtime_file = byte & 2;
	frame.named = (struct named_offset){ byte & 4 ? NAMING_NAMED : NAMING_STRIPPED,
					     1,
					     { profile_frame_named(profile, name, strlen(name),
								   FRAME_USER) } };
	return frame;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct php_file php = { .serves = true, .description.loop[0].size = 1 };
	struct runtime_file file = { &php_runtime, &php };
	struct runtime_process process = { .file = &file };
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	struct script_function function = {};
	struct stack_frame frames[MAX_FRAMES];
	size_t count = MIN(size, MAX_FRAMES);
	uint32_t last[2] = {};

	memcpy(&function, data + count, MIN(size - count, sizeof(function)));
	function.id = script_id(function.id);
	php_closure_twin(cursor_over(data, size), function.line);
	sharing_join(php_runtime.sharing);
	php_runtime.receive(&process, &function, sizeof(function));
	for (size_t i = 0; i < count; i++) {
		frames[i] = make_frame(data[i], function.id, &process, profile);
		frames[i].file = i + 1;
	}
	php_runtime.tidy_stack(&process, frames, count, profile);

	/* PHP's frames keep their order, and so do the native ones. */
	for (size_t i = 0; i < count; i++) {
		uint32_t *before = &last[frames[i].tag == WORD_RUNTIME];

		if (frames[i].file <= *before)
			abort();
		*before = frames[i].file;
		check_named(profile, &frames[i].named);
	}
	id_cache_unpin();
	php_runtime.forget_process(&process);
	sharing_leave(php_runtime.sharing);
	return 0;
}
