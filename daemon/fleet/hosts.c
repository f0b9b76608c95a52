#include "fleet/hosts.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/text.h"
#include "fleet/wire.h"

#define MISSED_HEARTBEATS 3

static void ask_for_reports(const struct layout *layout, UNUSED const void *context,
			    struct buf *sql)
{
	buf_printf(
		sql,
		"SELECT store, host, uuid, daemon_version, collecting, toUInt32(heard) AS second,"
		" heartbeat, shipped, oldest, newest, behind, %s FROM %s FINAL",
		layout->host_extras, layout_table(layout, TABLE_HOSTS));
}

/* Each run of a daemon has a row of its own. */
static void add_latest_reports(struct layout_list list, struct buf *sql)
{
	buf_printf(sql,
		   "SELECT store, host, uuid, daemon_version, collecting, second, toUInt8(second +"
		   " %d * heartbeat < toUInt32(now())) AS silent, oldest, newest, behind,"
		   " clock_offset, former, parted FROM (",
		   MISSED_HEARTBEATS);
	layouts_add_union(list, ask_for_reports, NULL, sql);
	buf_add_text(sql, ") ORDER BY second DESC, shipped DESC, run DESC LIMIT 1 BY store");
}

static struct fleet_host read_host(struct cursor *rows, struct arena *strings)
{
	struct fleet_host host = { .store = cursor_u64(rows) };

	host.name = wire_read_text(rows, strings);
	host.uuid = wire_read_text(rows, strings);
	host.version = wire_read_text(rows, strings);
	host.collecting = cursor_u8(rows);
	host.last_heard = cursor_u32(rows) * SECOND;
	host.silent = cursor_u8(rows);
	host.oldest = (int64_t)cursor_u64(rows);
	host.newest = (int64_t)cursor_u64(rows);
	host.behind = cursor_u64(rows);
	host.clock_offset = (int64_t)cursor_u64(rows);
	host.former = cursor_u64(rows);
	host.parted = (int64_t)cursor_u64(rows);
	return host;
}

/* An original that still runs may not have reported since it was copied, hence the last test. */
static bool has_taken_over(const struct fleet_host *copy, const struct fleet_host *original)
{
	return original->last_heard <= copy->parted &&
	       (original->silent || text_equal(original->name, copy->name));
}

static void drop_replaced(struct fleet_hosts *hosts)
{
	AUTO(map) struct map index = {};
	AUTO(map) struct map replaced = {};
	size_t kept = 0;

	vec_for_each(host, &hosts->list)
		map_insert(&index, host->store, NULL)->value = host - hosts->list.items;
	vec_for_each(host, &hosts->list) {
		const struct map_entry *former = map_find(&index, host->former);

		if (former && has_taken_over(host, &hosts->list.items[former->value]))
			map_insert(&replaced, host->former, NULL);
	}
	vec_for_each(host, &hosts->list)
		if (!map_find(&replaced, host->store))
			hosts->list.items[kept++] = *host;
	hosts->list.count = kept;
}

static int compare_hosts(const void *left, const void *right)
{
	const struct fleet_host *a = left, *b = right;

	return strverscmp(a->name, b->name) ?: COMPARE(b->last_heard, a->last_heard);
}

int hosts_list(struct clickhouse *server, struct layout_list list, struct fleet_hosts *hosts,
	       struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	add_latest_reports(list, &sql);
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		vec_push(&hosts->list, read_host(&rows, &hosts->strings));
	drop_replaced(hosts);
	vec_sort(&hosts->list, compare_hosts);
	return clickhouse_check_rows(&rows, err);
}

void fleet_hosts_free(struct fleet_hosts *hosts)
{
	vec_free(&hosts->list);
	arena_free(&hosts->strings);
}

int hosts_survey(struct clickhouse *server, struct layout_list list,
		 struct hosts_overview *overview, struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	buf_printf(&sql,
		   "SELECT min(oldest), max(newest), countIf(silent = 0 AND abs(clock_offset) > "
		   "%" PRId64 ") FROM (",
		   CLOCK_TOLERANCE);
	add_latest_reports(list, &sql);
	buf_add_text(&sql, ") WHERE newest > 0");
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	if (reply.size) {
		overview->oldest = (int64_t)cursor_u64(&rows);
		overview->newest = (int64_t)cursor_u64(&rows);
		overview->wrong_clocks = cursor_u64(&rows);
	}
	return clickhouse_check_rows(&rows, err);
}
