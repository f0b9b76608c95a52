#include "store/body.h"

void body_write(struct db *db, struct record *record, const struct rows *rows,
		struct body_parts parts)
{
	AUTO(buf) struct buf totals = {};
	AUTO(buf) struct buf stacks = {};
	AUTO(buf) struct buf tree = {};
	struct buf none = {};
	struct buf *waits = parts.waits ?: &none, *times = parts.times ?: &none;
	struct buf *lines = parts.lines ?: &none;
	struct buf *blobs[] = { &totals, waits, &stacks, &tree, times, lines };

	rows_encode_totals(rows, record->covered, &totals);
	buf_add(&stacks, rows->stacks.data, rows->stacks.size);
	if (parts.nodes)
		nodes_encode(parts.nodes, 0, &tree);
	record->size = 0;
	for (size_t i = 0; i < ARRAY_SIZE(blobs); i++) {
		db_seal(blobs[i]);
		record->size += (int64_t)blobs[i]->size;
	}
	db_run(db, "REPLACE INTO bodies VALUES (?,?,?,?,?,?,?)", DB_INT(record->id),
	       DB_BLOB(&totals), DB_BLOB(waits), DB_BLOB(&stacks), DB_BLOB(&tree), DB_BLOB(times),
	       DB_BLOB(lines));
	record->line_size = (int64_t)lines->size;
	if (record->tier < TIER_HOUR) {
		record->exact_count = 1;
		record->exact_size = record->size - record->line_size;
	}
	record_write(db, record);
}

void body_write_chunk(struct db *db, int64_t tree, struct buf *waits, struct buf *nodes,
		      struct sites *sites)
{
	struct buf none = {};

	waits = waits ?: &none;
	nodes = nodes ?: &none;
	db_seal(waits);
	db_seal(nodes);
	db_seal(&sites->unwritten);
	if (waits->size || nodes->size || sites->unwritten.size)
		db_run(db, "INSERT INTO chunks VALUES (NULL,?,?,?,?)", DB_INT(tree), DB_BLOB(waits),
		       DB_BLOB(nodes), DB_BLOB(&sites->unwritten));
	buf_free(&sites->unwritten);
}

static bool find_body(struct db *db, sqlite3_stmt *query)
{
	if (!db_next(db, query))
		db_damaged(db, "the body of a record");
	return db_ok(db);
}

static void read_wait_table(struct body_reader *reader, int64_t tree)
{
	struct db *db = reader->db;
	sqlite3_stmt *chunk;

	if (reader->waits_tree == tree)
		return;
	reader->waits_tree = tree;
	reader->waits.list.count = 0;
	chunk = db_query(db, "SELECT waits FROM chunks WHERE tree = ? ORDER BY id", DB_INT(tree));
	while (db_next(db, chunk))
		if (!wait_table_decode(db_unseal(db, chunk, 0), &reader->waits))
			db_damaged(db, "a list of waits");
}

void body_read_totals(struct body_reader *reader, const struct record *record, struct rows *rows)
{
	struct db *db = reader->db;
	sqlite3_stmt *body =
		db_query(db, "SELECT totals, waits FROM bodies WHERE id = ?", DB_INT(record->id));
	struct cursor waits;

	rows->list.count = 0;
	rows->stacks.size = 0;
	if (!find_body(db, body))
		return;
	waits = reader->skips_waits ? cursor_over(NULL, 0) : db_unseal(db, body, 1);
	if (cursor_left(&waits))
		read_wait_table(reader, record->tree);
	if (!rows_decode_totals(db_unseal(db, body, 0), record->covered, rows) ||
	    !waits_decode_sightings(waits, &reader->waits, record->covered, rows))
		db_damaged(db, "a list of totals");
	for (size_t i = 0; i < rows->list.count; i++)
		rows->list.items[i].index = (uint32_t)i;
	sqlite3_reset(body);
}

static void append_blob(struct db *db, sqlite3_stmt *body, struct buf *out)
{
	struct cursor blob;

	if (!find_body(db, body))
		return;
	blob = db_unseal(db, body, 0);
	buf_add(out, blob.at, cursor_left(&blob));
	sqlite3_reset(body);
}

void body_read_stacks(struct body_reader *reader, const struct record *record, struct rows *rows)
{
	struct db *db = reader->db;

	append_blob(db, db_query(db, "SELECT stacks FROM bodies WHERE id = ?", DB_INT(record->id)),
		    &rows->stacks);
}

void body_read_times(struct body_reader *reader, const struct record *record, struct buf *times)
{
	struct db *db = reader->db;

	times->size = 0;
	append_blob(db, db_query(db, "SELECT times FROM bodies WHERE id = ?", DB_INT(record->id)),
		    times);
}

bool body_read_nodes(struct body_reader *reader, const struct record *record)
{
	struct db *db = reader->db;
	sqlite3_stmt *part;

	if (record->tree && record->tree == reader->nodes_tree)
		return false;
	reader->nodes_tree = record->tree;
	reader->nodes.count = 0;
	nodes_decode(cursor_over(NULL, 0), &reader->nodes);
	if (record->tree)
		part = db_query(db, "SELECT nodes FROM chunks WHERE tree = ? ORDER BY id",
				DB_INT(record->tree));
	else
		part = db_query(db, "SELECT nodes FROM bodies WHERE id = ?", DB_INT(record->id));
	while (db_next(db, part))
		if (!nodes_decode(db_unseal(db, part, 0), &reader->nodes))
			db_damaged(db, "a tree of stacks");
	return true;
}

void body_read_entries(struct body_reader *reader, const struct rows *rows, const struct row *row,
		       entry_vec *entries)
{
	entries->count = 0;
	if (!rows_entries(rows, row, reader->nodes.count, entries))
		db_damaged(reader->db, "a list of stacks");
}

void body_read_line_blob(struct body_reader *reader, const struct record *record)
{
	struct db *db = reader->db;

	reader->lines.blob.size = 0;
	if (record->line_size)
		append_blob(
			db,
			db_query(db, "SELECT lines FROM bodies WHERE id = ?", DB_INT(record->id)),
			&reader->lines.blob);
}

void body_read_sites(struct body_reader *reader, int64_t tree)
{
	struct db *db = reader->db;
	sqlite3_stmt *chunk;

	if (reader->sites_tree == tree)
		return;
	reader->sites_tree = tree;
	sites_free(&reader->sites);
	chunk = db_query(db, "SELECT sites FROM chunks WHERE tree = ? ORDER BY id", DB_INT(tree));
	while (db_next(db, chunk))
		if (!sites_decode(db_unseal(db, chunk, 0), &reader->nodes, &reader->sites))
			db_damaged(db, "a list of sites");
}

void body_open_lines(struct body_reader *reader, const struct rows *rows, const node_vec *nodes,
		     struct sites *shared)
{
	if (db_ok(reader->db) && !line_reader_open(&reader->lines, rows, nodes, shared))
		db_damaged(reader->db, "a list of lines");
}

void body_read_lines(struct body_reader *reader, const struct record *record,
		     const struct rows *rows)
{
	bool is_shared = record->tree && record->line_size;

	body_read_line_blob(reader, record);
	if (is_shared)
		body_read_sites(reader, record->tree);
	body_open_lines(reader, rows, &reader->nodes, is_shared ? &reader->sites : NULL);
}

void body_read_variants(struct body_reader *reader, const struct rows *rows, size_t index)
{
	if (db_ok(reader->db) && line_reader_read_row(&reader->lines, rows, index))
		return;
	reader->lines.variants.list.count = 0;
	db_damaged(reader->db, "a list of lines");
}

bool body_forgive(struct body_reader *reader)
{
	if (!db_forgive(reader->db))
		return false;
	reader->nodes_tree = reader->waits_tree = reader->sites_tree = 0;
	return true;
}

uint64_t body_count_lost(struct body_reader *reader, const struct record *record)
{
	AUTO(rows) struct rows rows = {};
	uint64_t samples = 0;

	body_read_totals(reader, record, &rows);
	if (body_forgive(reader))
		return MAX(record->row_count, 1);
	vec_for_each(row, &rows.list)
		samples = add_capped(samples, row->samples);
	return MAX(samples, 1);
}

void body_reader_free(struct body_reader *reader)
{
	vec_free(&reader->nodes);
	wait_table_free(&reader->waits);
	sites_free(&reader->sites);
	line_reader_free(&reader->lines);
}
