#include "store/read.h"

#include "store/evict.h"
#include "store/kinds.h"
#include "store/plan.h"
#include "store/snapshot.h"
#include "store/sum_fine.h"

/* A selection that would be drawn from fewer stacks than this reads a finer tier, if one is left.
 */
#define LEGIBLE_STACKS (THIN_STACKS / 4.0)

/* In a sum of this many thinned rollups, exact edges would make half of the tree and add no
 * precision. They are then thinned too, at twice the resolution of an hour. */
#define MOSTLY_THINNED 12
#define EDGE_STACKS    (2 * THIN_STACKS / 12)

/* The open bucket is no gap. It is taken to be as long as the last one, or this. */
#define USUAL_BUCKET (10 * SECOND)

struct store_reading {
	struct result_sum sum;
	struct fine_sum fine;
	struct store_plan plan;
	struct coverage_builder coverage;
	size_t thinned_records; /* of those added so far */
	bool thin_edges;
};

typedef void record_visitor(struct store_reading *reading, const struct record *record);

static void visit_children(struct store_reading *reading, const struct record *record,
			   record_visitor *visit)
{
	AUTO(records) struct records children = {};

	plan_divide(&reading->plan, record, &children);
	vec_for_each(child, &children.list)
		visit(reading, child);
}

/* Call after reading part of a record. */
static bool is_damaged(struct store_reading *reading, const struct record *record)
{
	if (!body_forgive(&reading->sum.reader))
		return false;
	store_note_damage(reading->sum.store, record->id);
	return true;
}

enum record_match { MATCH_NONE, MATCH_SOME, MATCH_DAMAGED };

/* Reads the record's totals, and chooses among its rows. */
static enum record_match match_rows(struct store_reading *reading, const struct record *record)
{
	struct result_sum *sum = &reading->sum;

	body_read_totals(&sum->reader, record, &sum->rows);
	if (is_damaged(reading, record))
		return MATCH_DAMAGED;
	return choose_rows(&sum->chooser, &sum->rows) ? MATCH_SOME : MATCH_NONE;
}

/* Where a cap has folded the series of a level, only the children still give exact means. */
static bool has_folded_levels(const struct result_sum *sum)
{
	for (size_t i = 0; i < sum->rows.list.count; i++) {
		const struct set_choice *choice = choice_of_row(&sum->chooser, i);

		if (choice && choice->series_folded)
			return true;
	}
	return false;
}

/* Rows that are not chosen count too: a snapshot in which one route used no memory still counts
 * towards that route's mean. */
static void count_snapshots(struct store_reading *reading, const struct record *record)
{
	struct result_sum *sum = &reading->sum;
	uint32_t slice = tier_slice(sum->request, record->times.first);
	bool damaged;

	if (!sum_may_go_on(sum))
		return;
	damaged = match_rows(reading, record) == MATCH_DAMAGED;
	if (record->divisible && (damaged || has_folded_levels(sum))) {
		visit_children(reading, record, count_snapshots);
		return;
	}
	for (size_t i = 0; !damaged && i < sum->rows.list.count; i++) {
		const struct row *row = &sum->rows.list.items[i];
		const struct set_choice *choice = choice_of_row(&sum->chooser, i);

		if (!choice || !kind_has_snapshots(row->kind))
			continue;
		snapshots_note(&sum->snapshots, record->id, choice->series, slice, row->snapshots);
		snapshots_note(&sum->snapshots, record->id, choice->series, WHOLE_WINDOW,
			       row->snapshots);
	}
}

static bool asks_for_levels(struct db *db, const struct kind *wanted)
{
	AUTO_FREE kind_vec kinds = {};

	if (wanted)
		return kind_has_snapshots(wanted);
	kinds_read(db, &kinds);
	vec_for_each(kind, &kinds)
		if (kind_has_snapshots(*kind))
			return true;
	return false;
}

/* Whether a thinned rollup has too few stacks for the chosen rows to be legible.
 *
 * A row's tau is about the weight of one sampled stack, so its weight over its tau is the number of
 * stacks that it is drawn from. The errors of separate rollups average out, so a window that spans
 * many needs fewer from each. That does not hold for a selection that comes and goes, as imports
 * do, since this rollup may be all there is of it. */
static bool is_too_coarse(const struct result_sum *sum, const struct record *record)
{
	const struct source_request *request = sum->request;
	double span = request->step > 0 ? (double)request->step :
					  (double)request->window.to - (double)request->window.from;
	double weight = 0;
	double noise = 0;
	int64_t active = 0;

	if (!record->thinned || request->detail < SOURCE_MERGED)
		return false;
	for (size_t i = 0; i < sum->rows.list.count; i++) {
		const struct row *row = &sum->rows.list.items[i];

		if (row_is_chosen(&sum->chooser, i)) {
			weight += (double)row->weight;
			noise += (double)row->weight * (double)row->tau;
			active = MAX(active, row->active);
		}
	}
	if (record->imported || active < tier_step(record->tier) / 2)
		span = 0;
	/* noise / weight is the mean tau. */
	return weight * weight * MAX(span / (double)tier_step(record->tier), 1) <
	       noise * LEGIBLE_STACKS;
}

static void cover_pieces(struct store_reading *reading, const struct record *record)
{
	struct source_result *result = reading->sum.result;

	vec_for_each(piece, &reading->fine.cutter.pieces) {
		int64_t from = record->start + piece->from;

		if (piece->slice == SOURCE_SKIP)
			continue;
		coverage_note_read(&result->coverage, record->covered,
				   (struct record_times){ from, from, record->start + piece->to,
							  .fine = true });
		result->coverage.cut_step = MAX(result->coverage.cut_step, record->covered);
		result->coverage.covered += piece->to - piece->from;
		result->slices.items[piece->slice] += piece->to - piece->from;
	}
}

static void cover_record(struct store_reading *reading, const struct record *record, bool is_cut)
{
	const struct source_request *request = reading->sum.request;
	struct source_result *result = reading->sum.result;
	int64_t step = tier_step(record->tier);

	if (is_cut)
		cover_pieces(reading, record);
	else
		coverage_note_read(&result->coverage, step, record->times);
	coverage_note_dropped(request, &result->coverage, step, record->lost_labels);
	if (request->detail == SOURCE_COVERAGE)
		result->coverage.thinned |= record->thinned;
	vec_for_each(loss, &record->losses)
		losses_add(&result->coverage.losses, loss);
	if (record->imported)
		return;
	if (!is_cut) {
		result->coverage.covered += record->covered;
		result->slices.items[tier_slice(request, record->times.first)] += record->covered;
	}
	vec_for_each(span, &record->spans)
		coverage_add_span(&reading->coverage, record->times.first, *span);
}

static void add_record(struct store_reading *reading, const struct record *record, bool is_cut)
{
	bool thin = reading->thin_edges && record->tier == TIER_5_MINUTES;

	if (reading->sum.request->detail == SOURCE_TIMED) {
		if (record->times.fine)
			fine_sum_list_samples(&reading->fine, record);
	} else if (is_cut) {
		fine_sum_add_pieces(&reading->fine, record);
	} else {
		sum_add_rows(&reading->sum, record, thin ? EDGE_STACKS : 0);
	}
}

static void read_record(struct store_reading *reading, const struct record *record)
{
	struct result_sum *sum = &reading->sum;
	bool is_cut = fine_sum_cuts(&reading->fine, record);
	enum record_match match;
	bool finer;

	if (!sum_may_go_on(sum))
		return;
	match = match_rows(reading, record);
	finer = record->divisible && match != MATCH_DAMAGED &&
		(has_folded_levels(sum) || is_too_coarse(sum, record));
	if (!finer && match == MATCH_SOME && db_ok(sum->db)) {
		if (is_cut || (sum->request->detail == SOURCE_TIMED && record->times.fine))
			fine_sum_read(&reading->fine, record);
		else
			sum_read_stacks(sum, record);
		match = is_damaged(reading, record) ? MATCH_DAMAGED : match;
	}
	if (finer || (match == MATCH_DAMAGED && record->divisible)) {
		visit_children(reading, record, read_record);
		return;
	}
	if (match == MATCH_DAMAGED)
		losses_add(&sum->result->coverage.losses,
			   &(struct loss){ LOSS_DAMAGED, body_count_lost(&sum->reader, record) });
	if (match == MATCH_SOME)
		add_record(reading, record, is_cut);
	if (match != MATCH_NONE || !record->imported)
		cover_record(reading, record, is_cut);
	reading->thinned_records += match == MATCH_SOME && record->thinned && !record->imported;
}

static void read_records(struct store_reading *reading, const struct records *records)
{
	const struct source_result *result = reading->sum.result;

	if (asks_for_levels(reading->sum.db, reading->sum.request->kind))
		vec_for_each(record, &records->list)
			count_snapshots(reading, record);
	vec_for_each(record, &records->list)
		if (record->tier >= TIER_HOUR)
			read_record(reading, record);
	reading->thin_edges = result->coverage.thinned && result->slices.count == 1 &&
			      reading->thinned_records >= MOSTLY_THINNED;
	vec_for_each(record, &records->list)
		if (record->tier < TIER_HOUR)
			read_record(reading, record);
}

/* Raises the grain to that of the chosen imports in a record that has some. */
static void raise_grain(struct store_reading *reading, const struct record *record)
{
	struct db *db = reading->sum.db;
	int64_t *grain = &reading->sum.result->coverage.grain;
	AUTO(records) struct records longer = {};

	if (!record->divisible)
		*grain = MAX(*grain,
			     tier_step(record->tier) ?: source_bucket_grain(record->covered));
	else
		records_read(db,
			     db_query(db,
				      SELECT_RECORDS "WHERE parent = ? AND tier < ? AND"
						     " (tier > 0 OR min(covered, ?) > ?)",
				      DB_INT(record->id), DB_INT(record->tier), DB_INT(MINUTE),
				      DB_INT(*grain)),
			     &longer);
	vec_for_each(child, &longer.list)
		if ((child->tier > TIER_BUCKET || source_bucket_grain(child->covered) > *grain) &&
		    sum_may_go_on(&reading->sum) && match_rows(reading, child) == MATCH_SOME)
			raise_grain(reading, child);
}

/* For SOURCE_COVERAGE. Collected records count whatever is chosen, and so are not opened. */
static void survey_records(struct store_reading *reading, const struct records *records)
{
	vec_for_each(record, &records->list) {
		if (!sum_may_go_on(&reading->sum) ||
		    (record->imported && match_rows(reading, record) == MATCH_NONE))
			continue;
		cover_record(reading, record, fine_sum_cuts(&reading->fine, record));
		if (record->imported)
			raise_grain(reading, record);
	}
}

/* Up to when the daemon should have stored something by now. */
static int64_t end_of_known_time(struct db *db, int64_t now)
{
	int64_t end = db_number(db, "SELECT bucket_end FROM state");
	int64_t length = end - db_number(db, "SELECT bucket_start FROM state");

	return end <= now && now - end < MAX(length, USUAL_BUCKET) + 2 * SECOND ? end : now;
}

static void finish_coverage(struct store_reading *reading)
{
	struct result_sum *sum = &reading->sum;
	struct source_coverage *coverage = &sum->result->coverage;
	struct window extent = records_extent(sum->db);
	struct eviction evictions[EVICTION_SORTS] = {};

	coverage->oldest = extent.from;
	coverage->newest = extent.to;
	evictions_read(sum->db, evictions);
	if (evictions[EVICTED_HISTORY].until > MAX(sum->request->window.from, 0))
		coverage->evicted_until = evictions[EVICTED_HISTORY].until;
	reading->coverage.ran_until = reading->plan.ran_until;
	coverage_find_gaps(&reading->coverage,
			   end_of_known_time(sum->db, sum->store->clock().wall));
}

int store_read(struct source *source, const struct source_request *request,
	       struct source_result *result, struct error *err)
{
	struct store *store = (struct store *)source;
	AUTO(records) struct records records = {};
	struct store_reading reading;
	struct db *db;

	if (source_make_slices(request, result, err) < 0 || store_begin_read(store, &db, err) < 0)
		return error_code(err->code);
	reading = (struct store_reading){
		.sum = { .store = store, .db = db, .request = request, .result = result },
		.fine = { .sum = &reading.sum },
		.plan = { .db = db, .request = request },
		.coverage = { .request = request, .result = result },
	};
	sum_start(&reading.sum);
	plan_start(&reading.plan, &records);
	if (request->detail == SOURCE_COVERAGE) {
		result->coverage.grain = plan_collected_grain(&reading.plan);
		survey_records(&reading, &records);
	} else {
		read_records(&reading, &records);
	}
	sum_finish(&reading.sum);
	finish_coverage(&reading);
	sum_free(&reading.sum);
	fine_sum_free(&reading.fine);
	coverage_builder_free(&reading.coverage);
	return store_end_read(store, db, err);
}
