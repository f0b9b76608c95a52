/* Chooses the records that answer a request: the coarsest that lose nothing that it asks about. */
#pragma once

#include "profile/source.h"
#include "store/record.h"

struct plan {
	struct db *db;
	const struct source_request *request;
	uint64_t needed_labels;
	bool exact; /* divide every thinned record that can be */
	/* The end of a bucket that started before the window, and so shows that the daemon ran. */
	int64_t ran_until;
};

/* Finds the first records, in time order within the collected and the imported ones. */
void plan_start(struct plan *plan, struct db *db, const struct source_request *request,
		struct records *records);

/* Adds what stands for a divisible record, or for the whole store if `parent` is NULL. */
void plan_divide(struct plan *plan, const struct record *parent, struct records *records);

uint32_t plan_slice(const struct plan *plan, int64_t time);

/* See `grain` in struct source_coverage. */
int64_t plan_grain(const struct plan *plan);
