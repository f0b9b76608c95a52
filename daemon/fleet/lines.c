#include "fleet/lines.h"

#include <inttypes.h>
#include <math.h>

#include "fleet/wire.h"

/* The divisions that a read takes, for each stack that it may take. */
#define DIVISIONS_FOR_A_STACK 4

static bool is_itemized(const struct row_selection *selection)
{
	return selection->plan->request->detail == SOURCE_ITEMIZED;
}

static void ask_layout(const struct layout *layout, const void *context, struct buf *sql)
{
	const struct row_selection *selection = context;
	bool itemized = is_itemized(selection);

	buf_add_text(sql, "SELECT ");
	if (itemized) {
		selection_add_cell(selection, layout, sql);
		buf_add_text(sql, ", ");
	}
	buf_printf(sql,
		   "tupleElement(arrayJoin(arrayMap((s, w, c, d) -> (s, w, c, d), stack_ids, %s,"
		   " %s, %s)) AS entry, 1) AS id, tupleElement(entry, 4) AS division,"
		   " sum(toFloat64(tupleElement(entry, 2))%s) AS mass,"
		   " sum(tupleElement(entry, 3)) AS hits",
		   layout->stack_weights,
		   selection->plan->request->count_events ? layout->stack_events : "stack_samples",
		   layout->stack_lines,
		   selection_divisor(selection, layout,
				     itemized ? MEAN_OVER_SLICE : MEAN_OVER_WINDOW));
	selection_add_rows(selection, layout, sql);
	buf_printf(sql, " GROUP BY %sid, division", itemized ? "grp, slice, " : "");
}

static int compare_stacks(const struct stack_division *a, const struct stack_division *b)
{
	return COMPARE(a->group, b->group)	   ?:
		       COMPARE(a->slice, b->slice) ?:
						     COMPARE(a->stack, b->stack);
}

static int compare_divisions(const void *left, const void *right)
{
	const struct stack_division *a = left, *b = right;

	return compare_stacks(a, b) ?: COMPARE(b->priority, a->priority);
}

/* Priority sampling, as for stacks. Where a stack has one division more than it may, that one only
 * gives the weight that each lighter one stands for. */
static void weigh_samples(struct stack_lines *lines, size_t limit)
{
	struct stack_division *items = lines->divisions.items;

	for (size_t last = limit; last < lines->divisions.count; last++) {
		if (compare_stacks(&items[last - limit], &items[last]) != 0)
			continue;
		for (size_t i = last - limit; i < last; i++) {
			double rise =
				MAX(items[last].priority / MAX(items[i].sum.weight, 1.0), 1.0);

			items[i].sum.weight *= rise;
			items[i].sum.samples =
				(uint64_t)MIN((double)items[i].sum.samples * rise, 0x1p62);
		}
		items[last].sum = (struct profile_sum){};
	}
}

int stack_lines_fetch(struct stack_lines *lines, const struct row_selection *selection,
		      const struct buf *stacks, size_t count, struct error *err)
{
	const char *cell = is_itemized(selection) ? "grp, slice, " : "";
	size_t most = clickhouse_options(selection->server)->max_stacks;
	size_t limit = DIVISIONS_FOR_A_STACK * MAX(most / MAX(count, 1U), 1U);
	const struct attachment wanted = { "wanted", "id UInt64", stacks };
	AUTO(buf) struct buf sql = {};
	struct cursor rows;

	lines->placer.profile = selection->result->stacks;
	buf_printf(&sql,
		   "SELECT %sid, mass, hits, mass * 18446744073709551616.0 /"
		   " (toFloat64(cityHash64(%sid, division)) + 1) AS priority, division FROM (",
		   cell, cell);
	layouts_add_union(selection->layouts, ask_layout, selection, &sql);
	buf_printf(&sql, ") WHERE id IN wanted ORDER BY priority DESC LIMIT %zu BY %sid", limit + 1,
		   cell);
	if (selection_select_with(selection, buf_text(&sql), &wanted, &lines->reply, err) < 0)
		return error_code(err->code);
	for (rows = cursor_over(lines->reply.data, lines->reply.size); cursor_left(&rows);) {
		struct stack_division *division = vec_push(&lines->divisions, {});

		division->group = *cell ? cursor_u32(&rows) : 0;
		division->slice = *cell ? cursor_u32(&rows) : 0;
		division->stack = cursor_u64(&rows);
		division->sum.weight = cursor_double(&rows);
		division->sum.samples = cursor_u64(&rows);
		division->priority = cursor_double(&rows);
		division->bytes = cursor_blob(&rows);
	}
	vec_sort(&lines->divisions, compare_divisions);
	weigh_samples(lines, limit);
	return clickhouse_check_rows(&rows, err);
}

static size_t find_first(const struct stack_lines *lines, const struct stack_division *key)
{
	size_t low = 0, high = lines->divisions.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_stacks(&lines->divisions.items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Makes the parts from `first` on add up to `whole`, in the proportions that they have. */
static void fit_parts(struct stack_lines *lines, size_t first, struct profile_sum whole)
{
	double weight = 0, samples = 0, passed = 0;
	uint64_t given = 0;

	for (size_t i = first; i < lines->parts.count; i++) {
		weight += lines->parts.items[i].sum.weight;
		samples += (double)lines->parts.items[i].sum.samples;
	}
	for (size_t i = first; i < lines->parts.count; i++) {
		struct profile_sum *sum = &lines->parts.items[i].sum;
		uint64_t upto = whole.samples;

		passed += (double)sum->samples;
		if (passed < samples)
			upto = MIN((uint64_t)rint((double)whole.samples * passed / samples), upto);
		sum->samples = upto - given;
		given = upto;
		if (weight > 0)
			sum->weight *= whole.weight / weight;
		else if (i == first)
			sum->weight = whole.weight;
	}
}

static void add_division(struct stack_lines *lines, const struct stack_division *division)
{
	struct division_reader *reader = &lines->reader;
	size_t first = lines->parts.count;

	for (division_open(reader, division->bytes); division_next(reader);)
		vec_push(&lines->parts, { line_placer_add(&lines->placer, &lines->functions,
							  reader->lines.items, reader->lines.count),
					  reader->share });
	fit_parts(lines, first, division->sum);
}

void stack_lines_divide(struct stack_lines *lines, const struct source_cell *cell, uint64_t stack,
			struct line_part whole)
{
	const struct stack_division key = { cell ? cell->group : 0, cell ? cell->slice : 0,
					    .stack = stack };

	lines->parts.count = 0;
	for (size_t i = find_first(lines, &key);
	     i < lines->divisions.count && compare_stacks(&lines->divisions.items[i], &key) == 0;
	     i++) {
		const struct stack_division *division = &lines->divisions.items[i];

		if (lines->parts.count == 0)
			profile_stack(lines->placer.profile, whole.node, &lines->functions);
		if (division->sum.weight > 0 || division->sum.samples)
			add_division(lines, division);
	}
	if (lines->parts.count == 0)
		vec_push(&lines->parts, whole);
	else
		fit_parts(lines, 0, whole.sum);
}

size_t stack_lines_bytes(const struct stack_lines *lines)
{
	return lines->reply.size + vec_bytes(&lines->divisions) + map_bytes(&lines->placer.frames);
}

void stack_lines_free(struct stack_lines *lines)
{
	buf_free(&lines->reply);
	vec_free(&lines->divisions);
	line_placer_free(&lines->placer);
	vec_free(&lines->reader.lines);
	vec_free(&lines->functions);
	vec_free(&lines->parts);
}
