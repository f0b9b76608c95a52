/* The fleet's tables; docs/fleet.md describes them. They are stored data: a change needs a new
 * version, and every earlier one must stay readable. */
#pragma once

#include "base/clock.h"
#include "fleet/clickhouse.h"

#define SCHEMA_VERSION 1

/* In the order in which they expire, so that nothing is left that refers to what has gone. */
enum table {
	TABLE_RECORDS,
	TABLE_SAMPLES,
	TABLE_STACKS,
	TABLE_FRAMES,
	TABLE_RELEASES,
	TABLE_HOSTS,
	TABLE_COUNT,
};

/* Makes the tables if there are none, or if they are known to be `incomplete`.
 * -ENOTSUP if they are of a later version. */
MUST_CHECK int schema_prepare(struct clickhouse *server, bool incomplete, struct error *err);

/* -ENODATA if there are no tables, and -ENOTSUP if they are of a later version. */
MUST_CHECK int schema_check(struct clickhouse *server, struct error *err);

const char *schema_name(enum table table);

/* Appends the names of the columns that a row is written with, in order. `expires` is the last. */
void schema_add_columns(enum table table, struct buf *sql);

MUST_CHECK int schema_insert(struct clickhouse *server, enum table table, const struct buf *rows,
			     struct error *err);

/* Drops what expires on that day, on every shard. */
MUST_CHECK int schema_drop(struct clickhouse *server, enum table table, uint16_t day,
			   struct error *err);

/* For how long collected records of a step are kept, at least; 0 is a bucket's step. */
int64_t schema_lifetime(int64_t step, int64_t retention);

/* The first day on which something that is needed until `time` may go. */
uint16_t schema_expiry(int64_t time);
