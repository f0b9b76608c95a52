#include "runtimes/label_search.h"

#include "runtimes/memory_window.h"

#undef __always_inline
#define __always_inline inline /* NOLINT(bugprone-reserved-identifier) */
#define LABEL_FUNCTION	static

struct label_memory {
	struct memory_window window;
	_Alignas(uint64_t) uint8_t fetched[WINDOW_SIZE];
};

static int label_fetch(struct label_memory *memory, uint64_t address, uint64_t size)
{
	memory->window.failed = false;
	for (uint64_t i = 0; i < size; i++)
		memory->fetched[i] = window_number(&memory->window, address + i, 1);
	return !memory->window.failed;
}

static uint64_t label_copy_text(char *into, uint32_t size, const void *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(into, text, length);
	into[length] = '\0';
	return length + 1;
}

#include "bpf/labels/search.h"

size_t labels_search(const struct runtime_process *process, const struct label_keys *keys,
		     const struct label_source *source, uint64_t address, struct own_labels *ret)
{
	struct label_memory memory = { .window.process = process };
	struct label_search search = { *keys, .source = *source };

	label_search_begin(&search, &memory, address);
	while (search.at.stage != LABEL_DONE)
		label_search_step(&search, &memory);
	memcpy(ret->text, search.labels.text, search.at.size);
	return search.at.size;
}
