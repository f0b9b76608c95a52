#include "store/line_merge.h"

#include "store/line_writer.h"
#include "store/thin.h"

/* How many variants a rollup may have beyond one for each stack, for each batch of its rows. */
#define EXTRA_VARIANTS (THIN_STACKS / 2)

/* Rows are merged in batches of about this many stacks, which bounds the memory. */
#define BATCH_STACKS (2 * THIN_STACKS)

/* A node that the rollup's thinning left out. A node mapper adds one to it. */
#define NOT_KEPT (PROFILE_NONE - 1)

struct line_merger {
	const struct line_merge *merge;
	struct body_reader reader;
	struct rows input;
	struct sites own_sites;
	struct node_mapper mapper;
	struct line_writer writer;
	struct map batch; /* the row_key() and node of each entry in hand, hashed */
	struct map batch_rows;
};

static uint32_t find_kept(void *context, uint32_t parent, uint32_t frame)
{
	const struct line_merger *merger = context;
	uint32_t node = parent == NOT_KEPT ? 0 : tree_find(merger->merge->tree, parent, frame);

	return node ?: NOT_KEPT;
}

static bool is_live(const struct line_merge *merge, const struct record *record)
{
	return merge->live && record->tree && record->tree == merge->live->id;
}

/* Opens the reader's lines, and returns the input's rows. */
static const struct rows *open_input(struct line_merger *merger, const struct line_input *input)
{
	struct body_reader *reader = &merger->reader;
	struct live_tree *live = merger->merge->live;
	const struct digest_body *digest = input->digest;

	if (digest) {
		reader->lines.blob.size = 0;
		buf_add(&reader->lines.blob, digest->lines.data, digest->lines.size);
		body_open_lines(reader, &digest->rows, &digest->tree.nodes, NULL);
		return &digest->rows;
	}
	body_read_totals(reader, input->record, &merger->input);
	body_read_stacks(reader, input->record, &merger->input);
	if (is_live(merger->merge, input->record)) {
		body_read_line_blob(reader, input->record);
		body_open_lines(reader, &merger->input, &live->tree.nodes, &live->sites);
	} else {
		body_read_nodes(reader, input->record);
		body_read_lines(reader, input->record, &merger->input);
	}
	return &merger->input;
}

static uint64_t entry_key(uint64_t row, uint32_t node)
{
	return hash_bytes(&node, sizeof(node), row);
}

static void add_row(struct line_merger *merger, const struct rows *rows, size_t index,
		    uint64_t into)
{
	struct line_reader *lines = &merger->reader.lines;

	body_read_variants(&merger->reader, rows, index);
	vec_for_each(variant, &lines->variants.list) {
		struct bucket_entry part = variant->part;

		if (merger->merge->tree)
			part.node = node_mapper_copy(&merger->mapper, part.node);
		if (map_find(&merger->batch, entry_key(into, part.node)))
			line_writer_add(&merger->writer, into, &part,
					line_reader_lines(lines, variant)->items);
	}
}

static void add_input(struct line_merger *merger, const struct line_input *input, int64_t last_tree)
{
	const struct line_merge *merge = merger->merge;
	const struct rows *rows = open_input(merger, input);

	if (merge->tree && db_ok(merge->db) && (!last_tree || input->record->tree != last_tree))
		node_mapper_start(&merger->mapper, merger->reader.lines.path.tree);
	for (size_t i = 0; i < rows->list.count && db_ok(merge->db); i++) {
		struct row into = rows->list.items[i];
		const struct map_entry *set = map_find(&merge->sets, row_key(&into));

		into.set = set ? (int64_t)set->value : into.set;
		if (map_find(&merger->batch_rows, row_key(&into)))
			add_row(merger, rows, i, row_key(&into));
	}
}

/* Returns where the batch ends. */
static size_t choose_batch(struct line_merger *merger, size_t first)
{
	const struct rows *rows = merger->merge->rows;
	AUTO_FREE entry_vec entries = {};
	size_t end = first;

	map_clear(&merger->batch);
	map_clear(&merger->batch_rows);
	for (; end < rows->list.count && merger->batch.count < BATCH_STACKS; end++) {
		const struct row *row = &rows->list.items[end];

		entries.count = 0;
		rows_entries(rows, row, PROFILE_NONE, &entries);
		map_insert(&merger->batch_rows, row_key(row), NULL);
		vec_for_each(entry, &entries)
			map_insert(&merger->batch, entry_key(row_key(row), entry->node), NULL);
	}
	return end;
}

static void start_writer(struct line_merger *merger)
{
	const struct line_merge *merge = merger->merge;
	const struct record *first = merge->inputs.items->record;
	const node_vec *nodes = &merger->reader.nodes;
	struct sites *sites = &merger->reader.sites;

	if (merge->tree) {
		nodes = &merge->tree->nodes;
		sites = &merger->own_sites;
	} else if (is_live(merge, first)) {
		nodes = &merge->live->tree.nodes;
		sites = &merge->live->sites;
	} else {
		body_read_nodes(&merger->reader, first);
		body_read_sites(&merger->reader, first->tree);
	}
	line_writer_start(&merger->writer, sites, nodes, EXTRA_VARIANTS, merge->seed);
}

static bool has_lines(const struct line_merge *merge)
{
	vec_for_each(input, &merge->inputs)
		if (input->record->line_size)
			return true;
	return false;
}

static void line_merger_free(struct line_merger *merger)
{
	line_writer_free(&merger->writer);
	body_reader_free(&merger->reader);
	rows_free(&merger->input);
	sites_free(&merger->own_sites);
	node_mapper_free(&merger->mapper);
	map_free(&merger->batch);
	map_free(&merger->batch_rows);
}
DEFINE_AUTO_VALUE(line_merger, line_merger_free);

void line_merge_run(const struct line_merge *merge, struct buf *out)
{
	AUTO(line_merger) struct line_merger merger = { merge, .reader.db = merge->db };

	if (!has_lines(merge) || (merge->tree && merge->tree->nodes.count == 0))
		return;
	merger.mapper = (struct node_mapper){ .child = find_kept, .context = &merger };
	start_writer(&merger);
	for (size_t first = 0, end; first < merge->rows->list.count; first = end) {
		end = choose_batch(&merger, first);
		for (size_t i = 0; i < merge->inputs.count && db_ok(merge->db); i++)
			add_input(&merger, &merge->inputs.items[i],
				  i ? merge->inputs.items[i - 1].record->tree : 0);
		if (!db_ok(merge->db))
			return;
		line_writer_write_rows(&merger.writer, merge->rows, first, end);
	}
	line_writer_finish(&merger.writer, merge->tree, out);
	if (!merge->tree)
		body_write_chunk(merge->db, merge->inputs.items->record->tree, NULL, NULL,
				 merger.writer.path.sites);
}

void line_merge_free(struct line_merge *merge)
{
	vec_free(&merge->inputs);
	map_free(&merge->sets);
}
