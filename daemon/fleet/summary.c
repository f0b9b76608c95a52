#include "fleet/summary.h"

#include <inttypes.h>

#include "base/version.h"
#include "fleet/wire.h"
#include "store/releases.h"

static uint64_t release_key(const char *service, const char *release)
{
	return hash_string(release, hash_string(service, 0));
}

/* Whose sums a row holds. Of a store's rows for one release, the highest version counts. */
struct release_report {
	uint64_t store;
	int64_t version;
	bool withdrawn;
};

static bool has_changed(struct host_summary *summary, const struct source_release *release,
			uint64_t store)
{
	uint64_t figures[] = { release->first_seen, release->last_seen, release->cpu.samples };
	uint64_t hash = hash_bytes(figures, sizeof(figures), 0);
	struct map_entry *sent = map_insert(
		&summary->releases, store + release_key(release->service, release->release), NULL);
	bool changed = sent->value != hash;

	sent->value = hash;
	return changed;
}

static void add_release(const struct sender *sender, const struct source_release *release,
			struct release_report report, struct buf *out)
{
	/* By the week, or a long retention would put one insert in too many partitions. */
	int64_t until = time_floor(release->last_seen + sender->retention, 7 * DAY) + 6 * DAY;

	wire_text(out, release->service);
	wire_text(out, release->release);
	wire_u64(out, report.store);
	wire_u64(out, report.version);
	wire_u64(out, release->first_seen);
	wire_u64(out, report.withdrawn ? 0 : release->last_seen);
	wire_double(out, release->cpu.weight);
	wire_u64(out, release->cpu.samples);
	wire_u16(out, schema_expiry(until));
}

static void add_changed(struct host_summary *summary, const struct source_releases *releases,
			struct release_report report, int64_t now, struct buf *out)
{
	vec_for_each(release, &releases->list)
		if (release->last_seen > now - summary->sender->retention &&
		    has_changed(summary, release, report.store))
			add_release(summary->sender, release, report, out);
}

static void ask_for_sent(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct sender *sender = context;

	buf_printf(sql, "SELECT service, release, last_seen FROM %s WHERE store = %" PRIu64,
		   layout_table(layout, TABLE_RELEASES), sender->store);
}

/* Withdraws the releases that the store no longer has, though they are too recent to have expired
 * there: only deleted imports had them. */
static int add_withdrawals(const struct host_summary *summary, const struct source_releases *kept,
			   int64_t horizon, int64_t version, struct buf *out, struct error *err)
{
	AUTO(map) struct map keys = {};
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	struct cursor rows;

	vec_for_each(release, &kept->list)
		map_insert(&keys, release_key(release->service, release->release), NULL);
	buf_add_text(&sql, "SELECT service, release, max(last_seen) FROM (");
	layouts_add_union(*summary->layouts, ask_for_sent, summary->sender, &sql);
	buf_add_text(&sql, ") GROUP BY service, release");
	if (clickhouse_select(summary->server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		struct source_release sent = { .service = wire_read_text(&rows, &texts) };

		sent.release = wire_read_text(&rows, &texts);
		sent.last_seen = (int64_t)cursor_u64(&rows);
		if (sent.last_seen > horizon &&
		    !map_find(&keys, release_key(sent.service, sent.release)))
			add_release(
				summary->sender, &sent,
				(struct release_report){ summary->sender->store, version, true },
				out);
	}
	return clickhouse_check_rows(&rows, err);
}

static void add_host(const struct sender *sender, const struct store_cursor *cursor,
		     struct window held, int64_t now, struct buf *out)
{
	wire_u64(out, sender->store);
	wire_text(out, sender->uuid);
	wire_text(out, sender->host);
	wire_text(out, SMOLDER_VERSION);
	wire_u8(out, sender->collecting);
	wire_u32(out, (uint32_t)(sender->heartbeat / SECOND));
	wire_u64(out, cursor->version);
	wire_u64(out, cursor->behind);
	wire_u64(out, held.to ? CLAMP(now - sender->retention, held.from, held.to) : 0);
	wire_u64(out, held.to);
	wire_u64(out, sender->run);
	wire_u64(out, sender->clock_offset);
	wire_u64(out, sender->former);
	wire_u64(out, sender->parted ? sender->parted - sender->clock_offset : 0);
	wire_u16(out, schema_expiry(now + sender->retention));
}

int summary_send(struct host_summary *summary, struct store *store,
		 const struct store_cursor *cursor, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	AUTO(source_releases) struct source_releases inherited = {};
	AUTO(buf) struct buf changed = {};
	AUTO(buf) struct buf host = {};
	struct store_status status = {};
	int64_t now = clock_wall() - summary->sender->clock_offset;

	if (store_split_releases(store, &releases, &inherited, err) < 0)
		return error_code(err->code);
	if (summary->any_deleted || summary->releases.count > 3 * releases.list.count)
		map_free(&summary->releases);
	add_changed(summary, &releases,
		    (struct release_report){ summary->sender->store, .version = cursor->version },
		    now, &changed);
	/* With the lowest version, these count only if the original never sent its own. */
	add_changed(summary, &inherited,
		    (struct release_report){ .store = summary->sender->former }, now, &changed);
	store_get_status(store, &status);
	if (summary->any_deleted &&
	    add_withdrawals(summary, &releases, clock_wall() - status.retention, cursor->version,
			    &changed, err) < 0)
		return error_code(err->code);
	add_host(summary->sender, cursor, (struct window){ status.oldest, status.newest }, now,
		 &host);
	if (schema_insert(summary->server, TABLE_RELEASES, &changed, err) < 0 ||
	    schema_insert(summary->server, TABLE_HOSTS, &host, err) < 0)
		return error_code(err->code);
	summary->any_deleted = false;
	return 0;
}

void summary_clear(struct host_summary *summary)
{
	map_free(&summary->releases);
}
