/* How many events, such as calls to a peer, a selection's functions and groups have. */
#pragma once

#include "query/functions.h"
#include "query/stacks.h"

struct query_events {
	struct query_profile counted; /* its counts of samples are those of events */
	function_rows functions;
	group_rows groups;
	struct map index; /* of both lists, by name */
};

/* It reads nothing for a kind that has no events. `ret` starts as all zeroes, and needs freeing
 * even after a failure. */
MUST_CHECK int query_events(struct source *source, const struct query *query,
			    struct query_events *ret, struct error *err);

struct function_events {
	uint64_t self, total;
};

/* Those of the function of this name, or the sum over the functions that it is the plain name of.
 */
struct function_events events_of_function(const struct query_events *events, const char *name);

/* Those of a group, which is a node of another profile of the same query. */
uint64_t events_of_group(const struct query_events *events, const struct profile *profile,
			 uint32_t node);

void query_events_free(struct query_events *events);
DEFINE_AUTO_VALUE(query_events, query_events_free);
