/* A small heap that a fuzzer builds soundly, and in which the input then overwrites some words. By
 * chance alone, no input would hold the names and links that lead a reader to its first task. */
#pragma once

#include "process_memory.h"

static uint64_t heap_words[8192];
static size_t heap_used;

static void heap_clear(void)
{
	heap_used = 0;
	memset(heap_words, 0, sizeof(heap_words));
	laid_out = cursor_over(heap_words, sizeof(heap_words));
}

/* Copies the bytes into the heap, and returns their address. Some zeroes follow them. */
static uint64_t heap_put(const void *bytes, size_t size)
{
	uint64_t *start = heap_words + heap_used;

	memcpy(start, bytes, size);
	heap_used += size / sizeof(*start) + 4;
	return (uintptr_t)start;
}

#define PUT(...) heap_put((uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static uint64_t heap_text(const char *text)
{
	return heap_put(text, strlen(text));
}

/* Each new word is a number, or a pointer into the heap. The rest of the input is all other memory.
 */
static void heap_damage(struct cursor input)
{
	for (size_t changes = cursor_u8(&input) % 16; changes > 0; changes--) {
		size_t place = cursor_u16(&input) % heap_used;
		uint64_t word = cursor_u64(&input);

		heap_words[place] =
			word & 1 ? word >> 1 : (uintptr_t)&heap_words[word / 2 % heap_used];
	}
	process_memory = input;
}
