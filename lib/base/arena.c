#include "base/arena.h"

#include <string.h>

struct arena_block {
	struct arena_block *older;
	size_t size, used;
	_Alignas(8) char data[];
};

static void *take(struct arena *arena, size_t size, size_t alignment)
{
	struct arena_block *block = arena->newest;
	size_t at = block ? roundup(block->used, alignment) : 0;

	if (!block || at > block->size || size > block->size - at) {
		size_t room = MAX(size, CLAMP(arena->bytes, KIB(1), KIB(64)));

		block = xmalloc(sizeof(*block) + room);
		*block = (struct arena_block){ .older = arena->newest, .size = room };
		arena->newest = block;
		arena->bytes += room;
		at = 0;
	}
	block->used = at + size;
	return block->data + at;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(take(arena, size, 8), 0, size);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1, 1);

	memcpy(copy, text, length);
	copy[length] = '\0';
	return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return arena_strndup(arena, text, strlen(text));
}

void arena_free(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;

		arena->newest = block->older;
		free(block);
	}
	arena->bytes = 0;
}
