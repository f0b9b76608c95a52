/* The builds behind an answer. A build is one release of one service. Lines move from one release
 * to the next, so an answer keeps those of each service's newest build alone. */
#pragma once

#include "profile/source.h"

struct build {
	char *service, *release; /* "" where the label is missing */
	bool has_lines;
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

/* Sets `has_lines`. The source is asked which is newest only where a service has several. */
MUST_CHECK int builds_choose(struct builds *builds, struct source *source, struct error *err);

void builds_free(struct builds *builds);
