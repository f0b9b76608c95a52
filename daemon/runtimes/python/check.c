#include "runtimes/python/check.h"

#define MAX_THREADS 64
#define MAX_FRAMES  1024
#define MAX_TEXT    4096
#define MAX_LINE    (1 << 24)

struct layout_trial {
	const struct runtime_process *process;
	const struct python_description *python;
	bool failed;
};

static uint64_t read_number(struct layout_trial *trial, uint64_t address, size_t size)
{
	uint64_t value = 0;

	trial->failed = trial->failed || !runtime_read(trial->process, address, &value, size);
	return value;
}

/* CPython ends each string with a NUL. */
static bool is_string(struct layout_trial *trial, uint64_t address)
{
	const struct python_layout *layout = &trial->python->layout;
	uint32_t state =
		read_number(trial, address + layout->text_state, 4) >> trial->python->text_shift;
	uint64_t length = read_number(trial, address + layout->text_length, 8);
	uint32_t width = state / PYTHON_TEXT_WIDTH_1 % 8;
	uint64_t start =
		address + layout->text_ascii + (state & PYTHON_TEXT_ASCII ? 0 : layout->text_wide);

	return state & PYTHON_TEXT_COMPACT && (width == 1 || width == 2 || width == 4) && length &&
	       length < MAX_TEXT && read_number(trial, start + (length - 1) * width, width) &&
	       !read_number(trial, start + length * width, width);
}

static bool is_code(struct layout_trial *trial, uint64_t code)
{
	const struct python_layout *layout = &trial->python->layout;

	return is_string(trial, read_number(trial, code + layout->code_name, 8)) &&
	       is_string(trial, read_number(trial, code + layout->code_file, 8)) &&
	       read_number(trial, code + layout->code_line, 4) < MAX_LINE;
}

/* Each frame is a function's or the loop's own, and the outermost is the loop's. The one function
 * that is checked is the outermost, as it is the least likely to return meanwhile. */
static int check_thread(struct layout_trial *trial, uint64_t thread)
{
	const struct python_layout *layout = &trial->python->layout;
	uint64_t frame = read_number(trial, thread + layout->thread_frame, 8), code = 0;
	bool is_entry = true;

	for (int i = 0; frame && i < MAX_FRAMES; i++) {
		is_entry =
			read_number(trial, frame + layout->frame_mark, 1) >= PYTHON_OWNED_BY_LOOP;
		if (!is_entry)
			code = read_number(trial, frame + layout->frame_code, 8) &
			       ~(uint64_t)PYTHON_REFERENCE_TAGS;
		frame = read_number(trial, frame + layout->frame_previous, 8);
	}
	if (!code)
		return -EAGAIN;
	/* A thread's id is the address of the C library's record of it. */
	read_number(trial, read_number(trial, thread + layout->thread_id, 8), 8);
	return (is_entry || frame) && is_code(trial, code) ? 0 : -EBADMSG;
}

int python_check_layout(const struct runtime_process *process,
			const struct python_description *python)
{
	const struct python_layout *layout = &python->layout;
	struct layout_trial trial = { process, .python = python };
	uint64_t interpreter =
		read_number(&trial, python->runtime + layout->runtime_interpreters, 8);
	uint64_t thread =
		interpreter ? read_number(&trial, interpreter + layout->interpreter_threads, 8) : 0;
	int result = -EAGAIN;

	if (!interpreter)
		return -EAGAIN;
	for (int i = 0; thread && i < MAX_THREADS && result == -EAGAIN; i++) {
		if (read_number(&trial, thread + layout->thread_interpreter, 8) != interpreter)
			return -EBADMSG;
		result = check_thread(&trial, thread);
		thread = read_number(&trial, thread + layout->thread_next, 8);
	}
	return trial.failed ? -EBADMSG : result;
}
