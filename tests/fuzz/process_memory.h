/* Stands in for a process: its memory is `process_memory`, repeated without end, so that most words
 * are pointers to something. This runtime_read() is linked in place of the collector's. */
#pragma once

#include "runtimes/runtime.h"

#define UNMAPPED_BIT (1ULL << 46)
#define MAX_READ     KIB(16)

static struct cursor process_memory;

/* Memory that a fuzzer has laid out itself, which is at its own address. */
static struct cursor laid_out;

bool runtime_read(UNUSED const struct runtime_process *process, uint64_t address, void *into,
		  size_t size)
{
	size_t length = cursor_left(&process_memory);
	uint64_t own = address - (uintptr_t)laid_out.at;

	if (own < cursor_left(&laid_out) && size <= cursor_left(&laid_out) - own) {
		memcpy(into, laid_out.at + own, size);
		return true;
	}
	if (address & UNMAPPED_BIT || size > MAX_READ || !length)
		return false;
	for (size_t done = 0, piece; done < size; done += piece) {
		size_t at = (address + done) % length;

		piece = MIN(size - done, length - at);
		memcpy((char *)into + done, process_memory.at + at, piece);
	}
	return true;
}

/* Names must be whole strings, and no more than there is room for. */
static void check_named(const struct profile *profile, const struct named_offset *named)
{
	if (named->count > ARRAY_SIZE(named->frames))
		abort();
	for (uint32_t i = 0; i < named->count; i++) {
		const struct frame *frame = &profile->frames.items[named->frames[i]];

		if (!*frame->name || frame->root > strlen(frame->file ?: ""))
			abort();
	}
}
