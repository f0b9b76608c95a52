/* Reads and writes what a record holds. Failures are the connection's. */
#pragma once

#include "store/line_reader.h"
#include "store/record.h"
#include "store/tree.h"
#include "store/waits.h"

/* What a record holds beside its rows. Each may be NULL. */
struct body_parts {
	struct buf *waits, *times, *lines;
	const node_vec *nodes;
};

/* Stores the body, and then the record with its sizes. */
void body_write(struct db *db, struct record *record, const struct rows *rows,
		struct body_parts parts);

/* Adds to a shared tree: these two blobs, which may be NULL, and the sites' unwritten lines. */
void body_write_chunk(struct db *db, int64_t tree, struct buf *waits, struct buf *nodes,
		      struct sites *sites);

/* Keeps the last shared tree, since records that follow each other use the same one. Set `db`. */
struct body_reader {
	struct db *db;
	bool skips_waits; /* leaves out the standing ones, which may be most of the rows */
	node_vec nodes;
	struct wait_table waits;
	struct sites sites;
	struct line_reader lines;
	int64_t nodes_tree, waits_tree, sites_tree;
};

/* Replaces `rows` with the record's, with no stacks. A label set may have several rows. */
void body_read_totals(struct body_reader *reader, const struct record *record, struct rows *rows);
void body_read_stacks(struct body_reader *reader, const struct record *record, struct rows *rows);

/* Replaces `times` with the fine times of a bucket that has them. */
void body_read_times(struct body_reader *reader, const struct record *record, struct buf *times);

/* Leaves the record's tree in reader->nodes. Returns whether that changed. */
bool body_read_nodes(struct body_reader *reader, const struct record *record);

/* Replaces `entries` with a row's, as nodes of reader->nodes. */
void body_read_entries(struct body_reader *reader, const struct rows *rows, const struct row *row,
		       entry_vec *entries);

/* Opens reader->lines on a record whose totals, stacks and nodes have been read. */
void body_read_lines(struct body_reader *reader, const struct record *record,
		     const struct rows *rows);

/* The steps of that, for a caller that has the tree and its sites from elsewhere. */
void body_read_line_blob(struct body_reader *reader, const struct record *record);
void body_read_sites(struct body_reader *reader, int64_t tree);
void body_open_lines(struct body_reader *reader, const struct rows *rows, const node_vec *nodes,
		     struct sites *shared);

/* Leaves a row's variants in reader->lines. */
void body_read_variants(struct body_reader *reader, const struct rows *rows, size_t index);

/* Call after reading. If that met damage, this forgets the failure and returns true. */
bool body_forgive(struct body_reader *reader);

/* How many samples a damaged record had. If its totals are damaged too, this is a lower bound. */
uint64_t body_count_lost(struct body_reader *reader, const struct record *record);

void body_reader_free(struct body_reader *reader);
DEFINE_AUTO_VALUE(body_reader, body_reader_free);
