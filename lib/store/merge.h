/* Sums records into a rollup. */
#pragma once

#include "store/line_merge.h"

/* A gently thinned copy of a record that is too large to be merged while buckets wait. */
struct digest {
	int64_t record; /* its id */
	bool made;	/* false too if that failed */
	struct digest_body body;
};

/* Reads an imported bucket and thins it. That needs no turn to write, since buckets never change.
 */
void digest_make(struct store *store, struct digest *digest);
void digest_free(struct digest *digest);
DEFINE_AUTO_VALUE(digest, digest_free);

/* Adds `children` to `rollup`, which is either stored already or new with an id of 0, and writes it
 * under a new version. From TIER_HOUR up it drops `pid` and keeps about `max_stacks` of each kind.
 * A digest that is made stands in for its record. */
void merge_records(struct store *store, const struct records *children, struct record *rollup,
		   uint64_t max_stacks, const struct digest *digest);
