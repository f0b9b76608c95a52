#include "fleet/cells.h"

/* The rows of one cell, in the records of all hosts that cover the same time. */
struct cell_part {
	uint32_t group, slice;
	struct window held;
	uint64_t record; /* any one of them */
	int64_t active, period;
	bool thinned;
	double weight, in_window; /* these differ for a level */
	uint64_t samples, events;
};

static void ask_for_parts(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct row_selection *selection = context;
	const struct kind *kind = selection->plan->request->kind;

	buf_add_text(sql, "SELECT ");
	selection_add_cell(selection, layout, sql);
	buf_printf(sql,
		   ", first_start, end_time, any(record) AS one, %s(active) AS longest,"
		   " max(period) AS sparsest, max(thinned) AS estimated,"
		   " sum(toFloat64(%s)%s) AS mass, sum(toFloat64(%s)%s) AS overall,"
		   " sum(sample_count) AS hits, sum(%s) AS happenings",
		   kind && kind->census ? "sum" : "max", layout->weight,
		   selection_divisor(selection, layout, MEAN_OVER_SLICE), layout->weight,
		   selection_divisor(selection, layout, MEAN_OVER_WINDOW), layout->events);
	selection_add_rows(selection, layout, sql);
	buf_add_text(sql, " GROUP BY grp, slice, step, first_start, end_time");
}

static struct cell_part read_part(struct cursor *rows, const struct source_result *result)
{
	struct cell_part part = { .group = cursor_u32(rows) };

	part.slice = cursor_u32(rows);
	part.held.from = (int64_t)cursor_u64(rows);
	part.held.to = (int64_t)cursor_u64(rows);
	part.record = cursor_u64(rows);
	part.active = (int64_t)cursor_u64(rows);
	part.period = (int64_t)cursor_u64(rows);
	part.thinned = cursor_u8(rows);
	part.weight = cursor_double(rows);
	part.in_window = cursor_double(rows);
	part.samples = cursor_u64(rows);
	part.events = cursor_u64(rows);
	if (part.slice >= result->slices.count || part.held.from < 0 ||
	    part.held.to < part.held.from)
		cursor_fail(rows);
	return part;
}

/* Parts come by cell and then by time. *until is the end of those of the last cell: the time in
 * which several hosts were active counts once. */
static void add_part(const struct row_selection *selection, const struct cell_part *part,
		     int64_t *until)
{
	struct source_result *result = selection->result;
	struct source_cell *cell = result->cells.count ? &vec_last(&result->cells) : NULL;

	if (!cell || cell->group != part->group || cell->slice != part->slice) {
		cell = vec_push(&result->cells, { .group = part->group, .slice = part->slice });
		*until = 0;
	}
	cell->active += MIN(part->active, MAX(part->held.to - MAX(*until, part->held.from), 0));
	*until = MAX(*until, part->held.to);
	cell->total.weight += part->weight;
	cell->total.samples += part->samples;
	cell->events += part->events;
	if (!selection->averaged)
		source_note_span(selection->plan->request, cell, part->held, part->weight);
	result->total.weight += part->in_window;
	result->total.samples += part->samples;
	result->coverage.thinned |= part->thinned && result->stacks;
	result->coverage.period = MAX(result->coverage.period, part->period);
}

int cells_read(const struct row_selection *selection, struct error *err)
{
	AUTO(buf) struct buf sql = {};
	AUTO(buf) struct buf reply = {};
	AUTO(map) struct map chosen = {};
	struct cursor rows;
	int64_t until = 0;

	buf_add_text(&sql, "SELECT * FROM (");
	layouts_add_union(selection->layouts, ask_for_parts, selection, &sql);
	buf_add_text(&sql, ") ORDER BY grp, slice, first_start, end_time DESC");
	if (selection_select(selection, buf_text(&sql), &reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(reply.data, reply.size); cursor_left(&rows);) {
		struct cell_part part = read_part(&rows, selection->result);

		if (selection->plan->request->count_events)
			part.samples = part.events;
		map_insert(&chosen, part.record, NULL);
		if (!rows.failed && selection->plan->request->detail != SOURCE_COVERAGE)
			add_part(selection, &part, &until);
	}
	vec_for_each(record, &selection->plan->records)
		record->chosen = record->imported && map_find(&chosen, record->key);
	return clickhouse_check_rows(&rows, err);
}
