/* Reads CPython's objects from outside: their types, dictionaries and attributes. For a job.
 *
 * The layouts are those of CPython's Include/ folder. The memory is untrusted, and a read that
 * fails gives 0. */
#pragma once

#include "base/map.h"
#include "runtimes/memory_window.h"
#include "runtimes/python/file.h"

#define PYTHON_NEWEST_OBJECTS 15

enum python_type {
	PYTHON_OTHER,
	PYTHON_DICT,
	PYTHON_SET,
	PYTHON_NONE,
	PYTHON_COROUTINE, /* or a generator of either kind, whose layout is the same */
	PYTHON_WRAPPER,	  /* of one of those, to which its first member points */
	PYTHON_TASKS,	  /* a future that other tasks complete */
};

/* Set `window.process` and `file`, and leave the rest zero. */
struct python_heap {
	struct memory_window window;
	const struct python_file *file;
	/* Caches. An address may come to mean another object, so the user clears them now and then.
	 */
	struct map types, entries;
};

void python_heap_forget(struct python_heap *heap);

/* The address of an object's member, given its offset in a build that has the GIL. */
static inline uint64_t python_member(const struct python_heap *heap, uint64_t object, size_t offset)
{
	return object + offset + (heap->file->free_threaded ? 16 : 0);
}

static inline uint64_t python_word(struct python_heap *heap, uint64_t object, size_t offset)
{
	return window_word(&heap->window, python_member(heap, object, offset));
}

enum python_type python_type_of(struct python_heap *heap, uint64_t object);

/* Whether the object is a string of these ASCII characters. */
bool python_text_is(struct python_heap *heap, uint64_t object, const char *text);

/* Each gives 0 if there is none. An attribute must be the object's own, and not in a slot. */
uint64_t python_item(struct python_heap *heap, uint64_t dict, const char *key);
uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name);
