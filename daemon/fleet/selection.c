#include "fleet/selection.h"

#include <inttypes.h>

#include "base/text.h"
#include "fleet/wire.h"

#define MAX_LISTED_KINDS 8

#define LEVEL_COLUMNS                                                                     \
	"step, kind, unit, service, host, store, record, first_start, end_time, active,"  \
	" thinned, period, label_names, label_values, weight, sample_count, event_count," \
	" stack_ids, stack_weights, stack_samples, stack_lines, expires"

/* Format 1 has no levels. */
static bool is_averaged(const struct row_selection *selection, const struct layout *layout)
{
	return selection->averaged && layout->format > 1;
}

static void add_label(const struct layout *layout, const char *name, struct buf *sql)
{
	if (text_equal(name, "service")) {
		buf_add_text(sql, "service");
	} else if (text_equal(name, "host")) {
		buf_add_text(sql, layout->host);
	} else {
		buf_add_text(sql, "label_values[indexOf(label_names, ");
		sql_add_literal(sql, name);
		buf_add_text(sql, ")]");
	}
}

void selection_add_choice(const struct row_selection *selection, const struct layout *layout,
			  struct buf *sql)
{
	bool with_own = false;

	buf_printf(sql, "concat(%s, '\\0', %s, '\\0'", layout->kind, layout->unit);
	vec_for_each(name, &selection->names) {
		buf_add_text(sql, ", ");
		add_label(layout, *name, sql);
		buf_add_text(sql, ", '\\0'");
		with_own |= text_equal(*name, LABEL_OWN);
	}
	if (with_own)
		buf_add_text(sql,
			     ", arrayStringConcat(arrayMap(n -> if(n = '', '', concat(n, '\\0',"
			     " label_values[indexOf(label_names, n)], '\\0')), splitByChar(',',"
			     " label_values[indexOf(label_names, '" LABEL_OWN "')])))");
	buf_add_char(sql, ')');
}

/* Old servers cannot group by a constant across shards, hence "step * 0". */
static void add_slice(const struct row_selection *selection, struct buf *sql)
{
	const struct source_request *request = selection->plan->request;

	if (selection->result->slices.count > 1)
		buf_printf(sql,
			   "toUInt32(intDiv(greatest(toInt64(first_start) - (%" PRId64
			   "), toInt64(0)), %" PRId64 ")) AS slice",
			   request->window.from, request->step);
	else
		buf_add_text(sql, "toUInt32(step * 0) AS slice");
}

static void define_cell(const struct row_selection *selection, struct buf *sql)
{
	if (selection->many_groups)
		buf_add_text(sql, "lot AS grp, ");
	else
		buf_printf(sql, "toUInt32(step * 0 + %" PRIu32 ") AS grp, ", selection->group);
	add_slice(selection, sql);
}

void selection_add_cell(const struct row_selection *selection, const struct layout *layout,
			struct buf *sql)
{
	if (is_averaged(selection, layout))
		buf_add_text(sql, "grp, slice");
	else
		define_cell(selection, sql);
}

void selection_add_planned(const struct row_selection *selection, const struct layout *layout,
			   struct buf *sql)
{
	const kind_vec *kinds = &selection->kinds;

	buf_add_text(sql, " WHERE ");
	fleet_plan_add_ranges(selection->plan, sql);
	for (size_t i = 0; i < kinds->count && kinds->count <= MAX_LISTED_KINDS; i++) {
		buf_add_text(sql, i ? " OR " : " AND (");
		layout_add_kind_test(layout, kinds->items[i], sql);
		buf_add_text(sql, i + 1 == kinds->count ? ")" : "");
	}
	buf_add_text(sql, " AND record GLOBAL IN planned");
}

static void add_chosen(const struct row_selection *selection, const struct layout *layout,
		       struct buf *sql)
{
	buf_printf(sql, " FROM %s FINAL", layout_table(layout, TABLE_SAMPLES));
	if (selection->many_groups) {
		buf_add_text(sql, " GLOBAL ALL INNER JOIN choices ON ");
		selection_add_choice(selection, layout, sql);
		buf_add_text(sql, " = choice");
	}
	buf_add(sql, selection->by_store.data, selection->by_store.size);
	selection_add_planned(selection, layout, sql);
	buf_add(sql, selection->by_service.data, selection->by_service.size);
	if (selection->any_skipped && !selection->many_groups) {
		buf_add_text(sql, " AND ");
		selection_add_choice(selection, layout, sql);
		buf_add_text(sql, " GLOBAL IN (SELECT choice FROM choices)");
	}
}

/* For each series and slice: in how many buckets the series is, there and in the whole window.
 * Rows that were not chosen count too: a series is in a bucket whatever its own labels are. */
static void add_snapshot_counts(const struct row_selection *selection, const struct layout *layout,
				struct buf *sql)
{
	buf_add_text(sql, "SELECT cityHash64(series, one_slice) AS share, in_slice, in_window FROM"
			  " (SELECT series, groupArray(slice) AS slices, groupArray(buckets) AS"
			  " counts, sum(buckets) AS in_window FROM (SELECT series, slice,"
			  " sum(in_record) AS buckets FROM (SELECT series, ");
	add_slice(selection, sql);
	buf_printf(sql, ", max(snapshots) AS in_record FROM %s",
		   layout_table(layout, TABLE_SAMPLES));
	selection_add_planned(selection, layout, sql);
	buf_add_text(sql,
		     " AND snapshots > 0 GROUP BY series, slice, record) GROUP BY series, slice)"
		     " GROUP BY series) ARRAY JOIN slices AS one_slice, counts AS in_slice");
}

void selection_add_rows(const struct row_selection *selection, const struct layout *layout,
			struct buf *sql)
{
	if (!is_averaged(selection, layout)) {
		add_chosen(selection, layout, sql);
		return;
	}
	buf_add_text(sql, " FROM (SELECT ");
	define_cell(selection, sql);
	buf_add_text(sql, ", cityHash64(series, slice) AS share, " LEVEL_COLUMNS);
	add_chosen(selection, layout, sql);
	buf_add_text(sql, ") AS chosen ANY LEFT JOIN (");
	add_snapshot_counts(selection, layout, sql);
	buf_add_text(sql, ") AS counted USING share");
}

/* A flow has no snapshots, so it joins no count and is divided by 1. */
const char *selection_divisor(const struct row_selection *selection, const struct layout *layout,
			      enum mean_over span)
{
	if (!is_averaged(selection, layout))
		return "";
	return span == MEAN_OVER_SLICE ? " / greatest(in_slice, 1)" : " / greatest(in_window, 1)";
}

int selection_select_with(const struct row_selection *selection, const char *sql,
			  const struct attachment *more, struct buf *rows, struct error *err)
{
	const struct attachment attachments[] = {
		more ? *more : (struct attachment){},
		{ "planned", "record UInt64", &selection->records },
		{ selection->choices.size ? "choices" : NULL, "choice String, lot UInt32",
		  &selection->choices },
		{},
	};

	return clickhouse_select(selection->server, sql, attachments + !more, rows, err);
}

void row_selection_free(struct row_selection *selection)
{
	vec_free(&selection->names);
	vec_free(&selection->kinds);
	buf_free(&selection->records);
	buf_free(&selection->choices);
	buf_free(&selection->by_service);
	buf_free(&selection->by_store);
}
