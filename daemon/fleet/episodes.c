#include "fleet/episodes.h"

#include <inttypes.h>

#include "fleet/wire.h"

void episodes_add_rows(const struct store_change *change, uint64_t store, uint16_t expires,
		       struct buf *out)
{
	const struct episodes *episodes = &change->bucket->episodes;

	vec_for_each(episode, &episodes->list) {
		const struct episode_detail *detail = &episodes->details.items[episode->detail];

		wire_text(out, detail->type);
		wire_u64(out, episode->start);
		wire_u64(out, store);
		wire_u64(out, episode->id);
		wire_u32(out, (uint32_t)(change->step / SECOND));
		wire_u64(out, change->version);
		wire_u64(out, episode->length);
		wire_u64(out, episode->sort);
		wire_u32(out, episode->tid);
		wire_u32(out, episode->occurrences);
		wire_u64(out, labels_hash(&detail->labels));
		wire_labels(out, &detail->labels);
		buf_add_blob(out, detail->story.data, detail->story.size);
		wire_u16(out, expires);
	}
}

static void add_rows_in_window(const struct episode_request *request, struct buf *sql)
{
	buf_printf(sql, " FROM %s WHERE type = ", layout_table(LAYOUT_CURRENT, TABLE_EPISODES));
	sql_add_literal(sql, request->type);
	buf_printf(sql,
		   " AND start < %" PRId64 " AND start + duration > %" PRId64
		   " AND duration >= %" PRId64,
		   MAX(request->window.to, 0), MAX(request->window.from, 0), request->min_length);
}

static void read_labels(struct cursor *rows, struct labels *labels)
{
	AUTO(arena) struct arena texts = {};
	struct cursor names = wire_read_texts(rows);
	struct cursor values = wire_read_texts(rows);

	while (cursor_left(&names)) {
		const char *name = wire_read_text(&names, &texts);

		labels_set(labels, name, wire_read_text(&values, &texts));
	}
}

/* Appends the key of each label set that the request takes. */
static int choose_sets(struct clickhouse *server, const struct episode_request *request,
		       struct buf *keys, struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	buf_add_text(&sql, "SELECT label_set, any(label_names), any(label_values)");
	add_rows_in_window(request, &sql);
	buf_add_text(&sql, " GROUP BY label_set");
	if (clickhouse_select(server, buf_text(&sql), NULL, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		AUTO(labels) struct labels labels = {};
		uint64_t key = cursor_u64(&rows);
		int chosen;

		read_labels(&rows, &labels);
		chosen = request->choose(request->context, &labels, err);
		if (chosen < 0)
			return chosen;
		if (chosen)
			wire_u64(keys, key);
	}
	return clickhouse_check_rows(&rows, err);
}

static void read_episode(struct cursor *rows, const char *type, struct episodes *result)
{
	AUTO(labels) struct labels labels = {};
	struct episode episode = { .id = cursor_u64(rows) };
	struct cursor story;

	episode.id ^= cursor_u64(rows);
	episode.start = (int64_t)(cursor_u64(rows) & INT64_MAX / 2);
	episode.length = (int64_t)(cursor_u64(rows) & INT64_MAX / 2);
	episode.sort = cursor_u64(rows);
	episode.tid = cursor_u32(rows);
	episode.occurrences = cursor_u32(rows);
	read_labels(rows, &labels);
	story = cursor_blob(rows);
	if (rows->failed)
		return;
	episode.detail = episodes_detail(result, type, &labels, story.at, cursor_left(&story));
	vec_push(&result->list, episode);
}

/* Of the rows of one episode, the longest is its latest state. Of those, the one from a bucket
 * comes first, since one from a rollup also counts for others that may still be there. */
int episodes_select(struct clickhouse *server, const struct episode_request *request,
		    struct episodes *result, struct error *err)
{
	AUTO(buf) struct buf keys = {};
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	const struct attachment attachments[] = { { "chosen", "chosen_set UInt64", &keys }, {} };
	struct cursor rows;

	if (choose_sets(server, request, &keys, err) < 0)
		return error_code(err->code);
	if (!keys.size)
		return 0;
	buf_add_text(&sql, "SELECT id, store, start, duration, sort, tid, occurrences, label_names,"
			   " label_values, story");
	add_rows_in_window(request, &sql);
	buf_printf(&sql,
		   " AND label_set GLOBAL IN chosen ORDER BY duration DESC, step, version DESC"
		   " LIMIT 1 BY store, id LIMIT %d",
		   EPISODES_MAX);
	if (clickhouse_select(server, buf_text(&sql), attachments, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		read_episode(&rows, request->type, result);
	result->truncated = result->list.count == EPISODES_MAX;
	return clickhouse_check_rows(&rows, err);
}
