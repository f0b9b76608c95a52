/* Many small allocations that are freed together. All zeroes is an empty arena. */
#pragma once

#include "base/alloc.h"

struct arena {
	struct arena_block *newest;
	size_t bytes; /* taken from malloc so far */
};

/* Zeroed, and aligned for any scalar up to 8 bytes. */
ALLOCATES void *arena_alloc(struct arena *arena, size_t size);

/* Copies exactly `length` bytes and ends them with a NUL. */
ALLOCATES char *arena_strndup(struct arena *arena, const char *text, size_t length);
ALLOCATES char *arena_strdup(struct arena *arena, const char *text);

void arena_free(struct arena *arena);
DEFINE_AUTO_VALUE(arena, arena_free);
