#include "fleet/summary.h"

#include <inttypes.h>

#include "base/version.h"
#include "fleet/wire.h"
#include "profile/source.h"

static bool has_changed(struct summary *summary, const struct source_release *release)
{
	uint64_t figures[] = { release->first_seen, release->last_seen, release->cpu.samples };
	uint64_t hash = hash_bytes(figures, sizeof(figures), 0);
	struct map_entry *sent =
		map_insert(&summary->releases,
			   hash_string(release->release, hash_string(release->service, 0)), NULL);
	bool changed = sent->value != hash;

	sent->value = hash;
	return changed;
}

static void add_release(const struct origin *origin, const struct source_release *release,
			int64_t version, struct buf *out)
{
	/* By the week, or a long retention would put one insert in too many partitions. */
	int64_t until = time_floor(release->last_seen + origin->retention, 7 * DAY) + 6 * DAY;

	wire_text(out, release->service);
	wire_text(out, release->release);
	wire_u64(out, origin->store);
	wire_u64(out, version);
	wire_u64(out, release->first_seen);
	wire_u64(out, release->last_seen);
	wire_double(out, release->cpu.weight);
	wire_u64(out, release->cpu.samples);
	wire_u16(out, schema_expiry(until));
}

static void add_host(const struct origin *origin, const struct store_cursor *cursor,
		     struct window held, int64_t now, struct buf *out)
{
	wire_u64(out, origin->store);
	wire_text(out, origin->uuid);
	wire_text(out, origin->host);
	wire_text(out, SMOLDER_VERSION);
	wire_u8(out, origin->collecting);
	wire_u32(out, (uint32_t)(origin->heartbeat / SECOND));
	wire_u64(out, cursor->version);
	wire_u64(out, cursor->behind);
	wire_u64(out, held.to ? CLAMP(now - origin->retention, held.from, held.to) : 0);
	wire_u64(out, held.to);
	wire_u16(out, schema_expiry(now + origin->retention));
}

int summary_send(struct summary *summary, struct store *store, const struct store_cursor *cursor,
		 struct clickhouse *server, struct error *err)
{
	AUTO(source_releases) struct source_releases releases = {};
	AUTO(buf) struct buf changed = {};
	AUTO(buf) struct buf host = {};
	struct store_status status = {};
	int64_t now = clock_wall();

	if (source_list_releases(store_source(store), NULL, &releases, err) < 0)
		return error_code(err->code);
	if (summary->releases.count > 2 * releases.list.count)
		summary_clear(summary);
	vec_for_each(release, &releases.list)
		if (release->last_seen > now - summary->origin->retention &&
		    has_changed(summary, release))
			add_release(summary->origin, release, cursor->version, &changed);
	store_get_status(store, &status);
	add_host(summary->origin, cursor, (struct window){ status.oldest, status.newest }, now,
		 &host);
	return schema_insert(server, TABLE_RELEASES, &changed, err) ?:
		       schema_insert(server, TABLE_HOSTS, &host, err);
}

int summary_read_position(const struct summary *summary, struct clickhouse *server,
			  int64_t *version, struct error *err)
{
	AUTO_FREE char *sql = xasprintf("SELECT max(shipped) FROM hosts WHERE store = %" PRIu64,
					summary->origin->store);
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	if (clickhouse_select(server, sql, NULL, &reply, err) < 0)
		return error_code(err->code);
	rows = cursor_over(reply.data, reply.size);
	*version = reply.size ? (int64_t)cursor_u64(&rows) : 0;
	return clickhouse_check_rows(&rows, err);
}

void summary_clear(struct summary *summary)
{
	map_free(&summary->releases);
}
