/* The store as a source: sums the planned records into a result. */
#include "store/internal.h"
#include "store/tally.h"
#include "store/thin.h"

/* A selection that would be drawn from fewer stacks than this reads a finer tier, if one is left.
 */
#define LEGIBLE_STACKS (THIN_STACKS / 4.0)

/* In a sum of this many thinned rollups, exact edges would make half of the tree and add no
 * precision. They are then thinned too, at twice the resolution of an hour. */
#define MOSTLY_THINNED 12
#define EDGE_STACKS    (2 * THIN_STACKS / 12)

#define LOOK_AHEAD 4

struct choice {
	uint32_t group;
	uint32_t listed; /* its index in the result's sets, plus one */
	/* The cell that it went to last, plus one, and that cell's slice. */
	uint32_t cell, slice;
};

/* What is kept beside each cell while it fills. */
struct cell_state {
	int64_t record;	   /* the last that added to it */
	int64_t active;	   /* and for how long */
	size_t tidy_count; /* of entries, when no node was there twice */
};

struct reading {
	struct store *store;
	struct db *db;
	const struct source_request *request;
	struct source_result *result;
	struct plan plan;
	struct tally tally;
	struct body_reader reader;
	struct frame_reader frames;
	struct node_mapper mapper;
	struct rows rows;
	entry_vec entries;
	struct map choice_index, cell_index;
	VEC(struct choice) choices;
	VEC(struct cell_state) cells;
	id_vec row_choices;	/* for each of `rows`; PROFILE_NONE if it is left out */
	size_t thinned_records; /* of those added so far */
	bool thin_edges;
	VEC(struct thin_share) shares; /* for each chosen row, if the record is being thinned */
	size_t other_bytes;
	size_t work; /* entries read since the budget was checked */
};

static bool keep_going(struct reading *reading)
{
	const struct source_result *result = reading->result;
	struct error *err = &reading->db->error;
	size_t bytes = reading->other_bytes + reading->frames.memory.bytes +
		       vec_bytes(&result->cells) + vec_bytes(&result->sets) +
		       vec_bytes(&reading->cells) + vec_bytes(&reading->choices) +
		       map_bytes(&reading->choice_index) + map_bytes(&reading->cell_index) +
		       vec_bytes(&reading->reader.nodes) + vec_bytes(&reading->mapper.mapped) +
		       (result->stacks ? profile_bytes(result->stacks) : 0);

	reading->work = 0;
	if (!db_ok(reading->db) || budget_check(reading->request->budget, bytes, err) < 0)
		return false;
	if (reading->store->readers_must_stop) {
		error_fill(err, -EBUSY,
			   "the query was stopped to keep the store within its size cap");
		error_advise(err, "try again, ask for less, or raise --max-size");
	}
	return db_ok(reading->db);
}

static uint32_t ask_group(struct reading *reading, const struct row *row)
{
	const struct source_request *request = reading->request;
	AUTO(labels) struct labels labels = {};
	struct error err = {};
	uint32_t group = 0;

	if (!request->choose)
		return 0;
	dictionary_read_set(reading->db, row->set, &labels);
	if (db_ok(reading->db) &&
	    request->choose(request->context, &labels, row->kind, &group, &err) < 0) {
		reading->db->error = err;
		reading->db->error.code = error_code(err.code);
	}
	return group;
}

/* Fills `row_choices`, and returns whether any row was chosen. */
static bool choose_rows(struct reading *reading)
{
	bool any = false;

	reading->row_choices.count = 0;
	vec_for_each(row, &reading->rows.list) {
		uint32_t *chosen = vec_push(&reading->row_choices, PROFILE_NONE);
		struct map_entry *entry;
		bool added;

		if (!kind_includes(reading->request->kind, row->kind))
			continue;
		entry = map_insert(&reading->choice_index,
				   (uint64_t)row->set << 1 | row->kind->waiting, &added);
		if (added) {
			entry->value = reading->choices.count;
			vec_push(&reading->choices, { .group = ask_group(reading, row) });
		}
		if (reading->choices.items[entry->value].group != SOURCE_SKIP) {
			*chosen = (uint32_t)entry->value;
			any = true;
		}
	}
	return any;
}

/* Errors of separate rollups average out, so a longer window needs less of each: unless the
 * selection comes and goes, as imports do, and this rollup may be all there is of it. */
static bool is_too_coarse(const struct reading *reading, const struct record *record)
{
	const struct source_request *request = reading->request;
	double span = request->step > 0 ? (double)request->step :
					  (double)request->window.to - (double)request->window.from;
	double weight = 0;
	double noise = 0;
	int64_t active = 0;

	if (!record->thinned || !record->divisible || request->detail < SOURCE_MERGED)
		return false;
	for (size_t i = 0; i < reading->rows.list.count; i++) {
		const struct row *row = &reading->rows.list.items[i];

		if (reading->row_choices.items[i] != PROFILE_NONE) {
			weight += (double)row->nanoseconds;
			noise += (double)row->nanoseconds * (double)row->tau;
			active = MAX(active, row->active);
		}
	}
	if (record->imported || active < tier_step(record->tier) / 2)
		span = 0;
	/* weight / (noise / weight) is the weight over the mean tau. */
	return weight * weight * MAX(span / (double)tier_step(record->tier), 1) <
	       noise * LEGIBLE_STACKS;
}

static void add_sum(struct profile_sum *sum, const struct row *row)
{
	sum->weight += (double)row->nanoseconds;
	sum->samples += row->samples;
}

static void list_set(struct reading *reading, struct choice *choice, const struct row *row)
{
	struct source_result *result = reading->result;

	if (!choice->listed) {
		struct source_set *set =
			vec_push(&result->sets, { .kind = row->kind, .group = choice->group });

		dictionary_read_set(reading->db, row->set, &set->labels);
		vec_for_each(pair, &set->labels.pairs)
			reading->other_bytes += 80 + strlen(pair->value);
		choice->listed = (uint32_t)result->sets.count;
	}
	add_sum(&result->sets.items[choice->listed - 1].total, row);
}

static size_t find_cell(struct reading *reading, struct choice *choice, uint32_t slice)
{
	struct map_entry *entry;
	bool added;

	if (choice->cell && choice->slice == slice)
		return choice->cell - 1;
	entry = map_insert(&reading->cell_index, (uint64_t)choice->group << 32 | slice, &added);
	if (added) {
		entry->value = reading->cells.count;
		vec_push(&reading->cells, {});
		vec_push(&reading->result->cells, { .group = choice->group, .slice = slice });
	}
	choice->cell = (uint32_t)entry->value + 1;
	choice->slice = slice;
	return entry->value;
}

static int compare_entries(const void *a, const void *b)
{
	return COMPARE(((const struct source_entry *)a)->node,
		       ((const struct source_entry *)b)->node);
}

static void tidy_cell(struct reading *reading, size_t index)
{
	struct source_cell *cell = &reading->result->cells.items[index];
	struct source_entry *items = cell->entries.items;
	size_t kept = 0;

	vec_sort(&cell->entries, compare_entries);
	vec_for_each(entry, &cell->entries) {
		if (kept && items[kept - 1].node == entry->node) {
			items[kept - 1].weight += entry->weight;
			items[kept - 1].samples += entry->samples;
		} else {
			items[kept++] = *entry;
		}
	}
	cell->entries.count = reading->cells.items[index].tidy_count = kept;
}

/* Where a stack leaves those before it, the result's index and then its nodes miss the cache. Each
 * is asked for in advance, the nodes once the index has arrived. */
static void expect_stack(const struct reading *reading, uint32_t node, bool near)
{
	const struct profile *stacks = reading->result->stacks;
	struct tree_node step;
	uint32_t child;

	if (!node_mapper_first_step(&reading->mapper, node, &step))
		return;
	step.frame = frame_reader_find(&reading->frames, step.frame);
	if (!near) {
		profile_expect_child(stacks, step.parent, step.frame);
		return;
	}
	child = profile_find_child(stacks, step.parent, step.frame);
	if (child != PROFILE_NONE && child + 3 < stacks->nodes.count) {
		__builtin_prefetch(&stacks->nodes.items[child + 1]);
		__builtin_prefetch(&stacks->nodes.items[child + 3]);
	}
}

/* Turns the nodes of `entries` into the result's. False if the query must stop. */
static bool map_entries(struct reading *reading)
{
	struct bucket_entry *entries = reading->entries.items;

	for (size_t i = 0; i < reading->entries.count; i++) {
		if (i + 3 * LOOK_AHEAD < reading->entries.count) {
			node_mapper_expect(&reading->mapper, entries[i + 3 * LOOK_AHEAD].node);
			expect_stack(reading, entries[i + 2 * LOOK_AHEAD].node, false);
			expect_stack(reading, entries[i + LOOK_AHEAD].node, true);
		}
		entries[i].node = node_mapper_copy(&reading->mapper, entries[i].node);
		__builtin_prefetch(&reading->result->stacks->nodes.items[entries[i].node], 1);
		if (++reading->work > 4096 && !keep_going(reading))
			return false;
	}
	return true;
}

static void add_stacks(struct reading *reading, const struct row *row, size_t index)
{
	struct source_cell *cell = &reading->result->cells.items[index];
	size_t old_bytes = vec_bytes(&cell->entries);

	body_read_entries(&reading->reader, &reading->rows, row, &reading->entries);
	if (reading->shares.count)
		thin_entries(&reading->entries, vec_pop(&reading->shares).quota, NULL,
			     hash_bytes(&row->nanoseconds, sizeof(row->nanoseconds),
					row->set + row->offset));
	if (!map_entries(reading))
		return;
	vec_for_each(entry, &reading->entries) {
		profile_add(reading->result->stacks, entry->node, (double)entry->weight,
			    entry->samples);
		if (reading->request->detail == SOURCE_ITEMIZED)
			vec_push(&cell->entries,
				 { entry->node, (double)entry->weight, entry->samples });
	}
	reading->other_bytes += vec_bytes(&cell->entries) - old_bytes;
	if (cell->entries.count > 4 * reading->cells.items[index].tidy_count + 4096)
		tidy_cell(reading, index);
	reading->result->coverage.thinned |= row->tau != 0;
}

static void add_row(struct reading *reading, const struct record *record, uint32_t slice,
		    const struct row *row, struct choice *choice)
{
	size_t index = find_cell(reading, choice, slice);
	struct source_cell *cell = &reading->result->cells.items[index];
	struct cell_state *state = &reading->cells.items[index];

	add_sum(&reading->result->total, row);
	add_sum(&cell->total, row);
	reading->result->coverage.period =
		MAX(reading->result->coverage.period, (int64_t)row->period);
	if (state->record != record->id)
		state->active = 0;
	state->record = record->id;
	if (row->active > state->active) {
		cell->active = (int64_t)MIN((uint64_t)cell->active + (row->active - state->active),
					    INT64_MAX);
		state->active = row->active;
	}
	if (reading->request->detail == SOURCE_SETS)
		list_set(reading, choice, row);
	if (reading->request->detail >= SOURCE_MERGED)
		add_stacks(reading, row, index);
}

/* In reverse, so that they pop off in the order of the rows. */
static void share_out_edge(struct reading *reading)
{
	for (size_t i = reading->rows.list.count; i-- > 0;)
		if (reading->row_choices.items[i] != PROFILE_NONE)
			vec_push(&reading->shares,
				 { .nanoseconds = reading->rows.list.items[i].nanoseconds,
				   .stacks = reading->rows.list.items[i].count });
	thin_share_out(reading->shares.items, reading->shares.count, EDGE_STACKS);
}

static void add_rows(struct reading *reading, const struct record *record)
{
	uint32_t slice = plan_slice(&reading->plan, record->first);

	reading->shares.count = 0;
	if (reading->thin_edges && record->tier == TIER_5_MINUTES)
		share_out_edge(reading);
	if (reading->request->detail >= SOURCE_MERGED) {
		body_read_stacks(&reading->reader, record, &reading->rows);
		if (body_read_nodes(&reading->reader, record))
			node_mapper_start(&reading->mapper, &reading->reader.nodes);
	}
	for (size_t i = 0; i < reading->rows.list.count && db_ok(reading->db); i++)
		if (reading->row_choices.items[i] != PROFILE_NONE)
			add_row(reading, record, slice, &reading->rows.list.items[i],
				&reading->choices.items[reading->row_choices.items[i]]);
}

static void read_record(struct reading *reading, const struct record *record)
{
	AUTO(records) struct records finer = {};
	bool chosen;

	if (!keep_going(reading))
		return;
	if (reading->request->detail == SOURCE_COVERAGE) {
		tally_add(&reading->tally, record);
		return;
	}
	body_read_totals(&reading->reader, record, &reading->rows);
	chosen = choose_rows(reading);
	if (is_too_coarse(reading, record)) {
		plan_divide(&reading->plan, record, &finer);
		vec_for_each(child, &finer.list)
			read_record(reading, child);
		return;
	}
	if (chosen)
		add_rows(reading, record);
	if (chosen || !record->imported)
		tally_add(&reading->tally, record);
	reading->thinned_records += chosen && record->thinned && !record->imported;
}

static void read_records(struct reading *reading, const struct records *records)
{
	vec_for_each(record, &records->list)
		if (record->tier >= TIER_HOUR)
			read_record(reading, record);
	reading->thin_edges = reading->result->coverage.thinned &&
			      reading->result->slices.count == 1 &&
			      reading->thinned_records >= MOSTLY_THINNED;
	vec_for_each(record, &records->list)
		if (record->tier < TIER_HOUR)
			read_record(reading, record);
}

static int compare_cells(const void *left, const void *right)
{
	const struct source_cell *a = left;
	const struct source_cell *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->slice, b->slice);
}

static void finish(struct reading *reading)
{
	for (size_t i = 0; i < reading->cells.count && keep_going(reading); i++)
		tidy_cell(reading, i);
	vec_sort(&reading->result->cells, compare_cells);
	tally_finish(&reading->tally, reading->store->clock().wall);
}

static void reading_free(struct reading *reading)
{
	body_reader_free(&reading->reader);
	frame_reader_free(&reading->frames);
	node_mapper_free(&reading->mapper);
	rows_free(&reading->rows);
	vec_free(&reading->entries);
	map_free(&reading->choice_index);
	map_free(&reading->cell_index);
	vec_free(&reading->choices);
	vec_free(&reading->cells);
	vec_free(&reading->row_choices);
	vec_free(&reading->tally.spans);
	vec_free(&reading->shares);
}
DEFINE_AUTO_VALUE(reading, reading_free);

int store_read(struct source *source, const struct source_request *request,
	       struct source_result *result, struct error *err)
{
	AUTO(records) struct records records = {};
	AUTO(reading)
	struct reading reading = { .store = (struct store *)source,
				   .request = request,
				   .result = result };

	if (source_make_slices(request, result, err) < 0 ||
	    store_begin_read(reading.store, &reading.db, err) < 0)
		return error_code(err->code);
	if (request->detail >= SOURCE_MERGED)
		result->stacks = profile_new(UNIT_NANOSECONDS);
	reading.reader.db = reading.db;
	reading.frames = (struct frame_reader){ .db = reading.db, .into = result->stacks };
	reading.mapper =
		(struct node_mapper){ .child = frame_reader_child, .context = &reading.frames };
	plan_start(&reading.plan, reading.db, request, &records);
	reading.tally = (struct tally){ .plan = &reading.plan, .result = result };
	read_records(&reading, &records);
	finish(&reading);
	return store_end_read(reading.store, reading.db, err);
}
