/* Names the functions of a small Ruby process, whose heap the input has damaged. */
#include "base/text.h"
#include "runtimes/ruby/file.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/sharing.h"
#include "sound_heap.h"

#define FROZEN_STRING 0x2805

static uint64_t string(const char *text)
{
	return PUT(FROZEN_STRING, 0, strlen(text), heap_text(text));
}

static uint64_t array(uint64_t count, uint64_t items)
{
	return PUT(7, 0, count, 0, items);
}

/* Laid out for every release at once. */
static uint64_t class(const char *name)
{
	uint64_t path = string(name), table = PUT([5] = 1, PUT(0, 0, path));

	return PUT(2, 0, 0, PUT(0, table), PUT(path), [19] = path);
}

static struct ruby_function block_in_method(const struct ruby_release *release)
{
	uint64_t name = string("total"), label = string("block in total");
	uint64_t path = array(2, PUT(string("cart.rb"), string("/srv/cart.rb")));
	uint64_t *method = (uint64_t *)PUT(1, [8] = path, name, name, 3, [24] = 0);
	uint64_t *block = (uint64_t *)PUT(2, [8] = path, name, label, 5, [24] = 0);
	uint64_t iseq = PUT([2] = (uintptr_t)block);

	method[release->body_catches / 8] = PUT(9ULL << 32 | 1, iseq << 32, iseq >> 32);
	block[release->body_catches / 8 + 1] = PUT([2] = (uintptr_t)method);
	return (struct ruby_function){ 8,   (uintptr_t)block, label, path, 5, class("Cart"),
				       '+', PUT(0),	      0 };
}

static const char *name(struct runtime_process *process, const struct ruby_function *function,
			struct profile *profile)
{
	struct stack_frame frames[] = {
		{ WORD_RUNTIME, .value = script_head(function->id | RUBY_ENDS_RUN, 7) },
		{ WORD_NATIVE, .in_runtime_file = true, .is_root = true },
	};

	ruby_runtime.receive(process, function, sizeof(*function));
	ruby_runtime.name_frame(process, &frames[0], profile);
	check_named(profile, &frames[0].named);
	ruby_runtime.tidy_stack(process, frames, ARRAY_SIZE(frames), profile);
	return frames[0].named.count ? profile->frames.items[frames[0].named.frames[0]].name : "";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = { 301, 302, 303, 304, 400 };
	struct cursor input = cursor_over(data, size);
	struct ruby_file ruby = { .release = *ruby_find_release(versions[cursor_u8(&input) % 5]) };
	struct runtime_file file = { .data = &ruby };
	struct runtime_process process = { .file = &file };
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);

	heap_clear();
	ruby.data.size = 32;
	ruby.data.start =
		PUT(0, 2000, USER_PAGE, array(1, PUT(array(100, PUT(['+' * 2] = string("+"))))));

	struct ruby_function block = block_in_method(&ruby.release);
	struct ruby_function in_c = { 10, .owner = class("Integer"), '+' };

	heap_damage(input);
	sharing_join(ruby_runtime.sharing);

	bool is_right =
		text_equal(name(&process, &block, profile), "block in Cart#total (cart.rb)");

	is_right &= text_equal(name(&process, &in_c, profile), "Integer#+ (<cfunc>)");
	if (size <= 1 && !is_right) /* nothing was damaged */
		abort();
	id_cache_unpin();
	sharing_leave(ruby_runtime.sharing);
	ruby_runtime.forget_process(&process);
	script_homes_free(&process.homes);
	return 0;
}
