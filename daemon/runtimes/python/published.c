#include "runtimes/python/published.h"

#include <stddef.h>

#define MAX_SIZE    (1 << 24) /* of a structure */
#define MAX_MEMBERS 32	      /* in a group */

/* Each test may look at the first MAX_MEMBERS words of `group`. */
typedef bool group_test(const uint64_t *group);

/* size, prev, next, interp, current_frame. The first three members start the structure. */
static bool is_thread(const uint64_t *group)
{
	return group[1] == 0 && group[2] == 8 && group[3] == 16 && group[4] > 16 &&
	       group[4] < group[0];
}

/* thread_id, native_thread_id, datastack_chunk, status. Only the last comes early in a thread. */
static bool is_thread_id(const uint64_t *group)
{
	return group[1] == group[0] + 8 && group[2] > group[1] && group[3] < group[0];
}

/* size, previous, executable, instr_ptr, localsplus, owner. The locals end the structure. */
static bool is_frame(const uint64_t *group)
{
	return group[1] + group[2] == 8 && group[4] == group[0] - 8 && group[5] < group[4];
}

/* size, filename, name, qualname, linetable, firstlineno. Four of them are neighbours. */
static bool is_code(const uint64_t *group)
{
	return group[2] == group[1] + 8 && group[3] == group[2] + 8 && group[4] == group[3] + 8 &&
	       group[4] < group[0] && group[5] < group[1];
}

/* size, state, length, asciiobject_size. The hash lies between the length and the state. */
static bool is_text(const uint64_t *group)
{
	return group[1] == group[2] + 16 && group[3] == group[1] + 8 && group[3] < group[0];
}

/* The instructions end a code object, and are listed after its `firstlineno`. Gives 0 if not. */
static uint32_t find_instructions(const uint64_t *code)
{
	for (int i = 6; i < MAX_MEMBERS; i++) {
		if (code[i] == code[0] - 8)
			return code[i];
	}
	return 0;
}

/* From 3.14, `stackpointer` and `tlbc_index` follow a frame's `owner`. */
static uint32_t find_copy(const struct python_published *published, const uint64_t *frame)
{
	return published->free_threaded && (published->version >> 16 & 0xff) >= 14 ? frame[7] : 0;
}

/* The first such group after `from`; NULL if there is none, or if `from` is NULL. */
static const uint64_t *find_group(const struct python_published *published, const uint64_t *from,
				  group_test *test)
{
	const uint64_t *end = published->words + PYTHON_PUBLISHED_WORDS - MAX_MEMBERS;

	for (; from && ++from < end;) {
		if (*from < MAX_SIZE && test(from))
			return from;
	}
	return NULL;
}

/* The table starts with the runtime's size, finalizing and interpreters_head, and then an
 * interpreter's size, id, next and threads_head. */
bool python_read_published(const struct python_published *published, struct python_layout *ret)
{
	const uint64_t *runtime = published->words, *interpreter = runtime + 3;
	const uint64_t *thread = find_group(published, interpreter, is_thread);
	const uint64_t *id = find_group(published, thread ? thread + 4 : NULL, is_thread_id);
	const uint64_t *frame = find_group(published, id, is_frame);
	const uint64_t *code = find_group(published, frame, is_code);
	const uint64_t *text = find_group(published, code, is_text);

	if (!thread || !text || runtime[2] >= runtime[0] || interpreter[2] >= interpreter[0] ||
	    interpreter[3] >= interpreter[0] || !find_instructions(code))
		return false;
	*ret = (struct python_layout){
		.grouping = PYTHON_BY_ENTRY,
		.lines = PYTHON_LINES_BY_LOCATION,
		.runtime_interpreters = runtime[2],
		.interpreter_next = interpreter[2],
		.interpreter_threads = interpreter[3],
		.thread_next = thread[2],
		.thread_interpreter = thread[3],
		.thread_id = id[0],
		.thread_frame = thread[4],
		.frame_previous = frame[1],
		.frame_code = frame[2],
		.frame_mark = frame[5],
		.frame_instruction = frame[3],
		.frame_copy = find_copy(published, frame),
		.code_name = code[3],
		.code_file = code[1],
		.code_line = code[5],
		.code_lines = code[4],
		.code_instructions = find_instructions(code),
		.text_length = text[2],
		.text_state = text[1],
		.text_ascii = text[3],
		.text_wide = 16,
	};
	return true;
}
