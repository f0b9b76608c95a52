#include "fleet/expire.h"

#include <inttypes.h>

#include "fleet/plan.h"
#include "fleet/schema.h"
#include "fleet/wire.h"

#define ORPHANS " AND record GLOBAL IN orphans"

/* A host that went for good never rolled its last records up. They stand in for the rollups, and
 * move to the partition that those would have gone to. */
struct move {
	struct clickhouse *server;
	const char *day; /* a literal */
	uint16_t retained;
	struct buf records;
};

static int copy(struct move *move, enum table table, const char *condition, struct error *err)
{
	const struct attachment orphans[] = { { "orphans", "record UInt64", &move->records }, {} };
	AUTO(buf) struct buf sql = {};

	buf_printf(&sql, "INSERT INTO %s (", schema_name(table));
	schema_add_columns(table, &sql);
	buf_add_text(&sql, ") SELECT ");
	schema_add_columns(table, &sql);
	buf_printf(&sql, " + (%u - toUInt16(expires)) FROM %s WHERE expires = %s%s", move->retained,
		   schema_name(table), move->day, condition);
	return clickhouse_run(move->server, buf_text(&sql), orphans, err);
}

static int move_orphans(struct move *move, struct error *err)
{
	AUTO_FREE char *stacks = xasprintf(" AND stack GLOBAL IN (SELECT arrayJoin(stack_ids) FROM"
					   " samples WHERE expires = %s" ORPHANS ")",
					   move->day);
	AUTO_FREE char *frames = xasprintf(" AND frame GLOBAL IN (SELECT arrayJoin(frame_ids) FROM"
					   " stacks WHERE expires = %s%s)",
					   move->day, stacks);
	int result = copy(move, TABLE_FRAMES, frames, err);

	result = result ?: copy(move, TABLE_STACKS, stacks, err);
	result = result ?: copy(move, TABLE_SAMPLES, ORPHANS, err);
	return result ?: copy(move, TABLE_RECORDS, ORPHANS, err);
}

/* A late bucket may be in no rollup of its slot, and costs little to keep. */
static void ask_for_orphans(const char *day, struct buf *sql)
{
	buf_printf(
		sql,
		"SELECT toUInt16(retained), groupUniqArray(record) FROM records WHERE expires = %s"
		" AND retained > toDate(now(), 'UTC') AND (late = 1 OR (1",
		day);
	for (size_t i = 0; i < PLAN_TIERS; i++) {
		int64_t seconds = plan_steps[i] / SECOND;

		buf_printf(sql, " AND (step >= %" PRId64 " OR ", seconds);
		plan_add_slot_key(plan_steps[i], sql);
		buf_add_text(sql, " GLOBAL NOT IN (SELECT ");
		plan_add_slot_key(plan_steps[i], sql);
		buf_printf(sql, " FROM records WHERE step = %" PRId64 "))", seconds);
	}
	buf_add_text(sql, ")) GROUP BY retained");
}

static int keep_orphans(struct clickhouse *server, uint16_t day, struct error *err)
{
	AUTO(buf) struct buf date = {};
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;
	int result = 0;

	sql_add_date(&date, day);
	ask_for_orphans(buf_text(&date), &sql);
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows) && !result;) {
		struct move move = { server, buf_text(&date), cursor_u16(&rows), {} };
		struct cursor records = cursor_slice(&rows, cursor_count(&rows) * sizeof(uint64_t));

		buf_add(&move.records, records.at, cursor_left(&records));
		result = rows.failed ? 0 : move_orphans(&move, err);
		buf_free(&move.records);
	}
	return result ?: clickhouse_check_rows(&rows, err);
}

static int expire_table(struct clickhouse *server, enum table table, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("SELECT DISTINCT toUInt16(expires) FROM %s WHERE expires <="
					" toDate(now(), 'UTC')",
					schema_name(table));
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (clickhouse_select(server, sql, NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows) >= sizeof(uint16_t);) {
		uint16_t day = cursor_u16(&rows);

		/* Asked anew for each table, since the day may have begun after the first. */
		if (table != TABLE_RECORDS && table <= TABLE_FRAMES &&
		    expire_table(server, TABLE_RECORDS, err) < 0)
			return error_code(err->code);
		if ((table == TABLE_RECORDS && keep_orphans(server, day, err) < 0) ||
		    schema_drop(server, table, day, err) < 0)
			return error_code(err->code);
	}
	return clickhouse_check_rows(&rows, err);
}

int expire_partitions(struct clickhouse *server, struct error *err)
{
	for (enum table table = 0; table < TABLE_COUNT; table++)
		if (expire_table(server, table, err) < 0)
			return error_wrap(err, "cannot expire the fleet's %s", schema_name(table));
	return 0;
}
