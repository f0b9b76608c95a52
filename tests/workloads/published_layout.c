/* Prints what Smolder makes of the start of a _PyRuntime, which it reads from standard input. */
#include <stdio.h>

#include "../../daemon/runtimes/python/published.c" /* NOLINT(bugprone-suspicious-include) */

#define SHOW(member) printf("%s %u\n", #member, layout.member)

int main(void)
{
	struct python_published published;
	struct python_layout layout;

	if (fread(&published, sizeof(published), 1, stdin) != 1 ||
	    !python_read_published(&published, &layout))
		return 1;
	SHOW(runtime_interpreters);
	SHOW(interpreter_next);
	SHOW(interpreter_threads);
	SHOW(thread_next);
	SHOW(thread_interpreter);
	SHOW(thread_id);
	SHOW(thread_frame);
	SHOW(frame_previous);
	SHOW(frame_code);
	SHOW(frame_mark);
	SHOW(frame_instruction);
	if (layout.frame_copy)
		SHOW(frame_copy);
	SHOW(code_lines);
	SHOW(code_instructions);
	SHOW(code_name);
	SHOW(code_file);
	SHOW(code_line);
	SHOW(text_length);
	SHOW(text_state);
	SHOW(text_ascii);
	SHOW(text_wide);
	return 0;
}
