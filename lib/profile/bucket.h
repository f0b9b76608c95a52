/* What enters the store: the stacks of one span of time, in rows by kind and label set.
 * The collector makes one at each tick of --bucket, and an import makes one of a file. */
#pragma once

#include "base/clock.h"
#include "profile/labels.h"
#include "profile/profile.h"

/* Bits, so that a query can ask for both. A row has one. These numbers are stored. */
enum kind { KIND_CPU = 1, KIND_OFFCPU = 2, KIND_WALL = KIND_CPU | KIND_OFFCPU };

struct bucket_entry {
	uint32_t node; /* in the bucket's `stacks` */
	uint64_t samples;
	uint64_t nanoseconds;
};

struct bucket_row {
	enum kind kind;
	struct labels labels;
	/* A sample's usual weight. An entry's time need not be its samples times this. */
	int64_t period;
	/* In any order; a node may repeat. */
	VEC(struct bucket_entry) entries;
};

/* Samples that were taken but are in no row. */
struct loss {
	char cause[32]; /* in snake case, such as "stack_map_full" */
	uint64_t count;
};

struct bucket {
	int64_t start, length;
	/* False for an import, which does not show that the daemon ran. */
	bool collected;
	/* Only the tree is used: weights are in the rows. */
	struct profile *stacks;
	VEC(struct bucket_row) rows;
	VEC(struct loss) losses;

	struct map row_index;
};

ALLOCATES struct bucket *bucket_new(int64_t start, int64_t length);
void bucket_free(struct bucket *bucket);
DEFINE_AUTO(bucket, bucket_free);

/* Finds or adds a row, copying the labels, and returns its index. */
size_t bucket_row(struct bucket *bucket, enum kind kind, const struct labels *labels,
		  int64_t period);

void bucket_add(struct bucket *bucket, size_t row, struct bucket_entry entry);
void bucket_add_loss(struct bucket *bucket, const char *cause, uint64_t count);

/* "cpu", "offcpu" or "wall". */
const char *kind_name(enum kind kind);
MUST_CHECK int kind_parse(const char *text, enum kind *ret, struct error *err);
