/* The part of a verdict that is about memory and deaths. docs/memory.md gives the method. */
#pragma once

#include "diff/side.h"
#include "memory/heap.h"

enum memory_verdict { MEMORY_UNKNOWN, MEMORY_SAME, MEMORY_LESS, MEMORY_MORE, MEMORY_GROWING };

/* All zeroes where nothing is known. */
struct memory_comparison {
	char *service;
	enum memory_verdict verdict;
	double bytes[SIDES]; /* for each instance, towards the end of each side */
	double rate;	     /* if it is growing: in bytes a second, for all instances */
	struct heap_growth heap;
	uint64_t crashes[SIDES], oom_kills[SIDES];
	char *summary; /* NULL unless there is something to tell */
};

/* Does nothing unless each side is all the CPU time of one service. `spans` are those of their
 * data. */
MUST_CHECK int memory_compare(struct source *source, const struct query queries[SIDES],
			      const struct window spans[SIDES], struct memory_comparison *ret,
			      struct error *err);

bool memory_is_worse(const struct memory_comparison *comparison);

/* NULL for MEMORY_UNKNOWN. */
const char *memory_verdict_name(enum memory_verdict verdict);

static inline void memory_comparison_free(struct memory_comparison *comparison)
{
	heap_growth_free(&comparison->heap);
	free(MOVE(comparison->summary));
	free(MOVE(comparison->service));
}
