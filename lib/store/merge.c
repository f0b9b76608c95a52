#include "store/merge.h"

#include "store/fold.h"
#include "store/levels.h"
#include "store/snapshot.h"
#include "store/thin.h"

/* Enough that the digest adds little to the error of the rollup's own thinning. */
#define DIGEST_STACKS (4 * THIN_STACKS)

/* A row of one input. */
struct merged_part {
	int64_t set; /* in the rollup */
	const struct rows *input;
	const struct row *row;
	/* Of a level: how many buckets its series is in, as it came and as the rollup has it. These
	 * differ only where a cap folds several series into one. */
	uint64_t own_snapshots, snapshots;
};

struct merger {
	struct store *store;
	struct record *rollup;
	const struct digest *digest; /* may be NULL */
	struct body_reader reader;
	VEC(const struct record *) records;
	VEC(struct rows) inputs;       /* one for each record, with all their stacks in one tree */
	int64_t shared_tree;	       /* that tree, if the records all had the same one */
	struct tree merged;	       /* or else this */
	VEC(struct merged_part) parts; /* by kind, set and input */
	VEC(struct thin_share) shares; /* one for each row of the rollup */
};

static void move_to_merged_tree(struct merger *merger, struct node_mapper *mapper,
				struct rows *input)
{
	AUTO_FREE entry_vec entries = {};
	struct rows moved = {};

	vec_for_each(row, &input->list) {
		struct row copy = *row;

		body_read_entries(&merger->reader, input, row, &entries);
		vec_for_each(entry, &entries)
			entry->node = node_mapper_copy(mapper, entry->node);
		entries_normalize(&entries);
		copy.node = 0;
		rows_add(&moved, copy, &entries);
	}
	rows_free(input);
	*input = moved;
}

static bool is_digested(const struct merger *merger, const struct record *record)
{
	return merger->digest && merger->digest->made && merger->digest->record == record->id;
}

static bool read_digest(struct merger *merger, const struct record *record, struct rows *input)
{
	const struct digest *digest = merger->digest;

	if (!is_digested(merger, record))
		return false;
	vec_for_each(row, &digest->body.rows.list)
		vec_push(&input->list, *row);
	buf_add(&input->stacks, digest->body.rows.stacks.data, digest->body.rows.stacks.size);
	merger->reader.nodes_tree = 0;
	merger->reader.nodes.count = 0;
	vec_for_each(node, &digest->body.tree.nodes)
		vec_push(&merger->reader.nodes, *node);
	return true;
}

static void read_inputs(struct merger *merger)
{
	AUTO(node_mapper)
	struct node_mapper mapper = { .child = tree_child, .context = &merger->merged };

	merger->shared_tree = merger->records.items[0]->tree;
	vec_for_each(record, &merger->records)
		if ((*record)->tree != merger->shared_tree)
			merger->shared_tree = 0;
	vec_for_each(record, &merger->records) {
		struct rows *input = vec_push(&merger->inputs, {});
		bool digested = read_digest(merger, *record, input);

		if (!digested) {
			body_read_totals(&merger->reader, *record, input);
			body_read_stacks(&merger->reader, *record, input);
		}
		if (merger->shared_tree)
			continue;
		if (digested || body_read_nodes(&merger->reader, *record))
			node_mapper_start(&mapper, &merger->reader.nodes);
		move_to_merged_tree(merger, &mapper, input);
	}
	/* Nothing more is looked up in it, unless it becomes the rollup's own. */
	if (merger->rollup->tier >= TIER_HOUR)
		free(MOVE(merger->merged.slots));
}

/* Finds the row of `fold` that a stored row starts out in. */
static size_t find_fold_row(struct merger *merger, struct fold *fold, struct map *by_set,
			    struct map *by_labels, const struct row *row)
{
	AUTO(labels) struct labels labels = {};
	bool added;
	struct map_entry *known = map_insert(by_set, row_key(row), &added);
	struct map_entry *alike;

	if (!added)
		return known->value;
	dictionary_read_set(merger->store->writer, row->set, &labels);
	/* A level keeps it: two processes' means add up, but their sums over time would not. */
	if (merger->rollup->tier >= TIER_HOUR && !row->kind->level && *labels_get(&labels, "pid")) {
		labels_set(&labels, "pid", NULL);
		merger->rollup->lost_labels |= label_bit("pid");
	}
	alike = map_insert(by_labels, labels_hash(&labels) + (uintptr_t)row->kind, &added);
	if (added) {
		alike->value = fold->rows.count;
		vec_push(&fold->rows, { .labels = labels, .kind = row->kind });
		labels = (struct labels){};
	}
	return known->value = alike->value;
}

static int compare_rows(const struct merged_part *a, const struct merged_part *b)
{
	return kind_compare(a->row->kind, b->row->kind) ?: COMPARE(a->set, b->set);
}

static int compare_parts(const void *left, const void *right)
{
	const struct merged_part *a = left;
	const struct merged_part *b = right;

	return compare_rows(a, b) ?: COMPARE(a->input, b->input);
}

static uint64_t series_key(const struct fold *fold, const struct merged_part *part)
{
	return labels_series_hash(&fold->rows.items[part->set].labels) + (uintptr_t)part->row->kind;
}

/* Sets `own_snapshots`, before the labels are folded. The parts are still in order of input. */
static void count_own_snapshots(struct merger *merger, const struct fold *fold)
{
	AUTO(snapshot_counts) struct snapshot_counts counts = {};

	vec_for_each(part, &merger->parts)
		if (kind_has_snapshots(part->row->kind))
			snapshots_note(&counts, (uintptr_t)part->input, series_key(fold, part), 0,
				       part->row->snapshots);
	vec_for_each(part, &merger->parts)
		if (kind_has_snapshots(part->row->kind))
			part->own_snapshots = snapshots_in(&counts, series_key(fold, part), 0);
}

/* Sets `snapshots`, once they are folded: the most that any series which went into it had. */
static void count_folded_snapshots(struct merger *merger, const struct fold *fold)
{
	AUTO(map) struct map most = {};

	vec_for_each(part, &merger->parts) {
		struct map_entry *entry;

		if (!part->own_snapshots)
			continue;
		entry = map_insert(&most, series_key(fold, part), NULL);
		entry->value = MAX(entry->value, part->own_snapshots);
	}
	vec_for_each(part, &merger->parts)
		if (part->own_snapshots)
			part->snapshots = map_insert(&most, series_key(fold, part), NULL)->value;
}

static void assign_sets(struct merger *merger)
{
	struct store *store = merger->store;
	AUTO(fold) struct fold fold = {};
	AUTO(map) struct map by_set = {};
	AUTO(map) struct map by_labels = {};
	AUTO_FREE int64_t *sets = NULL;

	vec_for_each(input, &merger->inputs) {
		vec_for_each(row, &input->list) {
			size_t index = find_fold_row(merger, &fold, &by_set, &by_labels, row);

			fold.rows.items[index].weight += (double)row->weight;
			vec_push(&merger->parts,
				 { .set = (int64_t)index, .input = input, .row = row });
		}
	}
	if (fold.rows.count == 0)
		return;
	count_own_snapshots(merger, &fold);
	merger->rollup->lost_labels |= fold_labels(&fold);
	count_folded_snapshots(merger, &fold);
	sets = xcalloc(fold.rows.count, sizeof(*sets));
	vec_for_each(row, &fold.rows)
		sets[row - fold.rows.items] = dictionary_set(
			store->writer, &store->dictionary, &row->labels, row->kind, merger->rollup);
	vec_for_each(part, &merger->parts)
		part->set = sets[part->set];
	vec_sort(&merger->parts, compare_parts);
}

/* Appends a part's entries. A level that is folded into a series with more snapshots has its
 * weights raised in proportion, so that its mean stays the same. */
static void add_entries(struct merger *merger, const struct merged_part *part, size_t node_count,
			entry_vec *entries)
{
	size_t first = entries->count;
	unsigned __int128 rest = part->own_snapshots / 2;

	if (!rows_entries(part->input, part->row, node_count, entries))
		db_damaged(merger->reader.db, "a list of stacks");
	for (size_t i = first; part->own_snapshots < part->snapshots && i < entries->count; i++) {
		rest += (unsigned __int128)entries->items[i].weight * part->snapshots;
		entries->items[i].weight = (uint64_t)MIN(rest / part->own_snapshots, UINT64_MAX);
		rest %= part->own_snapshots;
	}
}

/* Sums the parts of one row, starting at *at and moving it past them. */
static struct row gather(struct merger *merger, size_t *at, size_t node_count, entry_vec *entries)
{
	const struct merged_part *first = &merger->parts.items[*at];
	struct row row = { .set = first->set,
			   .kind = first->row->kind,
			   .snapshots = first->snapshots };
	const struct rows *input = NULL;
	uint64_t active = 0;
	uint64_t longest = 0; /* within one input, whose rows ran at the same time */

	entries->count = 0;
	for (; *at < merger->parts.count && !compare_rows(first, &merger->parts.items[*at]);
	     ++*at) {
		const struct merged_part *part = &merger->parts.items[*at];

		if (part->input != input)
			longest = 0;
		input = part->input;
		if ((uint64_t)part->row->active > longest) {
			active = add_capped(active, part->row->active - longest);
			longest = part->row->active;
		}
		row.period = MAX(row.period, part->row->period);
		row.tau = MAX(row.tau, part->row->tau);
		add_entries(merger, part, node_count, entries);
	}
	row.active = (int64_t)MIN(active, INT64_MAX);
	entries_normalize(entries);
	return row;
}

/* Each kind has `max_stacks` to share among its rows. */
static void share_out(struct merger *merger, size_t node_count, uint64_t max_stacks)
{
	AUTO_FREE entry_vec entries = {};
	size_t first_of_kind = 0;

	for (size_t at = 0; at < merger->parts.count;) {
		struct row row = gather(merger, &at, node_count, &entries);
		struct thin_share *share = vec_push(&merger->shares, { .stacks = entries.count });

		vec_for_each(entry, &entries)
			share->weight = add_capped(share->weight, entry->weight);
		if (at < merger->parts.count && merger->parts.items[at].row->kind == row.kind)
			continue;
		thin_share_out(merger->shares.items + first_of_kind,
			       merger->shares.count - first_of_kind, max_stacks);
		first_of_kind = merger->shares.count;
	}
}

/* Makes room for the lines, which are read afresh. */
static void free_inputs(struct merger *merger)
{
	vec_for_each(input, &merger->inputs)
		rows_free(input);
	vec_free(&merger->inputs);
	vec_free(&merger->parts);
	vec_free(&merger->shares);
	vec_free(&merger->reader.nodes);
}

/* `tree` is the rollup's own, or NULL. `live` may be NULL. */
static void merge_lines(struct merger *merger, const struct rows *rows, const struct tree *tree,
			struct live_tree *live, struct buf *out)
{
	AUTO(line_merge) struct line_merge merge = { merger->reader.db,
						     .seed = merger->rollup->version, .rows = rows,
						     .tree = tree, .live = live };

	vec_for_each(record, &merger->records)
		vec_push(&merge.inputs,
			 { *record, is_digested(merger, *record) ? &merger->digest->body : NULL });
	vec_for_each(part, &merger->parts)
		map_insert(&merge.sets, row_key(part->row), NULL)->value = part->set;
	free_inputs(merger);
	line_merge_run(&merge, out);
}

static void write_rollup(struct merger *merger, const struct rows *rows, const struct tree *tree)
{
	AUTO(buf) struct buf lines = {};

	if (tree != &merger->merged)
		tree_free(&merger->merged);
	merge_lines(merger, rows, tree, &merger->store->live, &lines);
	merger->rollup->tree = tree ? 0 : merger->shared_tree;
	merger->rollup->row_count = (int64_t)rows->list.count;
	body_write(merger->store->writer, merger->rollup, rows,
		   (struct body_parts){ .lines = &lines, .nodes = tree ? &tree->nodes : NULL });
}

static void write_exact(struct merger *merger)
{
	AUTO(rows) struct rows rows = {};
	AUTO_FREE entry_vec entries = {};

	for (size_t at = 0; at < merger->parts.count;)
		rows_add(&rows, gather(merger, &at, PROFILE_NONE, &entries), &entries);
	write_rollup(merger, &rows, merger->shared_tree ? NULL : &merger->merged);
}

static void thin_parts(struct merger *merger, const node_vec *nodes, uint64_t max_stacks,
		       struct rows *rows, struct tree *kept)
{
	struct record *rollup = merger->rollup;
	size_t node_count = MAX(nodes->count, 1);
	AUTO_FREE uint32_t *ranks = nodes_depth_first_ranks(nodes);
	AUTO(node_mapper) struct node_mapper mapper = { .child = tree_child, .context = kept };
	AUTO_FREE entry_vec entries = {};

	share_out(merger, node_count, max_stacks);
	node_mapper_start(&mapper, nodes);
	for (size_t at = 0, index = 0; at < merger->parts.count; index++) {
		struct row row = gather(merger, &at, node_count, &entries);
		uint64_t seed = hash_bytes(&index, sizeof(index), rollup->version);
		uint64_t tau =
			thin_entries(&entries, merger->shares.items[index].quota, ranks, seed);

		row.tau = MAX(row.tau, tau);
		rollup->thinned |= row.tau != 0;
		vec_for_each(entry, &entries)
			entry->node = node_mapper_copy(&mapper, entry->node);
		entries_normalize(&entries);
		rows_add(rows, row, &entries);
	}
}

static void write_thinned(struct merger *merger, const node_vec *nodes, uint64_t max_stacks)
{
	AUTO(rows) struct rows rows = {};
	AUTO(tree) struct tree kept = {};

	thin_parts(merger, nodes, max_stacks, &rows, &kept);
	write_rollup(merger, &rows, &kept);
}

static void merger_free(struct merger *merger)
{
	free_inputs(merger);
	body_reader_free(&merger->reader);
	vec_free(&merger->records);
	tree_free(&merger->merged);
}
DEFINE_AUTO_VALUE(merger, merger_free);

static void read_for_digest(struct merger *merger, int64_t id)
{
	struct db *db = merger->reader.db;
	struct rows *input = vec_push(&merger->inputs, {});

	if (!record_find(db, id, merger->rollup))
		return;
	body_read_totals(&merger->reader, merger->rollup, input);
	body_read_stacks(&merger->reader, merger->rollup, input);
	body_read_nodes(&merger->reader, merger->rollup);
	vec_for_each(row, &input->list)
		vec_push(&merger->parts, { row->set, input, row, row->snapshots, row->snapshots });
}

/* In a snapshot of its own, since thinning took a while. */
static bool digest_lines(struct merger *merger, struct digest_body *body)
{
	struct error ignored;

	db_run(merger->reader.db, "BEGIN");
	merge_lines(merger, &body->rows, &body->tree, NULL, &body->lines);
	return db_end(merger->reader.db, &ignored) == 0;
}

/* A failure is left to the merge itself, which then reads the record and reports it. */
void digest_make(struct store *store, struct digest *digest)
{
	AUTO(record) struct record record = {};
	AUTO(merger) struct merger merger = { .store = store, .rollup = &record };
	struct error ignored;
	bool sound;

	if (store_begin_read(store, &merger.reader.db, &ignored) < 0)
		return;
	read_for_digest(&merger, digest->record);
	/* An open snapshot would keep the log from being emptied. */
	sound = db_end(merger.reader.db, &ignored) == 0 && record.id;
	if (sound)
		thin_parts(&merger, &merger.reader.nodes, DIGEST_STACKS, &digest->body.rows,
			   &digest->body.tree);
	if (sound && record.line_size) {
		vec_push(&merger.records, &record);
		sound = digest_lines(&merger, &digest->body);
	}
	digest->made = store_end_read(store, merger.reader.db, &ignored) == 0 && sound;
}

void digest_free(struct digest *digest)
{
	rows_free(&digest->body.rows);
	tree_free(&digest->body.tree);
	buf_free(&digest->body.lines);
}

void merge_records(struct store *store, const struct records *children, struct record *rollup,
		   uint64_t max_stacks, const struct digest *digest)
{
	AUTO(merger) struct merger merger = { store, rollup, digest, .reader.db = store->writer };

	if (rollup->id)
		vec_push(&merger.records, rollup);
	vec_for_each(child, &children->list)
		vec_push(&merger.records, child);
	if (merger.records.count == 0)
		return;
	read_inputs(&merger);
	vec_for_each(child, &children->list)
		record_absorb(rollup, child);
	assign_sets(&merger);
	rollup->version = store_next_version(store);
	rollup->id = rollup->id ?: rollup->version;
	if (rollup->tier < TIER_HOUR) {
		write_exact(&merger);
	} else if (merger.shared_tree) {
		body_read_nodes(&merger.reader, merger.records.items[0]);
		write_thinned(&merger, &merger.reader.nodes, max_stacks);
	} else {
		write_thinned(&merger, &merger.merged.nodes, max_stacks);
	}
}
