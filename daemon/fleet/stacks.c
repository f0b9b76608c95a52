#include "fleet/stacks.h"

#include <inttypes.h>

#include "fleet/thin.h"
#include "fleet/wire.h"

/* A stack that expired while it was being read. */
#define FRAME_UNKNOWN "[unknown]"

struct reader {
	const struct selection *selection;
	struct source_result *result;
	const struct budget *budget;
	bool itemized;
	stack_sum_vec sums;
	double tau; /* 0 if the sums are all there are */
	struct buf stack_rows;
	struct map nodes, frames; /* by id: the result's own, plus one; 0 while it is awaited */
};

/* The ids to look up, each with a partition that has it. */
struct wanted {
	struct buf rows;
	struct map days;
};

static void wanted_free(struct wanted *wanted)
{
	buf_free(&wanted->rows);
	map_free(&wanted->days);
}
DEFINE_AUTO_VALUE(wanted, wanted_free);

static void want(struct wanted *wanted, struct map *awaited, uint64_t id, uint16_t expires)
{
	bool added;

	map_insert(awaited, id, &added);
	if (!added)
		return;
	wire_u16(&wanted->rows, expires);
	wire_u64(&wanted->rows, id);
	map_insert(&wanted->days, expires, NULL);
}

static int look_up(const struct reader *reader, const struct wanted *wanted, const char *table,
		   const char *id, const char *columns, struct buf *reply, struct error *err)
{
	const struct attachment ids[] = { { "wanted", "day Date, id UInt64", &wanted->rows }, {} };
	AUTO(buf) struct buf sql = {};
	const char *separator = "";

	if (!wanted->rows.size)
		return 0;
	buf_printf(&sql, "SELECT %s, %s FROM %s WHERE toUInt16(expires) IN (", id, columns, table);
	map_for_each(day, &wanted->days) {
		buf_printf(&sql, "%s%" PRIu64, separator, day->key);
		separator = ",";
	}
	buf_printf(&sql, ") AND (expires, %s) GLOBAL IN wanted LIMIT 1 BY %s", id, id);
	return clickhouse_select(reader->selection->server, buf_text(&sql), ids, reply, err);
}

static int check_budget(const struct reader *reader, struct error *err)
{
	return budget_check(reader->budget,
			    vec_bytes(&reader->sums) + reader->stack_rows.size +
				    map_bytes(&reader->nodes) + map_bytes(&reader->frames) +
				    fleet_plan_bytes(reader->selection->plan) +
				    profile_bytes(reader->result->stacks),
			    err);
}

static void ask_for_sums(const struct reader *reader, int64_t limit, struct buf *sql)
{
	const char *cell = reader->itemized ? "grp, slice, " : "";

	buf_printf(sql,
		   "SELECT %sid, toUInt16(day), weight, hits, weight * 18446744073709551616.0 /"
		   " (toFloat64(cityHash64(%sid)) + 1) AS priority FROM (SELECT ",
		   cell, cell);
	if (reader->itemized) {
		selection_add_cell(reader->selection, sql);
		buf_add_text(sql, ", ");
	}
	/* Unlike the clause ARRAY JOIN, the function comes after the rows are chosen. */
	buf_add_text(sql, "tupleElement(arrayJoin(arrayMap((s, n, c) -> (s, n, c), stack_ids,"
			  " stack_nanoseconds, stack_samples)) AS entry, 1) AS id,"
			  " max(expires) AS day, sum(toFloat64(tupleElement(entry, 2))) AS weight,"
			  " sum(tupleElement(entry, 3)) AS hits");
	selection_add_rows(reader->selection, sql);
	buf_printf(sql, " GROUP BY %sid) ORDER BY priority DESC LIMIT %" PRId64, cell, limit + 1);
}

static int compare_cell(const void *key, const void *item)
{
	const struct source_cell *a = key, *b = item;

	return COMPARE(a->group, b->group) ?: COMPARE(a->slice, b->slice);
}

static uint32_t read_cell(const struct reader *reader, struct cursor *rows)
{
	const struct source_result *result = reader->result;
	const struct source_cell *cell;
	struct source_cell key = {};

	if (!reader->itemized)
		return 0;
	key.group = cursor_u32(rows);
	key.slice = cursor_u32(rows);
	cell = bsearch(&key, result->cells.items, result->cells.count, sizeof(key), compare_cell);
	return cell ? (uint32_t)(cell - result->cells.items) : PROFILE_NONE;
}

static int compare_sums(const void *left, const void *right)
{
	const struct stack_sum *a = left, *b = right;

	return COMPARE(a->cell, b->cell) ?: COMPARE(a->stack, b->stack);
}

static int read_sums(struct reader *reader, struct error *err)
{
	int64_t left = clickhouse_options(reader->selection->server)->max_stacks;
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	struct cursor rows;

	ask_for_sums(reader, left, &sql);
	if (selection_select(reader->selection, buf_text(&sql), &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows); left--) {
		struct stack_sum sum = { .cell = read_cell(reader, &rows) };
		double priority;

		sum.stack = cursor_u64(&rows);
		sum.expires = cursor_u16(&rows);
		sum.sum.weight = cursor_double(&rows);
		sum.sum.samples = cursor_u64(&rows);
		priority = cursor_double(&rows);
		if (left == 0)
			reader->tau = priority;
		else if (sum.cell != PROFILE_NONE)
			vec_push(&reader->sums, sum);
	}
	vec_sort(&reader->sums, compare_sums);
	return clickhouse_check_rows(&rows, err);
}

static int fetch_stacks(struct reader *reader, struct error *err)
{
	AUTO(wanted) struct wanted wanted = {};

	vec_for_each(sum, &reader->sums)
		want(&wanted, &reader->nodes, sum->stack, sum->expires);
	return look_up(reader, &wanted, "stacks", "stack", "toUInt16(expires), frame_ids",
		       &reader->stack_rows, err);
}

static const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

static void read_frame(struct reader *reader, struct cursor *rows, struct arena *texts)
{
	struct map_entry *entry = map_insert(&reader->frames, cursor_u64(rows), NULL);
	struct frame frame = { .name = wire_read_text(rows, texts) };
	uint8_t kind = cursor_u8(rows);

	frame.kind = kind < FRAME_KIND_COUNT ? kind : FRAME_USER;
	frame.module = or_null(wire_read_text(rows, texts));
	frame.file = or_null(wire_read_text(rows, texts));
	frame.line = cursor_u32(rows);
	entry->value = profile_frame(reader->result->stacks, &frame) + 1;
}

static int fetch_frames(struct reader *reader, struct error *err)
{
	struct cursor rows = cursor_over(reader->stack_rows.data, reader->stack_rows.size);
	AUTO(wanted) struct wanted wanted = {};
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};

	while (cursor_left(&rows)) {
		uint16_t expires;

		cursor_u64(&rows);
		expires = cursor_u16(&rows);
		for (size_t depth = cursor_count(&rows); depth > 0; depth--)
			want(&wanted, &reader->frames, cursor_u64(&rows), expires);
	}
	if (clickhouse_check_rows(&rows, err) < 0 ||
	    look_up(reader, &wanted, "frames", "frame", "name, kind, module, file, line", &reply,
		    err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		read_frame(reader, &rows, &texts);
	return clickhouse_check_rows(&rows, err);
}

static uint32_t child_named(struct profile *stacks, uint32_t parent, const char *name)
{
	return profile_child(stacks, parent,
			     profile_frame_named(stacks, name, strlen(name), FRAME_USER));
}

static int build_tree(struct reader *reader, struct error *err)
{
	struct cursor rows = cursor_over(reader->stack_rows.data, reader->stack_rows.size);
	struct profile *stacks = reader->result->stacks;

	for (size_t count = 0; cursor_left(&rows); count++) {
		uint64_t id = cursor_u64(&rows);
		uint32_t node = PROFILE_ROOT;

		cursor_u16(&rows);
		for (size_t depth = cursor_count(&rows); depth > 0; depth--) {
			uint64_t frame =
				map_insert(&reader->frames, cursor_u64(&rows), NULL)->value;

			node = frame ? profile_child(stacks, node, (uint32_t)frame - 1) :
				       child_named(stacks, node, FRAME_UNKNOWN);
		}
		map_insert(&reader->nodes, id, NULL)->value = node + 1;
		if (count % 1024 == 0 && check_budget(reader, err) < 0)
			return error_code(err->code);
	}
	return 0;
}

static void add_entry(struct reader *reader, size_t cell, uint32_t node, struct profile_sum sum)
{
	profile_add(reader->result->stacks, node, sum.weight, sum.samples);
	if (reader->itemized)
		vec_push(&reader->result->cells.items[cell].entries,
			 { node, sum.weight, sum.samples });
}

static void fill_cell(struct reader *reader, size_t cell, struct stack_sum *sums, size_t count)
{
	struct source_result *result = reader->result;
	struct profile_sum total =
		reader->itemized ? result->cells.items[cell].total : result->total;
	struct profile_sum rest = {}, unknown = {};

	if (reader->tau > 0)
		rest = thin_restore_total(sums, count, reader->tau, total);
	for (size_t i = 0; i < count; i++) {
		uint64_t node = map_insert(&reader->nodes, sums[i].stack, NULL)->value;

		if (node) {
			add_entry(reader, cell, (uint32_t)node - 1, sums[i].sum);
		} else {
			unknown.weight += sums[i].sum.weight;
			unknown.samples += sums[i].sum.samples;
		}
	}
	if (rest.weight > 0 || rest.samples)
		add_entry(reader, cell, child_named(result->stacks, PROFILE_ROOT, LABEL_FOLDED),
			  rest);
	if (unknown.weight > 0 || unknown.samples)
		add_entry(reader, cell, child_named(result->stacks, PROFILE_ROOT, FRAME_UNKNOWN),
			  unknown);
}

static void fill_cells(struct reader *reader)
{
	size_t cells = reader->itemized ? reader->result->cells.count : 1;
	size_t next = 0;

	vec_reserve(&reader->sums, 1);
	for (size_t cell = 0; cell < cells; cell++) {
		size_t first = next;

		while (next < reader->sums.count && reader->sums.items[next].cell == cell)
			next++;
		fill_cell(reader, cell, reader->sums.items + first, next - first);
	}
	reader->result->coverage.thinned |= reader->tau > 0;
}

int stacks_read(const struct selection *selection, struct error *err)
{
	const struct source_request *request = selection->plan->request;
	struct reader reader = { .selection = selection,
				 .result = selection->result,
				 .budget = request->budget,
				 .itemized = request->detail == SOURCE_ITEMIZED };
	int result = read_sums(&reader, err);

	result = result ?: fetch_stacks(&reader, err);
	result = result ?: fetch_frames(&reader, err);
	result = result ?: build_tree(&reader, err);
	if (result == 0)
		fill_cells(&reader);
	vec_free(&reader.sums);
	buf_free(&reader.stack_rows);
	map_free(&reader.nodes);
	map_free(&reader.frames);
	return result;
}
