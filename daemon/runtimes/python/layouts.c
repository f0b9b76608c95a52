#include "runtimes/python/layouts.h"

/* tests/e2e/test_python.py reads this table, and compares it with the interpreter's headers. */

/* clang-format off */
static const struct python_layout layouts[] = {
	[9] = { PYTHON_BY_LOOP, PYTHON_LINES_BY_START,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_previous = 24, .frame_code = 32, .frame_mark = 116, .frame_instruction = 104,
		.code_name = 112, .code_file = 104, .code_line = 40, .code_lines = 120,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[10] = { PYTHON_ONE_A_CFRAME, PYTHON_LINES_BY_LENGTH,
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.thread_cframe = 48, .cframe_previous = 8,
		.frame_previous = 24, .frame_code = 32, .frame_instruction = 96,
		.code_name = 112, .code_file = 104, .code_line = 40, .code_lines = 120,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[11] = { PYTHON_BY_CFRAME, PYTHON_LINES_BY_LOCATION,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152,
		.thread_cframe = 56, .cframe_previous = 16, .cframe_frame = 8,
		.frame_previous = 48, .frame_code = 32, .frame_instruction = 56,
		.code_name = 128, .code_file = 112, .code_line = 72, .code_lines = 136,
		.code_instructions = 184,
		.text_length = 16, .text_state = 32, .text_ascii = 48, .text_wide = 24 },
	[12] = { PYTHON_BY_ENTRY, PYTHON_LINES_BY_LOCATION,
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 136,
		.thread_cframe = 56, .cframe_previous = 8, .cframe_frame = 0,
		.frame_previous = 8, .frame_code = 0, .frame_mark = 70, .frame_instruction = 56,
		.code_name = 128, .code_file = 112, .code_line = 68, .code_lines = 136,
		.code_instructions = 192,
		.text_length = 16, .text_state = 32, .text_ascii = 40, .text_wide = 16 },
};
/* clang-format on */

static uint32_t size_to_reach(uint32_t a, uint32_t b, uint32_t c)
{
	return MAX(MAX(a, b), c) + sizeof(uint64_t);
}

bool python_lay_out(unsigned int minor, const struct python_published *published,
		    struct python_description *ret)
{
	struct python_layout *layout = &ret->layout;

	if (minor < PYTHON_FIRST_PUBLISHED)
		*layout = layouts[minor];
	else if (!python_read_published(published, layout))
		return false;
	ret->thread_size =
		size_to_reach(MAX(layout->thread_next, layout->thread_interpreter),
			      MAX(layout->thread_frame, layout->thread_cframe), layout->thread_id);
	ret->frame_size = size_to_reach(MAX(layout->frame_previous, layout->frame_code),
					MAX(layout->frame_instruction, layout->frame_copy),
					layout->frame_mark);
	ret->code_size = size_to_reach(MAX(layout->code_name, layout->code_file), layout->code_line,
				       layout->code_lines);
	return MAX(MAX(ret->thread_size, ret->frame_size), ret->code_size) <= PYTHON_MAX_OFFSET &&
	       layout->text_length < layout->text_state && layout->text_state < layout->text_ascii;
}
