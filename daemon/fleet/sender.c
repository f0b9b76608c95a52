#include "fleet/sender.h"

#include <inttypes.h>

#include "base/log.h"

void sender_identify(struct sender *sender, struct store *store)
{
	struct store_status status = {};

	store_get_status(store, &status);
	memcpy(sender->uuid, status.uuid, sizeof(sender->uuid));
	sender->store = sender_store_key(status.uuid);
	sender->former = *status.former_uuid ? sender_store_key(status.former_uuid) : 0;
	sender->parted = status.became_host_at;
}

/* ClickHouse gives whole seconds, at some moment during the call. */
int sender_measure_clock(struct sender *sender, struct clickhouse *server, struct error *err)
{
	int64_t before = clock_wall(), theirs;
	uint64_t seconds;

	if (clickhouse_number(server, &seconds, err, "SELECT toUInt64(toUInt32(now()))") < 0)
		return error_code(err->code);
	theirs = (uint32_t)seconds * SECOND;
	sender->clock_offset = MAX(before - theirs - SECOND, 0) + MIN(clock_wall() - theirs, 0);
	return 0;
}

static void ask_for_runs(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct sender *sender = context;

	buf_printf(sql,
		   "SELECT store, shipped, %s FROM %s WHERE store IN (%" PRIu64 ", %" PRIu64 ")",
		   layout->host_extras, layout_table(layout, TABLE_HOSTS), sender->store,
		   sender->former);
}

/* *others is how far other runs have shipped under this UUID. */
static int read_positions(const struct sender *sender, struct clickhouse *server,
			  struct layout_list list, int64_t *shipped, int64_t *others,
			  struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	*shipped = *others = 0;
	buf_add_text(&sql, "SELECT store, run, max(shipped) FROM (");
	layouts_add_union(list, ask_for_runs, sender, &sql);
	buf_add_text(&sql, ") GROUP BY store, run");
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		bool own = cursor_u64(&rows) == sender->store;
		bool this_run = (int64_t)cursor_u64(&rows) == sender->run;
		int64_t version = (int64_t)cursor_u64(&rows);

		*shipped =
			MAX(*shipped, own ? version : MIN(version, sender->parted / MICROSECOND));
		if (own && !this_run)
			*others = MAX(*others, version);
	}
	return clickhouse_check_rows(&rows, err);
}

/* Versions are times in microseconds, so two stores hardly ever make the same one. */
static int has_version(struct store *store, int64_t version, struct error *err)
{
	AUTO(store_change) struct store_change change = {};
	int result = store_next_change(store, version - 1, &change, err);

	return result < 0 && !change.version ? result : change.version == version;
}

int sender_check_in(struct sender *sender, struct store *store, struct clickhouse *server,
		    struct layout_list list, int64_t *shipped, struct error *err)
{
	int64_t others;
	int ours;

	if (read_positions(sender, server, list, shipped, &others, err) < 0)
		return error_code(err->code);
	/* An earlier run may have been killed between telling the fleet and moving its cursor. */
	ours = others <= sender->trusted ? 1 : has_version(store, others, err);
	if (ours < 0 || (!ours && store_become_new_host(store, err) < 0))
		return error_code(err->code);
	if (ours) {
		sender->trusted = MAX(sender->trusted, others);
		return 0;
	}
	log_info(
		"the fleet has data of store %s that this copy of it lacks, so it takes a new UUID",
		sender->uuid);
	sender_identify(sender, store);
	return 1;
}

bool sender_inherited_rollup(const struct sender *sender, const struct store_change *change)
{
	return change->step && !change->deleted && !change->partial &&
	       sender_store_key(change->uuid) != sender->store;
}

static void ask_for_finer(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct store_change *rollup = context;

	buf_printf(sql,
		   "SELECT id FROM %s WHERE imported = %d AND step < %" PRId64
		   " AND start >= %" PRId64 " AND start <= %" PRId64 " AND store = %" PRIu64
		   " AND first_start <= %" PRId64,
		   layout_table(layout, TABLE_RECORDS), !rollup->bucket->collected,
		   rollup->step / SECOND, rollup->bucket->start, rollup->first,
		   sender_store_key(rollup->uuid), rollup->first);
}

int sender_find_finer(struct clickhouse *server, struct layout_list list,
		      const struct store_change *rollup, struct error *err)
{
	AUTO(buf) struct buf finer = {};
	uint64_t count;

	layouts_add_union(list, ask_for_finer, rollup, &finer);
	if (clickhouse_number(server, &count, err, "SELECT count() FROM (%s)", buf_text(&finer)) <
	    0)
		return error_code(err->code);
	return count > 0;
}
