/* The blobs of a record, past their checksums: what decodes must stay within its tree, and must
 * come out the same once it is encoded again. */
#include "store/line_reader.h"
#include "store/waits.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct cursor next_blob(struct cursor *in)
{
	size_t size = cursor_u8(in);

	return cursor_slice(in, MIN(size, cursor_left(in)));
}

static void check_nodes(const node_vec *nodes)
{
	AUTO_FREE uint32_t *ranks = nodes_depth_first_ranks(nodes);
	AUTO_FREE node_vec again = {};
	AUTO(buf) struct buf bytes = {};

	nodes_encode(nodes, 0, &bytes);
	if (!nodes_decode(cursor_over(bytes.data, bytes.size), &again) ||
	    again.count != nodes->count ||
	    memcmp(again.items, nodes->items, again.count * sizeof(*again.items)) != 0)
		abort();
	for (size_t i = 1; i < nodes->count; i++)
		if (ranks[i] >= nodes->count || ranks[i] <= ranks[nodes->items[i].parent])
			abort();
}

static void check_entries(const struct row *row, const node_vec *nodes, entry_vec *entries)
{
	AUTO(tree) struct tree tree = {};
	AUTO(node_mapper) struct node_mapper mapper = { .child = tree_child, .context = &tree };
	AUTO(rows) struct rows rows = {};
	AUTO_FREE entry_vec again = {};

	node_mapper_start(&mapper, nodes);
	vec_for_each(entry, entries)
		entry->node = node_mapper_copy(&mapper, entry->node);
	entries_normalize(entries);
	if (entries->count == 0)
		return;
	rows_add(&rows, *row, entries);
	if (!rows_entries(&rows, rows.list.items, nodes->count, &again) ||
	    again.count != entries->count)
		abort();
	for (size_t i = 0; i < again.count; i++)
		if (again.items[i].node != entries->items[i].node ||
		    again.items[i].samples != entries->items[i].samples ||
		    again.items[i].weight != entries->items[i].weight)
			abort();
}

/* A row's variants add up to its entries. */
static void check_lines(struct cursor blob, const struct rows *rows, const node_vec *nodes)
{
	AUTO(line_reader) struct line_reader reader = {};
	struct division_reader division = {};

	for (division_open(&division, blob); division_next(&division);)
		;
	vec_free(&division.lines);
	buf_add(&reader.blob, blob.at, cursor_left(&blob));
	if (!line_reader_open(&reader, rows, nodes, NULL))
		return;
	for (size_t i = 0; i < rows->list.count && line_reader_read_row(&reader, rows, i); i++) {
		uint64_t left = 0;

		vec_for_each(entry, &reader.entries)
			left += entry->weight;
		vec_for_each(variant, &reader.variants.list) {
			line_reader_lines(&reader, variant);
			left -= variant->part.weight;
		}
		if (left)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	struct cursor lines = next_blob(&in);
	AUTO_FREE node_vec nodes = {};
	AUTO(rows) struct rows rows = {};
	struct wait_table waits = {};
	bool sound = nodes_decode(next_blob(&in), &nodes) &&
		     wait_table_decode(next_blob(&in), &waits) &&
		     rows_decode_totals(next_blob(&in), SECOND, &rows) &&
		     waits_decode_sightings(next_blob(&in), &waits, SECOND, &rows);

	wait_table_free(&waits);
	if (!sound)
		return 0;
	check_nodes(&nodes);
	buf_add(&rows.stacks, in.at, cursor_left(&in));
	check_lines(lines, &rows, &nodes);
	vec_for_each(row, &rows.list) {
		AUTO_FREE entry_vec entries = {};

		if (rows_entries(&rows, row, nodes.count, &entries))
			check_entries(row, &nodes, &entries);
	}
	return 0;
}
