/* Standing waits: threads that stay blocked in one stack from bucket to bucket.
 *
 * Each is described once, beside the shared tree that holds its stack. A bucket then lists the
 * ones that it saw, as runs, with whatever differs from the expected weight. Nothing is rounded. */
#pragma once

#include "store/rows.h"

struct standing_wait {
	int64_t set;
	uint32_t node, threads;
	uint64_t period;
};

/* The waits of one shared tree. All zeroes is an empty one. */
struct wait_table {
	VEC(struct standing_wait) list;
	struct map index; /* kept by the writer only */
};

struct wait_sighting {
	uint32_t wait;
	uint64_t samples, nanoseconds;
};

typedef VEC(struct wait_sighting) sighting_vec;

/* Moves from `entries` to `seen` each one that fills the bucket for whole threads. */
void waits_extract(struct wait_table *table, const struct row *row, const struct bucket *bucket,
		   entry_vec *entries, sighting_vec *seen);

void waits_encode_sightings(const struct wait_table *table, sighting_vec *seen, struct buf *out);

/* Appends a row for each sighting. */
bool waits_decode_sightings(struct cursor in, const struct wait_table *table, int64_t length,
			    struct rows *rows);

/* Writes the table from index `from` on; decoding appends. */
void wait_table_encode(const struct wait_table *table, size_t from, struct buf *out);
bool wait_table_decode(struct cursor in, struct wait_table *table);
void wait_table_free(struct wait_table *table);
