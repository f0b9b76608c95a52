#include "fleet/sender.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "fleet/wire.h"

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

/* What the fleet was told under this store's UUID, and under the one before. */
struct fleet_position {
	int64_t shipped;
	int64_t by_other_runs;
	bool by_other_name;
};

static void ask_for_runs(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct sender *sender = context;

	buf_printf(sql,
		   "SELECT store, host, shipped, %s FROM %s WHERE store IN (%" PRIu64 ", %" PRIu64
		   ")",
		   layout->host_extras, layout_table(layout, TABLE_HOSTS), sender->store,
		   sender->former);
}

static int read_position(const struct sender *sender, struct clickhouse *server,
			 struct layout_list list, struct fleet_position *position,
			 struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	struct cursor rows;

	buf_add_text(&sql, "SELECT store, run, host, max(shipped) FROM (");
	layouts_add_union(list, ask_for_runs, sender, &sql);
	buf_add_text(&sql, ") GROUP BY store, run, host");
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		bool own = cursor_u64(&rows) == sender->store;
		bool this_run = (int64_t)cursor_u64(&rows) == sender->run;
		const char *name = wire_read_text(&rows, &texts);
		int64_t version = (int64_t)cursor_u64(&rows);

		if (!own)
			version = MIN(version, sender->parted / MICROSECOND);
		position->shipped = MAX(position->shipped, version);
		if (own && !this_run) {
			position->by_other_runs = MAX(position->by_other_runs, version);
			position->by_other_name |= !text_equal(name, sender->host);
		}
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

/* 1 if all that the fleet was told under this UUID came from this store, else 0. */
static int is_alone(const struct sender *sender, struct store *store,
		    const struct fleet_position *position, struct error *err)
{
	if (position->by_other_name)
		return 0;
	if (position->by_other_runs <= sender->trusted)
		return 1;
	/* An earlier run may have been killed between telling the fleet and moving its cursor. */
	return has_version(store, position->by_other_runs, err);
}

int sender_check_in(struct sender *sender, struct store *store, struct clickhouse *server,
		    struct layout_list list, int64_t *shipped, struct error *err)
{
	struct fleet_position position = {};
	int alone = read_position(sender, server, list, &position, err) ?:
			    is_alone(sender, store, &position, err);

	if (alone < 0 || (!alone && store_become_new_host(store, err) < 0))
		return error_code(err->code);
	*shipped = position.shipped;
	if (alone) {
		sender->trusted = MAX(sender->trusted, position.by_other_runs);
		return 0;
	}
	log_info("another copy of store %s has shipped to the fleet, so this one takes a new UUID",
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
		   "SELECT toUInt8(%d) AS layout, host, first_start FROM %s WHERE imported = %d AND"
		   " step < %" PRId64 " AND start >= %" PRId64 " AND start < %" PRId64
		   " AND store = %" PRIu64,
		   layout->format, layout_table(layout, TABLE_RECORDS), rollup->imported,
		   rollup->step / SECOND, rollup->bucket->start,
		   rollup->bucket->start + rollup->step, sender_store_key(rollup->uuid));
}

/* In format 1, clones shipped side by side under one UUID. Each of them must still send its rollup
 * of the slot in which they part, or the other's would hide its records. */
int sender_find_finer(const struct sender *sender, struct clickhouse *server,
		      struct layout_list list, const struct store_change *rollup, struct error *err)
{
	AUTO(buf) struct buf finer = {};
	AUTO(buf) struct buf name = {};
	uint64_t found;

	layouts_add_union(list, ask_for_finer, rollup, &finer);
	sql_add_literal(&name, sender->host);
	if (clickhouse_number(
		    server, &found, err,
		    "SELECT toUInt64(countIf(first_start <= %" PRId64 ") > 0 AND"
		    " (uniqExact(host) = 1 OR countIf(layout = 1 AND host = %s) = 0)) FROM (%s)",
		    rollup->first, buf_text(&name), buf_text(&finer)) < 0)
		return error_code(err->code);
	return found > 0;
}
