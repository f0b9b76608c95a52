/* The builds behind an answer. A build is one release of one service. Lines move from one release
 * to the next, so a function keeps only those of the service's newest build that it has time in. */
#pragma once

#include "profile/source.h"

struct build {
	char *service, *release;       /* "" where the label is missing */
	int64_t first_seen, last_seen; /* 0 unless its service has several */
};

/* All zeroes is none. */
struct builds {
	VEC(struct build) list;
	struct map index;
};

/* Adds the build that these labels are of, unless it is there. */
void builds_add(struct builds *builds, const struct labels *labels);

/* The index of one that has been added. */
uint32_t builds_find(const struct builds *builds, const struct labels *labels);

/* Puts each service's builds together, newest first. Samples with no release join the release of
 * a service that has only ever had one. */
MUST_CHECK int builds_sort(struct builds *builds, struct source *source, struct error *err);

/* In a sorted list: the first build from `first` on that is of another service, or the count. */
uint32_t builds_end_of_service(const struct builds *builds, uint32_t first);

void builds_free(struct builds *builds);
