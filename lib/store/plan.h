/* Finds the records that answer a request, by the rules of tiers/tiers.h. */
#pragma once

#include "store/record.h"

/* Set the first two members. */
struct store_plan {
	struct db *db;
	const struct source_request *request;
	bool exact; /* divide every thinned record that can be */
	/* The end of a collected bucket that was left out, but shows that the daemon ran. */
	int64_t ran_until;
};

/* Finds the first records, in time order within the collected and the imported ones. */
void plan_start(struct store_plan *plan, struct records *records);

/* Adds what stands for a divisible record, or for the whole store if `parent` is NULL. */
void plan_divide(struct store_plan *plan, const struct record *parent, struct records *records);

/* The `grain` of struct source_coverage, as far as collected data decides it. */
int64_t plan_collected_grain(const struct store_plan *plan);
