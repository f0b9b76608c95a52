#include "fleet/expire.h"

#include <inttypes.h>

#include "fleet/plan.h"
#include "fleet/wire.h"

#define ORPHANS " AND record GLOBAL IN orphans"

/* What expires on one day, in one format's tables. */
struct partition {
	struct clickhouse *server;
	const struct layout *layout;
	const char *day; /* a literal */
};

/* An orphan is a record that no rollup holds, as the last ones of a host that went for good.
 * Orphans stand in for the rollups, and move to the partition that those would have gone to. */
struct orphans {
	uint16_t retained;
	struct buf records;
};

/* The server knows them, even those that a later release has added. */
static int list_columns(struct clickhouse *server, const char *table, struct buf *list,
			struct error *err)
{
	AUTO_FREE char *sql = xasprintf("SELECT name FROM system.columns WHERE database ="
					" currentDatabase() AND table = '%s' AND name != 'expires'",
					table);
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (clickhouse_select(server, sql, NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		struct cursor name = cursor_blob(&rows);

		buf_printf(list, "`%.*s`, ", (int)cursor_left(&name), name.at);
	}
	if (!list->size)
		cursor_fail(&rows);
	return clickhouse_check_rows(&rows, err);
}

static int copy(const struct partition *from, const struct orphans *orphans, enum fleet_table table,
		const char *condition, struct error *err)
{
	const struct attachment keys[] = { { "orphans", "record UInt64", &orphans->records }, {} };
	const char *name = layout_table(from->layout, table);
	AUTO(buf) struct buf columns = {};
	AUTO_FREE char *sql = NULL;

	if (list_columns(from->server, name, &columns, err) < 0)
		return error_code(err->code);
	sql = xasprintf("INSERT INTO %s (%sexpires) SELECT %sexpires + (%u - toUInt16(expires))"
			" FROM %s WHERE expires = %s%s",
			name, buf_text(&columns), buf_text(&columns), orphans->retained, name,
			from->day, condition);
	return clickhouse_run(from->server, sql, keys, err);
}

static int move_orphans(const struct partition *from, const struct orphans *orphans,
			struct error *err)
{
	AUTO_FREE char *stacks = xasprintf(" AND stack GLOBAL IN (SELECT arrayJoin(stack_ids) FROM"
					   " %s WHERE expires = %s" ORPHANS ")",
					   layout_table(from->layout, TABLE_SAMPLES), from->day);
	AUTO_FREE char *frames =
		xasprintf(" AND frame GLOBAL IN (SELECT arrayJoin(frame_ids) FROM"
			  " %s WHERE expires = %s%s)",
			  layout_table(from->layout, TABLE_STACKS), from->day, stacks);
	int result = copy(from, orphans, TABLE_FRAMES, frames, err);

	result = result ?: copy(from, orphans, TABLE_STACKS, stacks, err);
	result = result ?: copy(from, orphans, TABLE_SAMPLES, ORPHANS, err);
	return result ?: copy(from, orphans, TABLE_RECORDS, ORPHANS, err);
}

/* A late bucket may be in no rollup of its slot, and costs little to keep. */
static void ask_for_orphans(const struct partition *partition, struct buf *sql)
{
	const char *records = layout_table(partition->layout, TABLE_RECORDS);

	buf_printf(sql,
		   "SELECT toUInt16(retained), groupUniqArray(record) FROM %s WHERE expires = %s"
		   " AND retained > toDate(now(), 'UTC') AND (late = 1 OR (1",
		   records, partition->day);
	for (enum tier tier = TIER_5_MINUTES; tier < TIER_COUNT; tier++) {
		int64_t seconds = tier_step(tier) / SECOND;

		buf_printf(sql, " AND (step >= %" PRId64 " OR ", seconds);
		plan_add_slot_key(tier, sql);
		buf_add_text(sql, " GLOBAL NOT IN (SELECT ");
		plan_add_slot_key(tier, sql);
		buf_printf(sql, " FROM %s WHERE step = %" PRId64 "))", records, seconds);
	}
	buf_add_text(sql, ")) GROUP BY retained");
}

static int keep_orphans(const struct partition *partition, struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;
	int result = 0;

	ask_for_orphans(partition, &sql);
	if (clickhouse_select(partition->server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows) && !result;) {
		struct orphans orphans = { .retained = cursor_u16(&rows) };
		struct cursor records = wire_read_numbers(&rows);

		buf_add(&orphans.records, records.at, cursor_left(&records));
		result = rows.failed ? 0 : move_orphans(partition, &orphans, err);
		buf_free(&orphans.records);
	}
	return result ?: clickhouse_check_rows(&rows, err);
}

/* Before 23.12, a query cannot lift the limit on what may be dropped. Deleting the rows has no such
 * limit. That runs in the background, so it is not asked for again while it is under way. */
static int delete_rows(const struct partition *partition, const char *table, struct error *err)
{
	AUTO_FREE char *action = xasprintf("DELETE WHERE expires = %s", partition->day);
	uint64_t running;

	if (clickhouse_number(partition->server, &running, err,
			      "SELECT count() FROM system.mutations WHERE database ="
			      " currentDatabase() AND table IN ('%s', '%s_local') AND is_done = 0"
			      " AND position(command, %s) > 0",
			      table, table, partition->day) < 0)
		return error_code(err->code);
	return running ? 0 : schema_alter(partition->server, table, action, err);
}

static int drop(const struct partition *partition, enum fleet_table table, struct error *err)
{
	const char *name = layout_table(partition->layout, table);
	AUTO_FREE char *action = xasprintf("DROP PARTITION %s", partition->day);
	int result = table == TABLE_RECORDS ? keep_orphans(partition, err) : 0;

	result = result ?: schema_alter(partition->server, name, action, err);
	return result == -EFBIG ? delete_rows(partition, name, err) : result;
}

/* `failure` keeps the first. */
static void note_failure(struct error *failure, const char *table, struct error *err)
{
	error_prefix(err, "cannot expire the fleet's %s", table);
	if (!failure->code)
		*failure = *err;
}

/* Drops the days up to `last`. Returns the last day of which the table is sure to be rid. */
static uint16_t expire_table(struct clickhouse *server, const struct layout *layout,
			     enum fleet_table table, uint16_t last, struct error *failure)
{
	const char *name = layout_table(layout, table);
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct error err = {};
	struct cursor rows;

	buf_printf(&sql, "SELECT DISTINCT toUInt16(expires) FROM %s WHERE expires <= ", name);
	sql_add_date(&sql, last);
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, &err) < 0) {
		note_failure(failure, name, &err);
		return 0;
	}
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows) >= sizeof(uint16_t);) {
		uint16_t day = cursor_u16(&rows);
		AUTO(buf) struct buf date = {};

		sql_add_date(&date, day);
		if (drop(&(struct partition){ server, layout, buf_text(&date) }, table, &err) < 0) {
			note_failure(failure, name, &err);
			last = (uint16_t)MIN(last, MAX(day - 1, 0));
		}
	}
	return last;
}

/* While a day's records are there, queries may read them, and their orphans may not have moved. So
 * their samples, stacks and frames stay too. */
static void expire_layout(struct clickhouse *server, const struct layout *layout, uint16_t today,
			  struct error *failure)
{
	uint16_t unused = expire_table(server, layout, TABLE_RECORDS, today, failure);

	for (enum fleet_table table = TABLE_SAMPLES; table < TABLE_COUNT; table++) {
		uint16_t last = table <= TABLE_FRAMES ? unused : today;

		if (last && layout_table(layout, table))
			expire_table(server, layout, table, last, failure);
	}
}

int expire_partitions(const struct clickhouse *connection, struct layout_list list,
		      struct error *err)
{
	AUTO(clickhouse) struct clickhouse *server = clickhouse_peer(connection, NULL);
	struct error failure = {};
	uint64_t now;

	/* The first limit is 50 GB. With the second, which is on from 25.7, each shard would run
	 * copy()'s statement by itself, without the attached table. */
	if (clickhouse_turn_off(server, "max_partition_size_to_drop", err) < 0 ||
	    clickhouse_turn_off(server, "parallel_distributed_insert_select", err) < 0 ||
	    clickhouse_number(server, &now, err, "SELECT toUInt64(toUInt32(now()))") < 0)
		return error_wrap(err, "cannot expire the fleet's tables");
	vec_for_each(layout, &list)
		expire_layout(server, layout, (uint16_t)(now / (DAY / SECOND)), &failure);
	*err = failure;
	return failure.code;
}
