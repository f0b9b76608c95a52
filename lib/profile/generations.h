/* Finds when each generation of a level lived, and so its share of the time. levels.h says what a
 * generation is, and why. */
#pragma once

#include "profile/source.h"

/* In place of a slice's number. */
#define GENERATIONS_WINDOW UINT32_MAX

/* Set the first two members, and leave the rest zero. */
struct generations {
	struct source *source;
	const struct source_request *request;

	VEC(const char *) label_names; /* the request's, and those that tell generations apart */
	struct map index;
	VEC(uint64_t) services; /* by generation: a hash */
	struct map share_index; /* by slice and generation */
	VEC(double) shares;
	bool is_sliced;
};

/* Returns 1 if some generation has less than all of its service's time, or else 0. */
MUST_CHECK int generations_survey(struct generations *generations, struct error *err);

/* Finds or adds the generation of a label set, and returns its number. */
uint32_t generations_find(struct generations *generations, const struct labels *labels);

/* From 0 to 1, within one slice of the request. */
double generations_share(const struct generations *generations, uint32_t generation,
			 uint32_t slice);

void generations_free(struct generations *generations);
DEFINE_AUTO_VALUE(generations, generations_free);
