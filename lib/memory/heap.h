/* Finds the line whose allocations grew most, where a service also has heap profiles. */
#pragma once

#include "memory/alias.h"

struct heap_growth {
	char *service;		     /* that its profiles come as; NULL if it has none */
	struct heap_aliases aliases; /* looked for only if it has none under its own name */
	/* The deepest frame of the service's own code; NULL if no line stands out. */
	char *function, *file;
	uint32_t line;
	double bytes, all_bytes; /* by how much that line grew, and the whole heap */
	struct window before, after;
	bool are_few; /* the profiles, so that those two thirds have some in common */
};

/* Compares the first third of the service's heap profiles in `span` with the last. `query` lends
 * its rules and its budget. `ret` starts as all zeroes, and needs freeing even after a failure. */
MUST_CHECK int heap_find_growth(struct source *source, const struct query *query,
				const char *service, struct window span, struct heap_growth *ret,
				struct error *err);

/* Appends a sentence, after a space, if a line stands out. */
void heap_growth_describe(const struct heap_growth *growth, struct buf *out);

/* Appends what to do next, unless a line stands out. */
void heap_growth_advise(const struct heap_growth *growth, const char *service, struct buf *out);

static inline void heap_growth_free(struct heap_growth *growth)
{
	heap_aliases_free(&growth->aliases);
	free(MOVE(growth->service));
	free(MOVE(growth->function));
	free(MOVE(growth->file));
}
DEFINE_AUTO_VALUE(heap_growth, heap_growth_free);
