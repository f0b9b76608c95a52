/* A record is a bucket or a rollup: its place in time and among the others, without its stacks.
 *
 * Records form a forest. A rollup holds the sum of its children, so every sample is in exactly one
 * root, and a reader may take either a record or, while it is `divisible`, its children.
 * Collected, imported and pushed records never share a tree. */
#pragma once

#include "store/db.h"
#include "tiers/coverage.h"

/* Lets the last bucket of a slot arrive first. One that is later still is merged in by itself. */
#define ROLLUP_GRACE (3 * SECOND)
/* A push comes at the end of the time that it covers, which is up to a minute. */
#define PUSHED_ROLLUP_GRACE (80 * SECOND)

struct record {
	int64_t id, version;
	enum import_sort imported;
	enum tier tier;
	int64_t start; /* of the bucket, or of the rollup's slot */
	struct record_times times;
	int64_t covered; /* the summed length of its buckets */
	int64_t parent;	 /* 0 for a root */
	int64_t due;	 /* when it is to be rolled up; 0 if it has been, or never will be */
	bool divisible;	 /* its children are still there */
	int64_t tree;	 /* the shared tree that its stacks are in; 0 if it has its own */
	bool thinned;
	uint64_t lost_labels; /* label_bit() of each name that finer records tell more about */
	int64_t row_count, size;
	int64_t line_size;		 /* the part of `size` that its lines take */
	int64_t exact_count, exact_size; /* of the unthinned records that it was made from */
	span_vec spans;
	loss_vec losses;
	int64_t origin; /* see identity.h */
};

struct records {
	VEC(struct record) list;
};

/* Where a record is rolled up to; TIER_COUNT for nowhere. */
enum tier record_next_tier(const struct record *record);

/* The start of a query whose rows records_read() takes. */
#define SELECT_RECORDS "SELECT * FROM records "

/* Moves to the query's next row and reads it into `record`, in place of what that held. */
bool record_next(struct db *db, sqlite3_stmt *query, struct record *record);
void records_read(struct db *db, sqlite3_stmt *query, struct records *records);

/* Reads the record with this id into `record`; false if there is none. */
bool record_find(struct db *db, int64_t id, struct record *record);

/* Replaces `record` with its parent; false if it is a root. */
bool record_find_parent(struct db *db, struct record *record);

/* From the first bucket's start to the last one's end; zeroes if there is none. */
struct window records_extent(struct db *db);

/* Sets `due` for a record that is in no rollup yet. */
void record_schedule(struct record *record);

/* Adds or replaces it. */
void record_write(struct db *db, const struct record *record);
void record_delete(struct db *db, int64_t id);

/* Adds a child's times, losses and marks to a rollup. */
void record_absorb(struct record *rollup, const struct record *child);

void record_free(struct record *record);
DEFINE_AUTO_VALUE(record, record_free);
void records_free(struct records *records);
DEFINE_AUTO_VALUE(records, records_free);
