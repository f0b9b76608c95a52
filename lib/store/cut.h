/* Cuts one bucket at the edges of a request's window and slices, and adds up its samples in each
 * piece. Times count from the bucket's start. */
#pragma once

#include "store/times.h"

struct piece {
	int64_t from, to;
	uint32_t slice; /* SOURCE_SKIP if the request leaves this piece out */
	int64_t active; /* the length of all the pieces of that slice */

	double weight, samples, events;
	/* How much more weight each nanosecond has here than in the piece before. With this, a wait
	 * is added in constant time, however many pieces it covers. */
	double rise;
};

/* What was added to a piece, in whole numbers. */
struct piece_sum {
	uint32_t piece;
	struct bucket_entry entry;
};

typedef VEC(struct piece_sum) piece_sum_vec;

/* The samples with no length that are in one unit of time. */
struct tick_sum {
	double weight, events;
	uint32_t count;
};

/* All zeroes is ready for cutter_start(). */
struct cutter {
	VEC(struct piece) pieces; /* in order, and together the whole bucket */
	bool smooth;

	id_vec index; /* for each stretch of 2^24 ns, the piece in which it starts */
	uint32_t first_used, end_used; /* pieces outside these hold nothing */
	/* A busy host has many ticks in each unit, so those are added to their piece together. */
	VEC(struct tick_sum) ticks;
	id_vec used_units;
	double even_weight, even_samples, even_events;
};

/* Returns false if the bucket is one piece, which the request takes whole. */
bool cutter_start(struct cutter *cutter, const struct source_request *request,
		  struct window bucket);

/* Adds an entry, whose samples are in `times`. If that is NULL, or has none, it is spread evenly.
 */
void cutter_add(struct cutter *cutter, const struct bucket_entry *entry,
		const struct times_reader *times);

/* Appends the sum of each piece that is wanted and has one, under this node, and empties them all.
 * The sums of all pieces add up to just what was added. */
void cutter_take(struct cutter *cutter, uint32_t node, piece_sum_vec *sums);

void cutter_free(struct cutter *cutter);
