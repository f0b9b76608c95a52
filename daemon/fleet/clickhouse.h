/* ClickHouse's HTTP interface. No error holds a password.
 *
 * A failure that may pass gives -EBUSY, a deadline -ETIME, a memory limit -ENOMEM, a missing table
 * or database -ENODATA, and a partition that the server finds too large to drop -EFBIG. */
#pragma once

#include "base/budget.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "fleet/settings.h"

/* Who we are to the servers. It never changes once loaded, so threads may share it. */
struct fleet_account {
	const struct fleet_options *options;
	char *user, *password; /* NULL without a credentials file */
};

MUST_CHECK int fleet_account_load(const struct fleet_options *options, struct fleet_account **ret,
				  struct error *err);

/* libcurl opens that file at each connection, so call this once privileges are dropped. */
MUST_CHECK int fleet_account_check_ca(const struct fleet_account *account, struct error *err);

void fleet_account_free(struct fleet_account *account);
DEFINE_AUTO(fleet_account, fleet_account_free);

/* A URL without its password and parameters. The caller frees it. NULL if it is not a URL. */
char *clickhouse_shown_url(const char *url);

/* One connection, for one thread. It is made when it is first needed. */
struct clickhouse;

/* Calls stop at the budget's deadline, or at *deadline if that is not 0. Either may be NULL. */
ALLOCATES struct clickhouse *clickhouse_new(const struct fleet_account *account, const char *url,
					    const struct budget *budget,
					    const _Atomic int64_t *deadline);
void clickhouse_free(struct clickhouse *server);
DEFINE_AUTO(clickhouse, clickhouse_free);

/* A connection with the same account, limits and settings. A NULL `url` is the same server. */
ALLOCATES struct clickhouse *clickhouse_peer(const struct clickhouse *server, const char *url);

const struct fleet_options *clickhouse_options(const struct clickhouse *server);

/* A table that is sent with one statement, and reaches every shard. It must not be empty. */
struct attachment {
	const char *name, *structure;
	const struct buf *rows;
};

/* Fills `rows` with the answer, in RowBinary. `attachments` may be NULL, or ends with an
 * empty one. */
MUST_CHECK int clickhouse_select(struct clickhouse *server, const char *sql,
				 const struct attachment *attachments, struct buf *rows,
				 struct error *err);

/* A SELECT of one UInt64. No row gives 0. */
MUST_CHECK PRINTF(4, 5) int clickhouse_number(struct clickhouse *server, uint64_t *ret,
					      struct error *err, const char *format, ...);

/* Sets a setting to 0 for all later statements, if this version of ClickHouse has it. The name must
 * outlive the connection. */
MUST_CHECK int clickhouse_turn_off(struct clickhouse *server, const char *setting,
				   struct error *err);

/* A statement that gives no rows. */
MUST_CHECK int clickhouse_run(struct clickhouse *server, const char *sql,
			      const struct attachment *attachments, struct error *err);

/* As above, but outside the database, which may not exist yet. */
MUST_CHECK int clickhouse_define(struct clickhouse *server, const char *sql, struct error *err);

/* `into` is a table with its columns. Returns once every shard has the rows; none is no call. */
MUST_CHECK int clickhouse_insert(struct clickhouse *server, const char *into,
				 const struct buf *rows, struct error *err);

/* Of all inserts so far, after compression. */
uint64_t clickhouse_bytes_sent(const struct clickhouse *server);

/* Call after reading a SELECT's rows. */
MUST_CHECK int clickhouse_check_rows(const struct cursor *rows, struct error *err);
