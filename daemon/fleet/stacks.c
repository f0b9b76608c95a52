#include "fleet/stacks.h"

#include <inttypes.h>

#include "fleet/lines.h"
#include "fleet/thin.h"
#include "fleet/wire.h"

/* A stack that expired while it was being read. */
#define FRAME_UNKNOWN "[unknown]"

struct stack_reader {
	const struct row_selection *selection;
	struct source_result *result;
	const struct budget *budget;
	bool itemized;
	stack_sum_vec sums;
	double tau;	   /* 0 if the sums are all there are */
	double rest_scale; /* as a sum's `scale`, for the weight of those that were left out */
	struct buf stack_rows;
	struct stack_lines lines; /* empty unless the request asks for them */
	struct map nodes, frames; /* by id: the result's own, plus one; 0 while it is awaited */
};

struct described_frame {
	uint64_t id;
	struct frame frame;
};

typedef VEC(struct described_frame) described_frame_vec;

/* The ids to look up, each with a partition that has it. */
struct wanted_ids {
	struct buf rows;
	struct map days;
};

static void wanted_ids_free(struct wanted_ids *wanted)
{
	buf_free(&wanted->rows);
	map_free(&wanted->days);
}
DEFINE_AUTO_VALUE(wanted_ids, wanted_ids_free);

static void want(struct wanted_ids *wanted, struct map *awaited, uint64_t id, uint16_t expires)
{
	bool added;

	map_insert(awaited, id, &added);
	if (!added)
		return;
	wire_u16(&wanted->rows, expires);
	wire_u64(&wanted->rows, id);
	map_insert(&wanted->days, expires, NULL);
}

/* A stack or a frame is described in the tables of the format that its rows are in. */
static int look_up(const struct stack_reader *reader, const struct wanted_ids *wanted,
		   enum fleet_table table, struct buf *reply, struct error *err)
{
	const struct attachment ids[] = { { "wanted", "day Date, id UInt64", &wanted->rows }, {} };
	const char *id = table == TABLE_STACKS ? "stack" : "frame";
	AUTO(buf) struct buf days = {};
	AUTO(buf) struct buf sql = {};

	if (!wanted->rows.size)
		return 0;
	map_for_each(day, &wanted->days)
		buf_printf(&days, "%s%" PRIu64, days.size ? "," : "", day->key);
	vec_for_each(layout, &reader->selection->layouts) {
		buf_add_text(&sql, sql.size ? " UNION ALL SELECT " : "SELECT ");
		if (table == TABLE_STACKS)
			buf_add_text(&sql, "stack, toUInt16(expires), frame_ids");
		else
			buf_printf(&sql, "frame, toUInt8(%d), name, kind, module, file, line, %s",
				   layout->format, layout->frame_extras);
		buf_printf(&sql,
			   " FROM %s WHERE toUInt16(expires) IN (%s) AND (expires, %s) GLOBAL IN"
			   " wanted LIMIT 1 BY %s",
			   layout_table(layout, table), buf_text(&days), id, id);
	}
	return clickhouse_select(reader->selection->server, buf_text(&sql), ids, reply, err);
}

static int check_budget(const struct stack_reader *reader, struct error *err)
{
	return budget_check(reader->budget,
			    vec_bytes(&reader->sums) + reader->stack_rows.size +
				    stack_lines_bytes(&reader->lines) + map_bytes(&reader->nodes) +
				    map_bytes(&reader->frames) +
				    fleet_plan_bytes(reader->selection->plan) +
				    profile_bytes(reader->result->stacks),
			    err);
}

static void ask_for_layouts_sums(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct stack_reader *reader = context;
	const struct row_selection *selection = reader->selection;
	const char *in_window = selection_divisor(selection, layout, MEAN_OVER_WINDOW);

	buf_add_text(sql, "SELECT ");
	if (reader->itemized) {
		selection_add_cell(selection, layout, sql);
		buf_add_text(sql, ", ");
	}
	/* Unlike the clause ARRAY JOIN, the function comes after the rows are chosen. */
	buf_printf(sql,
		   "tupleElement(arrayJoin(arrayMap((s, w, c) -> (s, w, c), stack_ids, %s,"
		   " %s)) AS entry, 1) AS id, max(expires) AS day,"
		   " sum(toFloat64(tupleElement(entry, 2))%s) AS mass,"
		   " sum(toFloat64(tupleElement(entry, 2))%s) AS overall,"
		   " sum(tupleElement(entry, 3)) AS hits",
		   layout->stack_weights,
		   selection->plan->request->count_events ? layout->stack_events : "stack_samples",
		   reader->itemized ? selection_divisor(selection, layout, MEAN_OVER_SLICE) :
				      in_window,
		   in_window);
	selection_add_rows(selection, layout, sql);
	buf_printf(sql, " GROUP BY %sid", reader->itemized ? "grp, slice, " : "");
}

static void ask_for_sums(const struct stack_reader *reader, int64_t limit, struct buf *sql)
{
	const char *cell = reader->itemized ? "grp, slice, " : "";

	buf_printf(sql,
		   "SELECT %sid, toUInt16(day), mass, overall, hits, mass * 18446744073709551616.0"
		   " / (toFloat64(cityHash64(%sid)) + 1) AS priority FROM (",
		   cell, cell);
	layouts_add_union(reader->selection->layouts, ask_for_layouts_sums, reader, sql);
	buf_printf(sql, ") ORDER BY priority DESC LIMIT %" PRId64, limit + 1);
}

static int compare_cell(const void *key, const void *item)
{
	const struct source_cell *a = key, *b = item;

	return COMPARE(a->group, b->group) ?: COMPARE(a->slice, b->slice);
}

static uint32_t read_cell(const struct stack_reader *reader, struct cursor *rows)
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

static int read_sums(struct stack_reader *reader, struct error *err)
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
		double in_window, priority;

		sum.stack = cursor_u64(&rows);
		sum.expires = cursor_u16(&rows);
		sum.sum.weight = cursor_double(&rows);
		in_window = cursor_double(&rows);
		sum.scale = sum.sum.weight > 0 ? in_window / sum.sum.weight : 1;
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

static int fetch_stacks(struct stack_reader *reader, struct error *err)
{
	AUTO(wanted_ids) struct wanted_ids wanted = {};

	vec_for_each(sum, &reader->sums)
		want(&wanted, &reader->nodes, sum->stack, sum->expires);
	return look_up(reader, &wanted, TABLE_STACKS, &reader->stack_rows, err);
}

static int fetch_lines(struct stack_reader *reader, struct error *err)
{
	AUTO(buf) struct buf stacks = {};

	if (!reader->selection->plan->request->lines || reader->sums.count == 0)
		return 0;
	map_for_each(stack, &reader->nodes)
		wire_u64(&stacks, stack->key);
	return stack_lines_fetch(&reader->lines, reader->selection, &stacks, reader->sums.count,
				 err);
}

static const char *or_null(const char *text)
{
	return *text ? text : NULL;
}

static struct described_frame read_frame(struct cursor *rows, struct arena *texts)
{
	uint64_t id = cursor_u64(rows);
	struct frame frame = { .of_format_1 = cursor_u8(rows) == 1 };
	uint8_t kind;

	frame.name = wire_read_text(rows, texts);
	kind = cursor_u8(rows);
	frame.kind = kind < FRAME_KIND_COUNT ? kind : FRAME_USER;
	frame.module = or_null(wire_read_text(rows, texts));
	frame.file = or_null(wire_read_text(rows, texts));
	frame.line = cursor_u32(rows);
	frame.root = cursor_u32(rows);
	frame.twin = cursor_u32(rows);
	/* Format 1 has no roots. An absolute path needs none: profile_settle() matches its end. */
	if (frame.root > strlen(frame.file ?: "") ||
	    (frame.of_format_1 && frame.file && *frame.file != '/'))
		frame.root = path_guess_root(frame.file);
	return (struct described_frame){ id, frame };
}

/* In format 1, an inlined frame and a plain one of that name are one function, whatever their
 * places say. So the inlined one takes the other's place. */
static void add_frames(struct stack_reader *reader, const described_frame_vec *described)
{
	AUTO(map) struct map plain = {};

	vec_for_each(one, described)
		if (one->frame.of_format_1 && one->frame.kind == FRAME_USER)
			map_insert(&plain, hash_string(one->frame.name, 0), NULL)->value =
				one - described->items;
	vec_for_each(one, described) {
		struct frame frame = one->frame;
		const struct map_entry *outlined =
			frame.of_format_1 && frame.kind == FRAME_INLINED ?
				map_find(&plain, hash_string(frame.name, 0)) :
				NULL;

		if (outlined) {
			frame = described->items[outlined->value].frame;
			frame.kind = FRAME_INLINED;
		}
		map_insert(&reader->frames, one->id, NULL)->value =
			profile_frame(reader->result->stacks, &frame) + 1;
	}
}

static int fetch_frames(struct stack_reader *reader, struct error *err)
{
	struct cursor rows = cursor_over(reader->stack_rows.data, reader->stack_rows.size);
	AUTO(wanted_ids) struct wanted_ids wanted = {};
	AUTO(buf) struct buf reply = {};
	AUTO(arena) struct arena texts = {};
	AUTO_FREE described_frame_vec described = {};

	while (cursor_left(&rows)) {
		uint16_t expires;

		cursor_u64(&rows);
		expires = cursor_u16(&rows);
		for (size_t depth = cursor_count(&rows); depth > 0; depth--)
			want(&wanted, &reader->frames, cursor_u64(&rows), expires);
	}
	if (clickhouse_check_rows(&rows, err) < 0 ||
	    look_up(reader, &wanted, TABLE_FRAMES, &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);)
		vec_push(&described, read_frame(&rows, &texts));
	add_frames(reader, &described);
	return clickhouse_check_rows(&rows, err);
}

static uint32_t child_named(struct profile *stacks, uint32_t parent, const char *name)
{
	return profile_child(stacks, parent,
			     profile_frame_named(stacks, name, strlen(name), FRAME_USER));
}

static int build_tree(struct stack_reader *reader, struct error *err)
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

static void add_entry(struct stack_reader *reader, size_t cell, uint32_t node,
		      struct profile_sum sum, double scale)
{
	profile_add(reader->result->stacks, node, sum.weight * scale, sum.samples);
	if (reader->itemized)
		vec_push(&reader->result->cells.items[cell].entries,
			 { node, sum.weight, sum.samples });
}

static void fill_cell(struct stack_reader *reader, size_t cell, struct stack_sum *sums,
		      size_t count)
{
	struct source_result *result = reader->result;
	struct profile_sum total =
		reader->itemized ? result->cells.items[cell].total : result->total;
	struct profile_sum rest = {};

	if (reader->tau > 0)
		rest = thin_restore_total(sums, count, reader->tau, total);
	for (size_t i = 0; i < count; i++) {
		uint64_t known = map_insert(&reader->nodes, sums[i].stack, NULL)->value;
		uint32_t node = known ? (uint32_t)known - 1 :
					child_named(result->stacks, PROFILE_ROOT, FRAME_UNKNOWN);

		stack_lines_divide(&reader->lines,
				   reader->itemized ? &result->cells.items[cell] : NULL,
				   sums[i].stack, (struct line_part){ node, sums[i].sum });
		vec_for_each(part, &reader->lines.parts)
			add_entry(reader, cell, part->node, part->sum, sums[i].scale);
	}
	if (rest.weight >= 0.5 || rest.samples)
		add_entry(reader, cell, child_named(result->stacks, PROFILE_ROOT, LABEL_FOLDED),
			  rest, reader->rest_scale);
	if (reader->itemized)
		source_merge_entries(&result->cells.items[cell]);
}

static void fill_cells(struct stack_reader *reader)
{
	size_t cells = reader->itemized ? reader->result->cells.count : 1;
	size_t next = 0;
	double in_cells = 0;

	vec_for_each(cell, &reader->result->cells)
		in_cells += cell->total.weight;
	reader->rest_scale =
		reader->itemized && in_cells > 0 ? reader->result->total.weight / in_cells : 1;
	vec_reserve(&reader->sums, 1);
	for (size_t cell = 0; cell < cells; cell++) {
		size_t first = next;

		while (next < reader->sums.count && reader->sums.items[next].cell == cell)
			next++;
		fill_cell(reader, cell, reader->sums.items + first, next - first);
	}
	reader->result->coverage.thinned |= reader->tau > 0;
}

int stacks_read(const struct row_selection *selection, struct error *err)
{
	const struct source_request *request = selection->plan->request;
	struct stack_reader reader = { .selection = selection,
				       .result = selection->result,
				       .budget = request->budget,
				       .itemized = request->detail == SOURCE_ITEMIZED };
	int result = read_sums(&reader, err);

	result = result ?: fetch_stacks(&reader, err);
	result = result ?: fetch_frames(&reader, err);
	result = result ?: fetch_lines(&reader, err);
	result = result ?: build_tree(&reader, err);
	if (result == 0)
		fill_cells(&reader);
	vec_free(&reader.sums);
	buf_free(&reader.stack_rows);
	stack_lines_free(&reader.lines);
	map_free(&reader.nodes);
	map_free(&reader.frames);
	return result;
}
