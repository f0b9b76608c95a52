#include "runtimes/python/layouts.h"

/* tests/e2e/test_python.py reads these tables, and compares them with the interpreter's headers. */

/* clang-format off */
static const struct python_layout layouts[] = {
	[9] = { PYTHON_BY_LOOP,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_mark = 116,
		.code_name = 112, .code_file = 104, .code_line = 40,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[10] = { PYTHON_ONE_A_CFRAME,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.thread_cframe = 48, .cframe_previous = 8,
		.frame_previous = 24, .frame_code = 32,
		.code_name = 112, .code_file = 104, .code_line = 40,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[11] = { PYTHON_BY_CFRAME,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152,
		.thread_cframe = 56, .cframe_previous = 16, .cframe_frame = 8,
		.frame_previous = 48, .frame_code = 32,
		.code_name = 128, .code_file = 112, .code_line = 72,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[12] = { PYTHON_BY_ENTRY,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 136,
		.thread_cframe = 56, .cframe_previous = 8, .cframe_frame = 0,
		.frame_previous = 8, .frame_code = 0, .frame_mark = 70,
		.code_name = 128, .code_file = 112, .code_line = 68,
		.text_length = 16, .text_state = 32, .text_ascii = 40, .text_wide = 16 },
	[13] = { PYTHON_BY_ENTRY, .text_wide = 16 },
	[14] = { PYTHON_BY_ENTRY, .text_wide = 16 },
};

/* Where in _Py_DebugOffsets each of the other offsets is. */
static const struct python_layout published_at[] = {
	[13] = { .runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72,
		.thread_next = 168, .thread_interpreter = 176, .thread_id = 192, .thread_frame = 184,
		.frame_previous = 232, .frame_code = 240, .frame_mark = 264,
		.code_name = 296, .code_file = 280, .code_line = 312,
		.text_length = 552, .text_state = 544, .text_ascii = 560 },
	[14] = { .runtime_interpreters = 40, .interpreter_next = 64, .interpreter_threads = 72,
		.thread_next = 192, .thread_interpreter = 200, .thread_id = 216, .thread_frame = 208,
		.frame_previous = 256, .frame_code = 264, .frame_mark = 288,
		.code_name = 336, .code_file = 320, .code_line = 352,
		.text_length = 632, .text_state = 624, .text_ascii = 640 },
};
/* clang-format on */

union members {
	struct python_layout layout;
	uint32_t offsets[sizeof(struct python_layout) / sizeof(uint32_t)];
};

static bool take_published(unsigned int minor, struct cursor published,
			   struct python_layout *layout)
{
	const union members places = { published_at[minor] };
	union members found = { *layout };

	for (size_t i = 0; i < ARRAY_SIZE(places.offsets); i++) {
		if (!places.offsets[i])
			continue;
		cursor_seek(&published, places.offsets[i]);

		uint64_t offset = cursor_u64(&published);

		if (offset > MIB(1))
			return false;
		found.offsets[i] = offset;
	}
	*layout = found.layout;
	return !published.failed;
}

static uint32_t size_to_reach(uint32_t a, uint32_t b, uint32_t c)
{
	return MAX(MAX(a, b), c) + sizeof(uint64_t);
}

bool python_lay_out(unsigned int minor, struct cursor published, struct python_description *ret)
{
	struct python_layout *layout = &ret->layout;

	*layout = layouts[minor];
	if (minor >= PYTHON_FIRST_PUBLISHED && !take_published(minor, published, layout))
		return false;
	ret->thread_size =
		size_to_reach(MAX(layout->thread_next, layout->thread_interpreter),
			      MAX(layout->thread_frame, layout->thread_cframe), layout->thread_id);
	ret->frame_size =
		size_to_reach(layout->frame_previous, layout->frame_code, layout->frame_mark);
	ret->code_size = size_to_reach(layout->code_name, layout->code_file, layout->code_line);
	return MAX(MAX(ret->thread_size, ret->frame_size), ret->code_size) <= PYTHON_MAX_OFFSET &&
	       layout->text_length < layout->text_state && layout->text_state < layout->text_ascii;
}
