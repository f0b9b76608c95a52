/* The content of a record: a row for each kind and label set, and each row's stacks.
 * Totals and stacks are encoded apart, so that a series reads no stack. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "profile/bucket.h"

typedef VEC(struct bucket_entry) entry_vec;

struct row {
	int64_t set;
	const struct kind *kind;
	uint32_t count; /* of its entries */
	uint32_t index; /* its place in the record that it was read from */
	uint64_t period;
	uint64_t samples, weight, events;
	/* Of a level only: how many of the record's buckets hold the row's series. */
	uint64_t snapshots;
	uint64_t tau;	/* stacks lighter than this were sampled; 0 if none was */
	int64_t active; /* the summed length of the buckets that it was in */
	/* Where its entries are in `stacks`. With no size it has one, the whole row, at `node`. */
	uint32_t offset, size, node;
};

/* All zeroes is an empty one. */
struct rows {
	VEC(struct row) list;
	struct buf stacks;
};

/* Sums stop at the largest value rather than wrap. */
static inline uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

/* `value` times `part` over `whole`, rounded down; 0 if `whole` is. */
static inline uint64_t scale_exactly(uint64_t value, uint64_t part, uint64_t whole)
{
	return whole ? (uint64_t)((unsigned __int128)value * part / whole) : 0;
}

static inline bool entry_is_empty(const struct bucket_entry *entry)
{
	return !entry->samples && !entry->weight && !entry->events;
}

static inline void entry_add(struct bucket_entry *sum, const struct bucket_entry *entry)
{
	sum->samples = add_capped(sum->samples, entry->samples);
	sum->weight = add_capped(sum->weight, entry->weight);
	sum->events = add_capped(sum->events, entry->events);
}

/* Tells apart the rows of a record by their kind and label set. */
static inline uint64_t row_key(const struct row *row)
{
	return (uint64_t)row->set << 32 | (uint32_t)(uintptr_t)row->kind;
}

/* Sorts by node, sums those with one node, and drops those with nothing in them. */
void entries_normalize(entry_vec *entries);

/* Adds a row with these normalized entries, and takes its totals from them. A row with none is left
 * out, unless it is of a level: a heap that was empty counts towards the mean. */
void rows_add(struct rows *rows, struct row row, const entry_vec *entries);

/* Appends a row's entries. False if they are malformed or name a node past `node_count`. */
bool rows_entries(const struct rows *rows, const struct row *row, size_t node_count,
		  entry_vec *entries);

/* `covered` is the record's. */
void rows_encode_totals(const struct rows *rows, int64_t covered, struct buf *out);
bool rows_decode_totals(struct cursor in, int64_t covered, struct rows *rows);

void rows_free(struct rows *rows);
DEFINE_AUTO_VALUE(rows, rows_free);
