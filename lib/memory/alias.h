/* Finds a service's heap profiles where they come under another name.
 *
 * A service is named after its program, unit or workload, and a push after whatever its SDK was
 * given. The two often differ, but the stacks of both show the same source code. */
#pragma once

#include "query/query.h"

#define KIND_NAME_HEAP "inuse_space"

struct heap_aliases {
	/* The names that heap profiles have and no sampled service has, the largest heap first. */
	VEC(char *) names;
	/* The one of those whose own code is most like the service's; NULL if none stands out. */
	const char *likeliest;
};

/* `query` lends its rules and its budget. `ret` starts as all zeroes, and needs freeing even after
 * a failure. */
MUST_CHECK int heap_find_aliases(struct source *source, const struct query *query,
				 const char *service, struct window span, struct heap_aliases *ret,
				 struct error *err);

void heap_aliases_free(struct heap_aliases *aliases);
