#include "store/sum_fine.h"

#include "tiers/coverage.h"

static struct window span_of(const struct record *record)
{
	return (struct window){ record->times.first, record->times.until };
}

bool fine_sum_cuts(struct fine_sum *fine, const struct record *record)
{
	const struct source_request *request = fine->sum->request;

	return record->tier == TIER_BUCKET && tier_can_cut(request, record->times) &&
	       cutter_start(&fine->cutter, request, span_of(record));
}

void fine_sum_read(struct fine_sum *fine, const struct record *record)
{
	struct result_sum *sum = fine->sum;

	if (sum->request->detail < SOURCE_MERGED)
		body_read_stacks(&sum->reader, record, &sum->rows);
	else
		sum_read_stacks(sum, record);
	body_read_times(&sum->reader, record, &fine->blob);
}

static void start_times(struct fine_sum *fine, const struct record *record)
{
	fine->times.blob = cursor_over(fine->blob.data, fine->blob.size);
	fine->times.length = record->times.until - record->times.first;
	fine->times.last_tid = 0;
}

static void read_entries(struct fine_sum *fine, const struct row *row)
{
	struct result_sum *sum = fine->sum;
	bool has_tree = sum->request->detail >= SOURCE_MERGED;

	fine->entries.count = 0;
	if (!rows_entries(&sum->rows, row, has_tree ? sum->reader.nodes.count : UINT32_MAX,
			  &fine->entries))
		db_damaged(sum->db, "a list of stacks");
}

/* It counts even if none of the row's samples is in the window, since it tells what that can hide.
 */
static void note_period(struct fine_sum *fine, const struct row *row)
{
	struct source_coverage *coverage = &fine->sum->result->coverage;

	coverage->period = MAX(coverage->period, (int64_t)row->period);
}

static void check_times(struct fine_sum *fine)
{
	if (fine->times.blob.failed)
		db_damaged(fine->sum->db, "a list of times");
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece_sum *a = left, *b = right;

	return COMPARE(a->piece, b->piece) ?: COMPARE(a->entry.node, b->entry.node);
}

/* Adds what `pieces` holds for each piece as a row of its own. */
static void add_pieces(struct fine_sum *fine, const struct record *record, const struct row *whole,
		       struct set_choice *choice)
{
	struct result_sum *sum = fine->sum;
	const struct piece_sum *next = fine->pieces.items, *end = next + fine->pieces.count;

	while (next < end && db_ok(sum->db)) {
		uint32_t index = next->piece;
		const struct piece *piece = &fine->cutter.pieces.items[index];
		struct row row = { .set = whole->set,
				   .kind = whole->kind,
				   .index = whole->index,
				   .period = whole->period,
				   .active = piece->active };

		for (sum->entries.count = 0; next < end && next->piece == index; next++) {
			vec_push(&sum->entries, next->entry);
			row.weight += next->entry.weight;
			row.samples += next->entry.samples;
			row.events += next->entry.events;
		}
		sum_add_row(sum, record, piece->slice, &row, choice);
	}
	fine->pieces.count = 0;
}

/* A snapshot has no place in its bucket. */
static void add_level(struct fine_sum *fine, const struct record *record, const struct row *row,
		      struct set_choice *choice)
{
	struct result_sum *sum = fine->sum;

	if (sum->request->detail >= SOURCE_MERGED)
		body_read_entries(&sum->reader, &sum->rows, row, &sum->entries);
	sum_add_row(sum, record, tier_slice(sum->request, record->times.first), row, choice);
}

static void cut_row(struct fine_sum *fine, const struct row *row, bool has_times)
{
	bool by_stack = fine->sum->request->detail >= SOURCE_MERGED;

	read_entries(fine, row);
	vec_for_each(entry, &fine->entries) {
		if (has_times)
			times_next_entry(&fine->times, entry);
		cutter_add(&fine->cutter, entry, has_times ? &fine->times : NULL);
		if (by_stack)
			cutter_take(&fine->cutter, entry->node, &fine->pieces);
	}
	vec_sort(&fine->pieces, compare_pieces);
}

/* The rows whose samples are in the cutter: the last of them, with the longest period of all. */
struct rows_in_cutter {
	struct set_choice *choice; /* NULL if there are none */
	struct row row;
};

static void empty_cutter(struct fine_sum *fine, const struct record *record,
			 struct rows_in_cutter *held)
{
	if (held->choice) {
		cutter_take(&fine->cutter, (uint32_t)held->row.set, &fine->pieces);
		add_pieces(fine, record, &held->row, held->choice);
	}
	*held = (struct rows_in_cutter){};
}

/* For totals, the rows of one group that follow each other share a pass over the pieces. */
void fine_sum_add_pieces(struct fine_sum *fine, const struct record *record)
{
	struct result_sum *sum = fine->sum;
	struct rows_in_cutter held = {};

	start_times(fine, record);
	for (size_t i = 0; i < sum->rows.list.count && db_ok(sum->db); i++) {
		struct set_choice *choice = choice_of_row(&sum->chooser, i);
		struct row row = sum->rows.list.items[i];
		bool has_times = times_next_row(&fine->times);

		if (!choice || choice->group == SOURCE_SKIP)
			continue;
		if (kind_has_snapshots(row.kind)) {
			add_level(fine, record, &row, choice);
			continue;
		}
		if (sum->request->detail != SOURCE_TOTALS ||
		    (held.choice && held.choice->group != choice->group))
			empty_cutter(fine, record, &held);
		note_period(fine, &row);
		cut_row(fine, &row, has_times && kind_is_timed(row.kind));
		row.period = MAX(row.period, held.row.period);
		held = (struct rows_in_cutter){ choice, row };
	}
	empty_cutter(fine, record, &held);
	check_times(fine);
}

static void list_entry(struct fine_sum *fine, struct window bucket, uint32_t group,
		       const struct bucket_entry *entry)
{
	struct result_sum *sum = fine->sum;
	struct window wanted = sum->request->window;
	struct source_sample listed = { bucket, (double)entry->weight, group,
					.node = node_mapper_copy(&sum->mapper, entry->node) };

	if (!fine->times.samples.count)
		vec_push(&sum->result->timed, listed);
	vec_for_each(sample, &fine->times.samples) {
		listed.time =
			(struct window){ bucket.from + sample->from, bucket.from + sample->to };
		listed.weight = sample->weight;
		listed.tid = sample->tid;
		if (listed.time.from < wanted.to && listed.time.to >= wanted.from)
			vec_push(&sum->result->timed, listed);
	}
}

void fine_sum_list_samples(struct fine_sum *fine, const struct record *record)
{
	struct result_sum *sum = fine->sum;

	start_times(fine, record);
	for (size_t i = 0; i < sum->rows.list.count && db_ok(sum->db); i++) {
		bool has_times = times_next_row(&fine->times);

		if (!row_is_chosen(&sum->chooser, i))
			continue;
		note_period(fine, &sum->rows.list.items[i]);
		read_entries(fine, &sum->rows.list.items[i]);
		fine->times.samples.count = 0;
		vec_for_each(entry, &fine->entries) {
			if (has_times)
				times_next_entry(&fine->times, entry);
			list_entry(fine, span_of(record), choice_of_row(&sum->chooser, i)->group,
				   entry);
		}
	}
	check_times(fine);
}

void fine_sum_free(struct fine_sum *fine)
{
	cutter_free(&fine->cutter);
	buf_free(&fine->blob);
	times_reader_free(&fine->times);
	vec_free(&fine->entries);
	vec_free(&fine->pieces);
}
