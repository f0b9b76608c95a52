/* Reads small members of a process's objects, with one system call for those that lie together. */
#pragma once

#include "runtimes/runtime.h"

#define WINDOW_SIZE 512

/* Set `process`, and leave the rest zero. */
struct memory_window {
	const struct runtime_process *process;
	bool failed; /* by any read since it was cleared; all later ones give 0 */
	uint64_t start, size;
	uint8_t bytes[WINDOW_SIZE];
};

/* Clears `failed`, and forgets what has been read, which may have changed since. */
static inline void window_reset(struct memory_window *window)
{
	window->failed = false;
	window->size = 0;
}

/* An unsigned number of up to eight bytes. A window stops at its page's end, since the next page
 * may not be there. */
static inline uint64_t window_number(struct memory_window *window, uint64_t address, size_t size)
{
	uint64_t value = 0;

	if (!window->failed && (address - window->start > window->size ||
				address - window->start + size > window->size)) {
		window->start = address;
		window->size = CLAMP(USER_PAGE - address % USER_PAGE, size, WINDOW_SIZE);
		window->failed = address < USER_PAGE || !runtime_read(window->process, address,
								      window->bytes, window->size);
	}
	if (!window->failed)
		memcpy(&value, window->bytes + (address - window->start), size);
	return value;
}

static inline uint64_t window_word(struct memory_window *window, uint64_t address)
{
	return window_number(window, address, sizeof(uint64_t));
}
