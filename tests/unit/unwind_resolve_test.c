/* Words to frames, with a made-up runtime whose frame is a head and the two letters of its name. */
#include "test.h"

#include "naming/resolve.h"

#define IMAGE	    77
#define INTERPRETER 1
#define LIBRARY	    2

static void name_frame(UNUSED struct runtime_process *process, struct stack_frame *frame,
		       struct profile *profile)
{
	if (frame->extra_count != 2)
		return;

	char name[] = { frame->value, frame->extra[0], frame->extra[1] };

	frame->named.naming = NAMING_NAMED;
	frame->named.frames[0] = profile_frame_named(profile, name, sizeof(name), FRAME_JIT);
}

static void tidy_stack(UNUSED struct runtime_process *process, struct stack_frame *frames,
		       size_t count, UNUSED struct profile *profile)
{
	for (struct stack_frame *frame = frames; frame < frames + count; frame++) {
		if (frame->in_runtime_file)
			frame->named.count = 0;
	}
}

static const struct runtime toy = { .name = "toy",
				    .name_frame = name_frame,
				    .tidy_stack = tidy_stack };

static struct copies copies;

static __u64 native(uint64_t file)
{
	return word_make(WORD_NATIVE, file << 32 | 0x1234);
}

static __u64 head(uint64_t extra, char value)
{
	return word_make(WORD_RUNTIME, extra << RUNTIME_SIZE_SHIFT | value);
}

static struct resolved_stack expect(const __u64 *words, size_t count, enum stack_end end,
				    const char *folded)
{
	struct runtime_file runtime = { .runtime = &toy };
	struct mapped_file interpreter = { .entry.id = INTERPRETER,
					   .path = "/bin/toy",
					   .runtime = &runtime };
	struct mapped_file library = { .entry.id = LIBRARY, .path = "/lib/c.so" };
	struct image image = { .process.file = &runtime, .file = &interpreter };
	struct files files = {};
	struct images images = {};
	struct resolver resolver = { .files = &files, &copies, &images, .symbols = NULL };
	AUTO(profile) struct profile *profile = profile_new(UNIT_COUNT);
	AUTO(buf) struct buf text = {};
	AUTO_FREE id_vec frames = {};
	struct resolved_stack stack;

	map_insert(&files.by_id, INTERPRETER, NULL)->pointer = &interpreter;
	map_insert(&files.by_id, LIBRARY, NULL)->pointer = &library;
	map_insert(&images.by_id, IMAGE, NULL)->pointer = &image;
	resolver_add_stack(&resolver, words, count, end, profile, &stack);
	profile_stack(profile, stack.node, &frames);
	vec_for_each(frame, &frames)
		buf_printf(&text, "%s;", profile->frames.items[*frame].name);
	resolver_forget_names(&resolver);
	vec_free(&resolver.frames);
	map_free(&files.by_id);
	map_free(&images.by_id);
	assert_string_equal(buf_text(&text), folded);
	return stack;
}

static void runtime_frames_take_their_place_among_native_ones(UNUSED void **state)
{
	const __u64 words[] = { native(LIBRARY),
				word_make(WORD_PROCESS, IMAGE),
				head(2, 'o'),
				'n',
				'e',
				head(0, '?'),
				native(INTERPRETER),
				head(2, 't'),
				'w',
				'o',
				native(9) };
	struct resolved_stack stack =
		expect(words, ARRAY_SIZE(words), STACK_WHOLE, "[unknown];two;[toy];one;[c.so];");

	assert_int_equal(stack.frames, 5);
	assert_int_equal(stack.named, 2);
}

static void frames_of_a_forgotten_process_are_not_guessed(UNUSED void **state)
{
	const __u64 words[] = { word_make(WORD_PROCESS, IMAGE + 1), head(2, 'o'),	'n', 'e',
				word_make(WORD_JIT, 0x1000),	    native(INTERPRETER) };

	expect(words, ARRAY_SIZE(words), STACK_WHOLE, "[toy];[jit];[jit];");
}

static void frame_cut_short_is_left_out(UNUSED void **state)
{
	const __u64 words[] = { native(LIBRARY), word_make(WORD_PROCESS, IMAGE), head(2, 'o'),
				'n' };

	expect(words, ARRAY_SIZE(words), STACK_TOO_DEEP, "[truncated];[c.so];");
}

static void lost_copy_leaves_the_frames_before_it(UNUSED void **state)
{
	const __u64 words[] = { native(LIBRARY), word_make(WORD_COPY, 5) };

	assert_int_equal(expect(words, 2, STACK_COPIED, "[truncated];[c.so];").end,
			 STACK_TABLE_LATE);
	expect(words, 0, STACK_NONE, "");
}

static void copy_does_not_take_a_stack_past_the_limit(UNUSED void **state)
{
	const __u64 words[] = { native(LIBRARY), native(LIBRARY), word_make(WORD_COPY, 7) };
	struct copy copy = { .complete = true, .end = STACK_WHOLE };
	AUTO(buf) struct buf folded = {};

	buf_printf(&folded, "[truncated];");
	for (int i = 0; i < USER_STACK_WORDS; i++) {
		vec_push(&copy.words, native(LIBRARY));
		buf_printf(&folded, "[c.so];");
	}
	map_insert(&copies.by_id, 7, NULL)->pointer = &copy;
	assert_int_equal(expect(words, 3, STACK_COPIED, buf_text(&folded)).end, STACK_TOO_DEEP);
	map_free(&copies.by_id);
	vec_free(&copy.words);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(runtime_frames_take_their_place_among_native_ones),
		cmocka_unit_test(frames_of_a_forgotten_process_are_not_guessed),
		cmocka_unit_test(frame_cut_short_is_left_out),
		cmocka_unit_test(lost_copy_leaves_the_frames_before_it),
		cmocka_unit_test(copy_does_not_take_a_stack_past_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
