#include "store/sum.h"

void sum_start(struct result_sum *sum)
{
	if (sum->request->detail >= SOURCE_MERGED)
		sum->result->stacks = profile_new(sum->request->kind->unit);
	sum->reader.db = sum->db;
	sum->reader.skips_waits = !kind_includes(sum->request->kind, KIND_OFFCPU);
	sum->chooser = (struct set_chooser){ .db = sum->db,
					     .request = sum->request,
					     .coverage = &sum->result->coverage };
	sum->frames = (struct frame_reader){ .db = sum->db, .into = sum->result->stacks };
	sum->mapper = (struct node_mapper){ .child = frame_reader_child, .context = &sum->frames };
	sum->batch.profile = sum->result->stacks;
	sum->lines = (struct line_mapper){ &sum->reader, .frames = &sum->frames };
}

bool sum_may_go_on(struct result_sum *sum)
{
	const struct source_result *result = sum->result;
	struct error *err = &sum->db->error;
	size_t bytes = sum->other_bytes + sum->frames.memory.bytes + vec_bytes(&result->cells) +
		       vec_bytes(&result->sets) + vec_bytes(&result->timed) +
		       vec_bytes(&sum->cells) + vec_bytes(&sum->chooser.choices) +
		       map_bytes(&sum->chooser.index) + map_bytes(&sum->snapshots.counts) +
		       map_bytes(&sum->cell_index) + vec_bytes(&sum->reader.nodes) +
		       vec_bytes(&sum->mapper.mapped) + line_mapper_bytes(&sum->lines) +
		       (result->stacks ? profile_bytes(result->stacks) : 0);

	sum->work = 0;
	if (!db_ok(sum->db) || budget_check(sum->request->budget, bytes, err) < 0)
		return false;
	if (sum->store->readers_must_stop) {
		error_fill(err, -EBUSY,
			   "the query was stopped to keep the store within its size cap");
		error_advise(err, "try again, ask for less, or raise --max-size");
	}
	return db_ok(sum->db);
}

/* What a row's weights are divided by. That is 1 for a flow, and makes a level's sums into means.
 */
struct divisors {
	double in_slice, in_window;
};

static struct divisors find_divisors(const struct result_sum *sum, const struct row *row,
				     const struct set_choice *choice, uint32_t slice)
{
	if (!row->kind->level)
		return (struct divisors){ 1, 1 };
	return (struct divisors){ (double)snapshots_in(&sum->snapshots, choice->series, slice),
				  (double)snapshots_in(&sum->snapshots, choice->series,
						       WHOLE_WINDOW) };
}

static void add_total(const struct result_sum *sum, struct profile_sum *total,
		      const struct row *row, double divisor)
{
	total->weight += (double)row->weight / divisor;
	total->samples += sum->request->count_events ? row->events : row->samples;
}

static void list_set(struct result_sum *sum, struct set_choice *choice, const struct row *row,
		     double divisor)
{
	struct source_result *result = sum->result;

	if (!choice->listed) {
		struct source_set *set =
			vec_push(&result->sets, { .kind = row->kind, .group = choice->group });

		dictionary_read_set(sum->db, row->set, &set->labels);
		vec_for_each(pair, &set->labels.pairs)
			sum->other_bytes += 80 + strlen(pair->value);
		choice->listed = (uint32_t)result->sets.count;
	}
	add_total(sum, &result->sets.items[choice->listed - 1].total, row, divisor);
}

static size_t find_cell(struct result_sum *sum, struct set_choice *choice, uint32_t slice)
{
	struct map_entry *entry;
	bool added;

	if (choice->cell && choice->slice == slice)
		return choice->cell - 1;
	entry = map_insert(&sum->cell_index, (uint64_t)choice->group << 32 | slice, &added);
	if (added) {
		entry->value = sum->cells.count;
		vec_push(&sum->cells, {});
		vec_push(&sum->result->cells, { .group = choice->group, .slice = slice });
	}
	choice->cell = (uint32_t)entry->value + 1;
	choice->slice = slice;
	return entry->value;
}

static void tidy_cell(struct result_sum *sum, size_t index)
{
	struct source_cell *cell = &sum->result->cells.items[index];

	source_merge_entries(cell);
	sum->cells.items[index].tidy_count = cell->entries.count;
}

/* Begins a stack in the batch with those of its nodes that the result lacks, if there are any.
 * They go to the mapper's `pending` too, in the same order. */
static void batch_stack(struct result_sum *sum, uint32_t leaf)
{
	const struct tree_node *from = sum->mapper.from->items;
	const uint32_t *mapped = sum->mapper.mapped.items;
	id_vec *steps = &sum->batch.steps, *pending = &sum->mapper.pending;
	uint32_t node = leaf;
	size_t depth = 0;

	for (; !mapped[node]; node = from[node].parent)
		depth++;
	if (!depth)
		return;
	stack_batch_begin(&sum->batch, mapped[node] - 1, (struct profile_sum){});
	steps->count = pending->count += depth;
	vec_reserve(steps, steps->count);
	vec_reserve(pending, pending->count);
	for (size_t at = steps->count; leaf != node; leaf = from[leaf].parent) {
		pending->items[--at] = leaf;
		steps->items[at] = frame_reader_frame(&sum->frames, from[leaf].frame);
	}
}

/* Turns the nodes of `entries` into the result's. False if the query must stop. */
static bool map_entries(struct result_sum *sum)
{
	struct bucket_entry *entries = sum->entries.items;
	uint32_t *mapped = sum->mapper.mapped.items;
	id_vec *pending = &sum->mapper.pending;

	for (size_t first = 0, end; first < sum->entries.count; first = end) {
		end = MIN(first + STACK_BATCH_SIZE, sum->entries.count);
		for (size_t i = first; i < end; i++)
			batch_stack(sum, entries[i].node);
		stack_batch_flush(&sum->batch);
		for (size_t i = 0; i < pending->count; i++)
			mapped[pending->items[i]] = sum->batch.steps.items[i] + 1;
		pending->count = 0;
		for (size_t i = first; i < end; i++)
			entries[i].node = mapped[entries[i].node] - 1;
		sum->work += end - first;
		if (sum->work > 4096 && !sum_may_go_on(sum))
			return false;
	}
	return true;
}

/* The same, and divides each entry among its lines. */
static bool map_lines(struct result_sum *sum, const struct row *row)
{
	line_mapper_divide(&sum->lines, &sum->rows, row->index, &sum->entries);
	sum->work += sum->entries.count;
	return sum->work > 4096 ? sum_may_go_on(sum) : db_ok(sum->db);
}

static void add_stacks(struct result_sum *sum, const struct row *row, size_t index,
		       struct divisors divisors)
{
	struct source_cell *cell = &sum->result->cells.items[index];
	size_t old_bytes = vec_bytes(&cell->entries);

	if (!(line_mapper_has_lines(&sum->lines) ? map_lines(sum, row) : map_entries(sum)))
		return;
	for (size_t i = 0; sum->request->count_events && i < sum->entries.count; i++)
		sum->entries.items[i].samples = sum->entries.items[i].events;
	vec_for_each(entry, &sum->entries) {
		profile_add(sum->result->stacks, entry->node,
			    (double)entry->weight / divisors.in_window, entry->samples);
		if (sum->request->detail == SOURCE_ITEMIZED)
			vec_push(&cell->entries,
				 { entry->node, (double)entry->weight / divisors.in_slice,
				   entry->samples });
	}
	sum->other_bytes += vec_bytes(&cell->entries) - old_bytes;
	if (cell->entries.count > 4 * sum->cells.items[index].tidy_count + 4096)
		tidy_cell(sum, index);
	sum->result->coverage.thinned |= row->tau != 0;
}

void sum_add_row(struct result_sum *sum, const struct record *record, uint32_t slice,
		 const struct row *row, struct set_choice *choice)
{
	size_t index = find_cell(sum, choice, slice);
	struct source_cell *cell = &sum->result->cells.items[index];
	struct cell_state *state = &sum->cells.items[index];
	struct divisors divisors = find_divisors(sum, row, choice, slice);
	int64_t active;

	add_total(sum, &sum->result->total, row, divisors.in_window);
	add_total(sum, &cell->total, row, divisors.in_slice);
	cell->events += row->events;
	if (!row->kind->level && !tier_can_cut(sum->request, record->times))
		source_note_span(sum->request, cell,
				 (struct window){ record->times.first, record->times.until },
				 (double)row->weight);
	sum->result->coverage.period = MAX(sum->result->coverage.period, (int64_t)row->period);
	if (state->record != record->id)
		state->active = 0;
	state->record = record->id;
	active = row->kind->census && record->tier != TIER_BUCKET ?
			 MIN(state->active + row->active, record->covered) :
			 row->active;
	if (active > state->active) {
		cell->active =
			(int64_t)MIN((uint64_t)cell->active + (active - state->active), INT64_MAX);
		state->active = active;
	}
	if (sum->request->detail == SOURCE_SETS)
		list_set(sum, choice, row, divisors.in_window);
	if (sum->request->detail >= SOURCE_MERGED)
		add_stacks(sum, row, index, divisors);
}

/* In reverse, so that they pop off in the order of the rows. */
static void share_out(struct result_sum *sum, uint64_t max_stacks)
{
	for (size_t i = sum->rows.list.count; i-- > 0;)
		if (row_is_chosen(&sum->chooser, i))
			vec_push(&sum->shares, { .weight = sum->rows.list.items[i].weight,
						 .stacks = sum->rows.list.items[i].count });
	thin_share_out(sum->shares.items, sum->shares.count, max_stacks);
}

void sum_read_stacks(struct result_sum *sum, const struct record *record)
{
	if (sum->request->detail < SOURCE_MERGED)
		return;
	body_read_stacks(&sum->reader, record, &sum->rows);
	if (body_read_nodes(&sum->reader, record))
		node_mapper_start(&sum->mapper, &sum->reader.nodes);
	if (sum->request->lines)
		line_mapper_start(&sum->lines, record, &sum->rows);
}

static void read_entries(struct result_sum *sum, const struct row *row)
{
	body_read_entries(&sum->reader, &sum->rows, row, &sum->entries);
	if (sum->shares.count)
		thin_entries(&sum->entries, vec_pop(&sum->shares).quota, NULL,
			     hash_bytes(&row->weight, sizeof(row->weight), row->set + row->offset));
}

void sum_add_rows(struct result_sum *sum, const struct record *record, uint64_t max_stacks)
{
	uint32_t slice = tier_slice(sum->request, record->times.first);

	sum->shares.count = 0;
	if (max_stacks)
		share_out(sum, max_stacks);
	for (size_t i = 0; i < sum->rows.list.count && db_ok(sum->db); i++) {
		const struct row *row = &sum->rows.list.items[i];

		if (!row_is_chosen(&sum->chooser, i))
			continue;
		if (sum->request->detail >= SOURCE_MERGED)
			read_entries(sum, row);
		sum_add_row(sum, record, slice, row, choice_of_row(&sum->chooser, i));
	}
}

static int compare_cells(const void *left, const void *right)
{
	const struct source_cell *a = left;
	const struct source_cell *b = right;

	return COMPARE(a->group, b->group) ?: COMPARE(a->slice, b->slice);
}

void sum_finish(struct result_sum *sum)
{
	for (size_t i = 0; i < sum->cells.count && sum_may_go_on(sum); i++)
		tidy_cell(sum, i);
	vec_sort(&sum->result->cells, compare_cells);
}

void sum_free(struct result_sum *sum)
{
	body_reader_free(&sum->reader);
	frame_reader_free(&sum->frames);
	node_mapper_free(&sum->mapper);
	vec_free(&sum->batch.steps);
	line_mapper_free(&sum->lines);
	rows_free(&sum->rows);
	vec_free(&sum->entries);
	set_chooser_free(&sum->chooser);
	snapshot_counts_free(&sum->snapshots);
	map_free(&sum->cell_index);
	vec_free(&sum->cells);
	vec_free(&sum->shares);
}
