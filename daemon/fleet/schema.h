/* Makes, checks and fills the fleet's tables, on one server or on every shard of a cluster. */
#pragma once

#include "base/clock.h"
#include "fleet/clickhouse.h"
#include "fleet/layout.h"

/* For a host. Makes the current format's tables if there are none, or if they are known to be
 * `incomplete`, and gives the formats that the database then has. -ENOTSUP if it has only later
 * ones. */
MUST_CHECK int schema_prepare(struct clickhouse *server, bool incomplete, struct layout_list *ret,
			      struct error *err);

/* -ENOTSUP for a cluster in which each replica would get only part of the rows. */
MUST_CHECK int schema_check_replicas(struct clickhouse *server, struct error *err);

/* For a reader. -ENODATA if there are no tables, and -ENOTSUP if any is of a later format. */
MUST_CHECK int schema_find(struct clickhouse *server, struct layout_list *ret, struct error *err);

/* Into the current format. A row has the table's columns in their order, and then `expires`. */
MUST_CHECK int schema_insert(struct clickhouse *server, enum fleet_table table,
			     const struct buf *rows, struct error *err);

/* Runs "ALTER TABLE name ACTION" on every shard. */
MUST_CHECK int schema_alter(struct clickhouse *server, const char *table, const char *action,
			    struct error *err);

/* For how long collected records of a step are kept, at least; 0 is a bucket's step. */
int64_t schema_lifetime(int64_t step, int64_t retention);

/* The first day on which something that is needed until `time` may go. */
uint16_t schema_expiry(int64_t time);
